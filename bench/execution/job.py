"""A piece of work that declares what it needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, ClassVar

from ..core.design import OK
from ..plugins.catalogue import Catalogue
from .protocol import Outcome, Task


class Place(Enum):
    ANY_WORKER = auto()  # on the cluster, if the run has one
    LOCAL_WORKER = auto()
    SPARE_CORE = auto()  # a local worker, or a second one even if the run has one job
    THIS_PROCESS = auto()


class Job(ABC):
    """Each kind is a frozen dataclass, so that equal jobs are done once.

    `inputs` are the values of its `needs`, in order. If one of those did not succeed, the job ends
    in the same way; unless it is `tolerant`, in which case that input is None.
    """

    tolerant: ClassVar[bool] = False
    is_counted: ClassVar[bool] = True  # in the run's tally, which leaves out repetitions

    @property
    def needs(self) -> Sequence["Job"]:
        return ()

    @property
    def place(self) -> Place:
        return Place.ANY_WORKER

    @property
    def time_limits(self) -> int:
        """How many times the run's time limit it may take; or 0, if that does not hold for it."""
        return 1

    def obstacle(self, needed: Sequence[Outcome]) -> Outcome | None:
        """The outcome of a need that it cannot do without, if one did not succeed."""
        unmet = (need for need in needed if need.status != OK)
        return None if self.tolerant else next(unmet, None)

    def threaded(self, inputs: Sequence[Any]) -> bool:
        """Whether it should have all cores to itself."""
        return False

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str | None:
        """A hash of all that shapes its result, if that is to be stored. It must then be arrays."""
        return None

    @abstractmethod
    def task(self, inputs: Sequence[Any]) -> Task:
        """Called only when its turn has come and nothing is stored, so it may build arrays."""

    def value(self, inputs: Sequence[Any], result: Any) -> Any:
        """What other jobs get, from what its task gave."""
        return result
