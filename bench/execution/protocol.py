"""What passes between a run and the process that does one of its tasks."""

import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from ..core.arrays import Array, Arrays, storable
from ..core.design import FAILED, NOT_APPLICABLE, OK
from ..core.errors import InputError, NotApplicable, explain, is_out_of_memory
from ..core.messages import one_line
from ..plugins import reads, usage
from ..plugins.catalogue import Catalogue, Stamp

NO_ROOM_FOR_TASK = 112  # a worker's exit status, when it lacks the memory to receive one

_SECONDS_BETWEEN_STEPS = 0.5
_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ResourceWarning)


class News(Enum):
    """What a task tells the run, and what comes with it."""

    STARTED = auto()
    PROGRESS = auto()  # the share that is done
    CHECKPOINT = auto()  # an outcome whose value is the arrays
    DONE = auto()  # the outcome


Post = Callable[[News, Any], None]


@dataclass(frozen=True)
class Outcome:
    """`used` has the plugins that the task looked up or called, and `read` what they read."""

    status: str
    value: Any = None
    reason: str = ""
    warnings: tuple[str, ...] = ()
    bad_input: bool = False
    used: Sequence[Stamp] = ()
    read: reads.Reads = field(default_factory=dict)
    out_of_memory: bool = False

    @classmethod
    def of_error(cls, error: BaseException, preface: str = "") -> "Outcome":
        if is_out_of_memory(error):
            return cls(FAILED, reason=explain(error), out_of_memory=True)
        reason = f"{preface} {explain(error)}".lstrip()
        return cls(FAILED, reason=reason, bad_input=isinstance(error, InputError))


class Channel:
    """A task's line back to the run. `resumed` is the last checkpoint of an earlier try."""

    def __init__(
        self, post: Post, resumed: Arrays | None, stamped: Callable[[Outcome], Outcome]
    ) -> None:
        self.resumed = resumed
        self._post = post
        self._stamped = stamped
        self._last_step = -math.inf

    def progress(self, done: float, total: float) -> None:
        """Counts that give no share, such as 0 of 0, move nothing."""
        is_due = time.monotonic() - self._last_step > _SECONDS_BETWEEN_STEPS
        if is_due and 0 < total < math.inf and done >= 0:
            self._last_step = time.monotonic()
            self._post(News.PROGRESS, min(float(done / total), 1.0))

    def checkpoint(self, arrays: Mapping[str, Array]) -> None:
        saved = Outcome(OK, storable(arrays, "A checkpoint"))
        self._post(News.CHECKPOINT, self._stamped(saved))


Task = Callable[[Channel], Any]


@dataclass(frozen=True)
class TaskOptions:
    """How a task is to be done.

    threaded: it has all cores, and not one.
    time_limits: as its job has them.
    """

    checkpoint: Outcome | None
    threaded: bool
    time_limits: int


def attempt(task: Task, options: TaskOptions, catalogue: Catalogue, post: Post) -> Outcome:
    """Do a task, and turn whatever it raises or warns of into an outcome."""
    with (
        usage.recording() as names,
        reads.recording() as read,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("default")
        for category in _FOR_DEVELOPERS:
            warnings.simplefilter("ignore", category)

        def stamped(outcome: Outcome) -> Outcome:
            used = catalogue.stamps(catalogue.with_earlier_uses(names))
            return replace(outcome, used=used, read=catalogue.with_earlier_reads(names, read))

        resumed = None
        if options.checkpoint:
            resumed = options.checkpoint.value
            names.update((stamp.kind, stamp.name) for stamp in options.checkpoint.used)
            read |= options.checkpoint.read
        try:
            try:
                value = task(Channel(post, resumed, stamped))
            except NotApplicable as error:
                return stamped(Outcome(NOT_APPLICABLE, reason=str(error)))
            messages = dict.fromkeys(one_line(warning.message) for warning in caught)
            return stamped(Outcome(OK, value, warnings=tuple(messages)))
        except (Exception, SystemExit) as error:
            # Both are noted for the next task.
            catalogue.with_earlier_uses(names)
            catalogue.with_earlier_reads(names, read)
            return Outcome.of_error(error)
