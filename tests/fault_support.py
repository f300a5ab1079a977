"""Kills one process of a real run at a seeded moment. The tests and benchmarks/faults.py share this."""

import functools
import random
import re
import time
from contextlib import ExitStack, suppress

import psutil
from engine_support import GRAPH_SETTINGS, S2G, job_arguments, living, spark_submit, standalone_spark, started, wait_for

from s2g_dist import open_run
from s2g_dist.pipeline import run_in_process
from s2g_dist.settings import load_settings

VICTIMS = ("executor", "worker", "shard", "driver")
_TITLES = {"executor": "CoarseGrainedExecutorBackend", "worker": "ray::Worker", "shard": "ray::ShardActor"}
#: Logged once a round or epoch is committed.
_COMMITTED = re.compile(r"(\S+, (?:round|epoch) \d+) of[^:]*: (?:mean change|loss)")
#: How many of them may have passed: Spark has 5 rounds, and Ray has 20 epochs of gauss and 16 of DNGR.
_MOMENTS = {"executor": (1, 4), "worker": (1, 31), "shard": (1, 31), "driver": (1, 36)}


def committed(log):
    return _COMMITTED.findall(log.read_text())


def _titled(parents, title):
    found = []
    for process in (child for parent in parents for child in parent.children(recursive=True)):
        with suppress(psutil.Error):
            found += [process] * (title in " ".join(process.cmdline()))
    return found


def run_with_a_kill(moment, edges, folder):
    """Finishes the run in folder/run. Returns what was killed when, and the rounds and epochs committed twice."""
    victim, chance, log = VICTIMS[moment % len(VICTIMS)], random.Random(moment), folder / "log"
    arguments = job_arguments(edges, folder / "run", **{"ray.shards": 2})
    # To save time, the half of the job that a victim has no part in runs without its engine.
    here = functools.partial(run_in_process, edges, folder / "run", load_settings(GRAPH_SETTINGS), "gauss,dngr", 2)
    if victim in ("worker", "shard"):
        here(until="ppmi")
    with ExitStack() as stack:
        command, workers = [*S2G, "run", *arguments], []
        if victim == "executor":
            url, workers = stack.enter_context(standalone_spark(folder))
            command = [*spark_submit("spark_stages.py", "--master", url), *arguments]
        driver = stack.enter_context(started(command, log))
        after = chance.randint(*_MOMENTS[victim])
        wait_for(lambda: len(committed(log)) >= after or driver.poll() is not None)
        time.sleep(chance.random() * 0.1)
        when = committed(log)[-1]
        if victim == "driver":
            engines = driver.children(recursive=True)
            driver.kill()
            driver.wait()
            wait_for(lambda: not living(engines), seconds=60)
            driver = stack.enter_context(started(command, log))
        else:
            chance.choice(_titled(workers or [driver], _TITLES[victim])).kill()
        assert driver.wait(600) == 0, log.read_text()[-6000:]
    if victim == "executor":
        assert "ppmi" in open_run(folder / "run").manifest["stages"]
        here()
    steps = committed(log)
    return f"{victim} after {when}", len(steps) - len(set(steps))
