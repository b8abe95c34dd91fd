"""The CPU time that a transformation adds to an attempt."""

import resource
import subprocess
from statistics import median

from report import figure, publish, verdict
from support import ENVIRONMENT, HERE, ROOT, binary

RUNS = 2000
SCRIPTS = {
    "slack": "`slack.js`, which reads a few fields",
    "analytics": "`strip-personal.js`, which visits every field",
}


def cpu_seconds(program, destination, count):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, config = used(), ROOT / "examples/transforms/hookhaven.toml"
    subprocess.run([program, config, destination, HERE / "events/7.8kb.json", str(count)], env=ENVIRONMENT, check=True)
    return used() - before


def milliseconds(program, destination):
    """For one run, without the program's own start."""
    extra = (cpu_seconds(program, destination, RUNS) - cpu_seconds(program, destination, 0) for _ in range(3))
    return 1000 * median(extra) / RUNS


async def run():
    times = {destination: milliseconds(binary("transform"), destination) for destination in SCRIPTS}
    rows = [[SCRIPTS[name], figure(time, "ms"), verdict(time < 1)] for name, time in times.items()]
    publish("scripts", ["Script", "CPU per event", "Under 1 ms"], rows)
