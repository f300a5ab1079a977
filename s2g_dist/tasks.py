"""What a stage asks of an engine: run a function over blocks. Spark, Ray and this process all offer it."""

import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from s2g_dist.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Tasks(Protocol):
    @property
    def width(self) -> int:
        """How many blocks to cut divisible work into. A result must never depend on it."""

    def map(self, label: str, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Results in the order of `items`. They come to the driver, so they must be small.

        A task may run twice, even at the same time. An InputError in a task is raised here as it is.
        """


class LocalTasks:
    """Runs tasks on threads of this process. The kernels release the GIL."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self.width = 2 * threads

    def map(self, label: str, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        with threadpool_limits(1), ThreadPoolExecutor(self.threads, initializer=_one_openmp_thread) as pool:
            return list(pool.map(function, items))


def _one_openmp_thread() -> None:
    threadpool_limits(1, user_api="openmp")  # OpenMP's limit is kept per thread


def on_one_host(tasks: Tasks, label: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Run work that cannot be divided as a single task, so that its data stays off the driver."""
    return tasks.map(label, functools.partial(_call, function), [arguments])[0]


def _call(function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return function(*arguments)


def run_remotely(function: Callable[[Item], Result], item: Item) -> Result | InputError:
    """Run a task on a worker. Bad input is returned, not raised, since the engine would retry it."""
    try:
        with threadpool_limits(1):  # threaded BLAS sums in a varying order
            return function(item)
    except InputError as error:
        return error


def raise_bad_input(results: list[Result | InputError]) -> list[Result]:
    """The driver's half of `run_remotely`."""
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results  # type: ignore[return-value]


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cut `count` rows into (start, stop) runs of at most `size`.

    >>> spans(5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def balanced_spans(cost: np.ndarray, pieces: int) -> list[tuple[int, int]]:
    """Cut rows into at most `pieces` runs of about equal total cost.

    >>> balanced_spans(np.array([1, 1, 1, 1, 4]), 2)
    [(0, 4), (4, 5)]
    """
    total = np.cumsum(cost, dtype=np.float64)
    cuts = np.searchsorted(total, total[-1] * np.arange(1, pieces) / pieces, side="right")
    bounds = np.unique([0, *cuts, len(cost)]).tolist()
    return list(itertools.pairwise(bounds))
