"""What ten times as much does to the time for each event, and to memory."""

import asyncio
import json
import time
from statistics import median

from intake import BATCH, BATCHES, RUNS, steady
from local import gateway
from report import figure, medians, publish, verdict
from support import SECRET, binary, sample, signed

# "Flat" memory is held to the same ratio as time.
MOST = 1.2
MESSAGES = 1500
PAGES, PAGE = 100, 50


async def run():
    intake, rows = [binary("intake")], []
    for name, size, runs, measure in [
        ("Events through one intake", 1000, RUNS, lambda count: steady(intake, count // BATCHES, 1)),
        ("Sources of one intake", 10, RUNS, lambda count: steady(intake, BATCH, 100, sources=count)),
        # A smaller backlog is gone before the attempts in flight have reached their limit.
        ("Backlog that local mode drains", 1500, 1, backlog),
        ("Endpoints in local mode, each of its own tenant", 150, 1, endpoints),
        ("Tenants of one source in local mode", 150, 1, tenants),
    ]:
        small, large = [], []
        for _ in range(runs):
            small.append(await measure(size))
            large.append(await measure(size * 10))
        cpu, memory = zip(medians(small), medians(large), strict=True)
        rows.append([name, f"{size:,} → {size * 10:,}", growth(*cpu, "ms"), growth(*memory, "MB")])
    publish("scale", ["", "From and to", "CPU per event", "Peak memory"], rows)


def growth(small, large, unit):
    return f"{figure(small, unit)} → {figure(large, unit)}, {large / small:.2f}x: {verdict(large <= small * MOST)}"


async def backlog(count):
    async with gateway() as dev:
        await dev.command("pause", "app")
        await dev.receive(count)
        await dev.logged("held", count)
    async with gateway(keep_data=True) as dev:
        before = dev.process.cpu_ms()
        await dev.command("resume", "app")
        await dev.logged("delivered", count)
        return (dev.process.cpu_ms() - before) / count, dev.process.peak_mb()


async def endpoints(count):
    async with gateway() as dev:
        endpoint = json.dumps({"url": f"http://{dev.destination}"})
        await dev.api(("POST", f"/tenants/t{number}/endpoints", endpoint) for number in range(count))
        before, message = dev.process.cpu_ms(), f'{{"type": "order.paid", "payload": {sample("2kb")}}}'
        await dev.api(("POST", f"/tenants/t{number % count}/messages", message) for number in range(MESSAGES))
        await dev.logged("delivered", MESSAGES)
        return (dev.process.cpu_ms() - before) / MESSAGES, dev.process.peak_mb()


async def tenants(count):
    async with gateway() as dev:
        secrets = json.dumps({"secrets": [SECRET]})
        await dev.api(("PUT", f"/tenants/t{number}/sources/accounts", secrets) for number in range(count))
        before = dev.process.cpu_ms()
        await dev.call((f"POST /in/accounts/t{number % count}", *signed(sample("2kb"))) for number in range(MESSAGES))
        await dev.logged("delivered", MESSAGES)
        return (dev.process.cpu_ms() - before) / MESSAGES, dev.process.peak_mb()


async def lists():
    """Fills one store to 10,000 events and then to 100,000. Each time a tenth are dead, and are then replayed."""
    (small, _), (large, early) = await fill_and_replay(9_000, 1_000), await fill_and_replay(80_000, 10_000)
    measures = [
        ("First page of events", "ms"),
        ("First page of dead deliveries", "ms"),
        ("Replay of the dead: the gateway's CPU for each", "ms"),
        ("Replay of the dead: the gateway's peak memory", "MB"),
        ("Replay of the dead: the command's peak memory", "MB"),
    ]
    rows = [[name, growth(*pair, unit)] for (name, unit), *pair in zip(measures, small, large, strict=True)]
    rows.append(["Within the replay of 10,000: peak after 1,000 and at the end", growth(early, large[3], "MB")])
    publish("lists", ["", "10,000 → 100,000 events, of which 1,000 → 10,000 are dead"], rows)


async def fill_and_replay(ignored, dead):
    async with gateway(keep_data=True) as dev:
        dev.status = 400
        for done in range(1, 11):
            await dev.receive(ignored // 10, "ignored")
            await dev.receive(dead // 10)
            await dev.logged("dead", done * dead // 10)
    async with gateway(keep_data=True) as dev:
        await settled(dev)
        pages = [await first_page(dev, "/events"), await first_page(dev, "/dead")]
        before = dev.process.cpu_ms()
        async with asyncio.TaskGroup() as tasks:
            replaying = tasks.create_task(dev.command("replay", "--dead", "--yes"))
            await dev.logged("delivered", 1_000)
            early = dev.process.peak_mb()
        await dev.logged("delivered", dead)
        return [*pages, (dev.process.cpu_ms() - before) / dead, dev.process.peak_mb(), replaying.result()], early


async def settled(dev):
    """Waits out what a start does once: looking for what has expired, and counting the last minutes."""
    for _ in range(120):
        before = dev.process.cpu_ms()
        await asyncio.sleep(2)
        if dev.process.cpu_ms() - before < 500:
            return
    raise TimeoutError("the gateway never came to rest")


async def first_page(dev, path):
    times = []
    for _ in range(PAGES):
        started = time.perf_counter()
        reply = await dev.api([("GET", path, "")], senders=1)
        times.append((time.perf_counter() - started) * 1000)
        assert len(json.loads(reply)["items"]) == PAGE
    return median(times)
