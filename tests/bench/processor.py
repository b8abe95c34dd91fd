"""The processor function beside one in Python with Powertools."""

import json
import sys
from statistics import median

from cloud import Aws, batch, config, request, running
from report import figure, medians, publish, verdict
from support import HERE, binary, sample, serving

WARM_UP, ROUNDS, ROUND = 100, 5, 200
RUNS = 3
TARGET_RATIO = 5


async def run():
    python = [[sys.executable, HERE / "baselines" / name] for name in ["lean.py", "powertools.py"]]
    programs = {"Hookhaven": [[binary("intake")], [binary("processor")]], "Python with Powertools": python}
    runs = {name: [] for name in programs}
    for _ in range(RUNS):
        for name, commands in programs.items():
            runs[name].append(await deliveries(*commands))
    results = {name: medians(runs[name]) for name in programs}
    ours, theirs = results.values()
    ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
    rows = [[name, *map(figure, values, ["ms", "ms", "MB"])] for name, values in results.items()]
    rows.append(["Python ÷ Hookhaven", *(f"{ratio:.1f}x" for ratio in ratios)])
    rows.append(["Target", *(f"{TARGET_RATIO}x: {verdict(ratio >= TARGET_RATIO)}" for ratio in ratios[:2]), ""])
    publish("processor", ["", "CPU per delivery, in batches of one", "In batches of ten", "Peak memory"], rows)


async def deliveries(intake, processor):
    """CPU milliseconds for a delivery in the median round, in batches of one and of ten, and peak megabytes."""
    aws, delivered, costs = Aws(items={}), 0, {1: [], 10: []}

    async def destination(*_):
        nonlocal delivered
        delivered += 1
        return 200, {}, b""

    rounds = [(WARM_UP, 1)] + [(ROUND, size) for _ in range(ROUNDS) for size in costs]
    async with serving(destination) as address:
        settings, total = config(destination=f"http://{address}"), sum(count for count, _ in rounds)
        async with running(intake, aws, settings) as function:
            for _ in range(total):
                await function.accept(request(sample("7.8kb")))
        messages = (json.loads(body)["MessageBody"] for operation, body in aws.calls[:] if operation == "SendMessage")
        async with running(processor, aws, settings, more={"DESTINATION": f"http://{address}"}) as function:
            for count, size in rounds:
                before = function.process.cpu_ms()
                for _ in range(count // size):
                    reply = await function.invoke(batch([next(messages) for _ in range(size)]))
                    assert reply["batchItemFailures"] == [], f"{reply}: see {function.log}"
                costs[size].append((function.process.cpu_ms() - before) / count)
            assert delivered == total
            return median(costs[1][1:]), median(costs[10]), function.process.peak_mb()
