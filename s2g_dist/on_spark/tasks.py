"""Blocks of work as Spark tasks. Spark moves only their descriptions; the data goes through files."""

import functools
import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any

from s2g_dist.errors import RunError
from s2g_dist.progress import counting
from s2g_dist.tasks import Item, Result, raise_bad_input, run_remotely

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_TASKS_PER_CORE = 2


class SparkTasks:
    def __init__(self, session: "SparkSession", partitions: int | None = None) -> None:
        self.session = session
        self.partitions = partitions

    @property
    def width(self) -> int:
        return self.partitions or _TASKS_PER_CORE * self.session.sparkContext.defaultParallelism

    def map(self, label: str, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        context = self.session.sparkContext
        group = f"s2g-{secrets.token_hex(4)}"
        results: Future[list[Any]] = Future()

        def collect() -> None:
            try:
                context.setJobGroup(group, label, interruptOnCancel=True)
                job = context.parallelize(items, len(items)).map(functools.partial(run_remotely, function))
                results.set_result(job.collect())
            except Exception as error:
                results.set_exception(error)

        # A thread of its own keeps the job group out of the caller's, and leaves this one free for signals.
        threading.Thread(target=collect, daemon=True).start()
        try:
            with counting(label, len(items)) as report:
                while not wait([results], timeout=0.5).done:
                    report(self._finished_tasks(group))
        finally:
            if not results.done():
                context.cancelJobGroup(group)
        if error := results.exception():
            raise RunError(f"Spark failed at '{label}': {_cause(error)}") from error
        return raise_bad_input(results.result())

    def _finished_tasks(self, group: str) -> int:
        tracker = self.session.sparkContext.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        stages = filter(None, (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds))
        return sum(stage.numCompletedTasks for stage in stages)


def _cause(error: BaseException) -> str:
    """The last line of a task's Python traceback, or else Spark's own first lines."""
    lines = str(error).partition("\n\tat ")[0].strip().splitlines()
    return lines[-1] if lines else repr(error)
