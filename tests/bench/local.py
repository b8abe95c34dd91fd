"""Local mode, on disk, beside the embedded store's own limit."""

import asyncio
import contextlib
import re
import shutil
import subprocess
import time
from collections import Counter

from report import figure, medians, publish, verdict
from support import SECRET, WORK, Process, binary, read, sample, serving, signed, write

CONFIG = """
[api]
admin_keys = ["env:STRIPE_SECRET"]

[sources.stripe]
vendor = "stripe"
secrets = ["env:STRIPE_SECRET"]
ignore = ["ignored.*"]

[sources.accounts]
vendor = "stripe"
tenants = true

[destinations.app]
url = "http://{destination}"
secrets = ["env:STRIPE_SECRET"]
sources = ["stripe", "accounts"]
types = ["payment_intent.*"]

[outbound]
allow_networks = ["127.0.0.1/32"]
"""
SENDERS = 32
EVENTS, ROUNDS = 2000, 3


async def run():
    rates = []
    for _ in range(ROUNDS):
        async with gateway() as dev:
            started = time.perf_counter()
            await dev.receive(EVENTS)
            await dev.logged("delivered", EVENTS)
            ours = EVENTS / (time.perf_counter() - started)
        rates.append([ours, EVENTS / float(subprocess.check_output([binary("store"), WORK / "data/table.sqlite"]))])
    ours, limit = medians(rates)
    row = [figure(ours, "events/s"), figure(limit, "events/s"), f"{ours / limit:.0%}"]
    head = ["Receipt to delivery", "The store alone", "Share", "Target"]
    publish("local", head, [[*row, f"A third: {verdict(ours >= limit / 3)}"]])


class Dev:
    """A running `hookhaven dev`, and a destination that answers with `status`."""

    def __init__(self):
        self.status = 200
        self.stages = Counter()
        self.process = self.address = self.destination = None

    async def answer(self, *_):
        return self.status, {}, b""

    async def follow(self, log):
        while line := (await log.readline()).decode():
            self.stages.update(line.split()[1:2])

    async def logged(self, stage, count):
        while self.stages[stage] < count:
            assert self.process.poll() is None
            await asyncio.sleep(0.01)

    async def call(self, requests, senders=SENDERS):
        """Makes each request (its first line, headers and body), which must succeed. Gives the last reply."""
        reply = None

        async def send():
            nonlocal reply
            reader, writer = await asyncio.open_connection(*self.address.split(":"))
            with contextlib.closing(writer):
                for line, headers, body in requests:
                    write(writer, f"{line} HTTP/1.1", {"host": self.address} | headers, body.encode())
                    status, _, reply = await read(reader)
                    assert status.startswith("2"), f"{line}: {status} {reply}"

        requests = iter(requests)
        await asyncio.gather(*(send() for _ in range(senders)))
        return reply

    async def receive(self, count, family="payment_intent"):
        body = sample("2kb").replace("payment_intent.succeeded", f"{family}.succeeded")
        await self.call(("POST /in/stripe", *signed(body)) for _ in range(count))

    async def api(self, requests, senders=SENDERS):
        headers = {"authorization": f"Bearer {SECRET}", "content-type": "application/json"}
        return await self.call(((f"{method} /api/v1{path}", headers, body) for method, path, body in requests), senders)

    async def command(self, *arguments):
        """Runs a command against the gateway, and gives its peak megabytes."""
        environment, peak = {"HOOKHAVEN_URL": f"http://{self.address}", "HOOKHAVEN_KEY": SECRET}, 0
        with Process([binary("hookhaven"), *arguments], environment, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, process.peak_mb())
                await asyncio.sleep(0.01)
        assert process.returncode == 0, arguments
        return peak


@contextlib.asynccontextmanager
async def gateway(keep_data=False):
    if not keep_data:
        shutil.rmtree(WORK / "data", ignore_errors=True)
    dev, log = Dev(), asyncio.StreamReader()
    async with serving(dev.answer) as dev.destination:
        (WORK / "hookhaven.toml").write_text(CONFIG.format(destination=dev.destination))
        command = [binary("hookhaven"), "dev", "--data", "data", "--listen", "127.0.0.1:0"]
        with Process(command, {}, stdout=subprocess.PIPE) as dev.process:
            pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(log), dev.process.stdout
            )
            dev.address = re.search(r"127\.0\.0\.1:\d+", (await log.readline()).decode())[0]
            following = asyncio.create_task(dev.follow(log))
            with contextlib.closing(pipe):
                yield dev
            await following
