"""What passes between a run and the process that does one of its tasks."""

import sys
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cloudpickle

from ..core.arrays import Array, storable
from ..core.errors import InputError, NotApplicable, explain
from ..plugins.fingerprint import LOCAL_MODULES

OK, FAILED, NOT_APPLICABLE = "ok", "failed", "not applicable"

Post = Callable[
    [str, Any], None
]  # tells the run of "progress", a "checkpoint", or that the task is "done"


@dataclass(frozen=True)
class Outcome:
    status: str
    value: Any = None
    reason: str = ""
    warnings: tuple[str, ...] = ()
    bad_input: bool = False


class Channel:
    """A task's line back to the run."""

    def __init__(self, post: Post) -> None:
        self._post, self._last = post, 0.0

    def progress(self, done: int, total: int) -> None:
        if time.monotonic() - self._last > 0.5:
            self._last = time.monotonic()
            self._post("progress", (int(done), int(total)))

    def checkpoint(self, arrays: Mapping[str, Array]) -> None:
        self._post("checkpoint", storable(arrays, "A checkpoint"))


Task = Callable[[Channel], Any]


def attempt(task: Task, post: Post) -> Outcome:
    """Run a task, and turn whatever it raises or warns of into an outcome."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        try:
            value = task(Channel(post))
        except NotApplicable as error:
            return Outcome(NOT_APPLICABLE, reason=str(error))
        except (Exception, SystemExit) as error:
            return Outcome(FAILED, reason=explain(error), bad_input=isinstance(error, InputError))
    return Outcome(
        OK, value, warnings=tuple(dict.fromkeys(" ".join(str(w.message).split()) for w in caught))
    )


def pack(task: Task) -> bytes:
    """The task as bytes. The user's own modules go whole, as a worker may not have them."""
    modules = [
        sys.modules[name]
        for name in LOCAL_MODULES - cloudpickle.list_registry_pickle_by_value()
        if name in sys.modules
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(task))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
