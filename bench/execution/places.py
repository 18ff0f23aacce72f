"""Which executor serves each place where a job can run."""

import importlib.util
import pickle
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from joblib import cpu_count

from ..core.errors import InputError, install_hint
from ..plugins.catalogue import Catalogue
from .executors import AtOnce, Executor, InProcess, LocalPool
from .job import Place


def _cluster(address: str, packed_catalogue: bytes, timeout: float | None) -> Executor:
    if importlib.util.find_spec("distributed") is None:
        raise InputError(f"A scheduler needs Dask. {install_hint('dask')}")
    from .cluster import Cluster

    return Cluster(address, packed_catalogue, timeout)


@contextmanager
def executors(
    catalogue: Catalogue, jobs: int, timeout: float | None = None, address: str | None = None
) -> Iterator[dict[Place, Executor]]:
    """`jobs` local workers, and the Dask cluster at `address`. None outlives the block."""
    if jobs == 0 and (timeout or address):
        raise InputError(
            "With jobs 0 all runs in this process, so there can be no timeout or scheduler."
        )
    if jobs < 0:
        jobs = cpu_count()
    packed = pickle.dumps(catalogue) if jobs else b""
    with ExitStack() as stack:
        local: Executor = LocalPool(jobs, packed, timeout) if jobs else InProcess(catalogue)
        stack.enter_context(closing(local))
        anywhere = local
        if address:
            anywhere = stack.enter_context(closing(_cluster(address, packed, timeout)))
        yield {
            Place.ANY_WORKER: anywhere,
            Place.LOCAL_WORKER: local,
            Place.SPARE_CORE: local.with_spare_core() if isinstance(local, LocalPool) else local,
            Place.THIS_PROCESS: AtOnce(catalogue),
        }
