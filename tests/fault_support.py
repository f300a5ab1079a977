"""Kills one process of a real run at a seeded moment. The tests and benchmarks/faults.py share this."""

import random
import re
import time
from contextlib import ExitStack, suppress

import psutil
from engine_support import S2G, job_arguments, living, spark_submit, standalone_spark, started, wait_for

VICTIMS = ("executor", "worker", "shard", "driver")
_TITLES = {"executor": "CoarseGrainedExecutorBackend", "worker": "ray::Worker", "shard": "ray::ShardActor"}
#: Logged once a round or epoch is committed.
_COMMITTED = re.compile(r"(\S+, (?:round|epoch) \d+) of[^:]*: (?:mean change|loss)")
#: How many of them may have passed: there are 5 rounds, 20 epochs of gauss and 16 of DNGR.
_MOMENTS = {"executor": (1, 4), "worker": (6, 36), "shard": (6, 36), "driver": (1, 36)}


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
    with ExitStack() as stack:
        command, workers = [*S2G, "run", *arguments], []
        if victim == "executor":
            url, workers = stack.enter_context(standalone_spark(folder))
            command = [*spark_submit("pipeline.py", "--master", url), *arguments]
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
    steps = committed(log)
    return f"{victim} after {when}", len(steps) - len(set(steps))
