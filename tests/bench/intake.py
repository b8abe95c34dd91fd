"""The intake function beside the three baselines."""

import ssl
import subprocess
import sys
import time
from statistics import median

from cloud import Aws, config, request, running
from report import chart, figure, medians, publish, verdict
from support import HERE, WORK, binary, sample

STARTS = 15
# Enough for Node's compiler to settle.
WARM_UP = 1500
BATCHES, BATCH = 5, 300
RUNS = 5


async def run():
    programs = {
        "Hookhaven": [binary("intake")],
        "Bare Rust": [binary("bare")],
        "Python": [sys.executable, HERE / "baselines/lean.py"],
        "Node": node(),
    }
    tls = certificates()
    starts, runs = {name: [] for name in programs}, {name: [] for name in programs}
    # In turns, so that a busy moment falls on all alike.
    for _ in range(STARTS):
        for name, command in programs.items():
            starts[name].append([(await start(command))[0], *await start(command, tls)])
    for _ in range(RUNS):
        for name, command in programs.items():
            runs[name].append(await steady(command, BATCH, WARM_UP))
    results = {name: medians(starts[name]) + medians(runs[name]) for name in programs}

    columns = ["Start to first reply", "The same with TLS", "Of that, after init", "CPU per event", "Peak memory"]
    units, targets = ["ms", "ms", "ms", "ms", "MB"], [30, None, None, 4, 5]
    by_column = zip(results["Hookhaven"], results["Python"], results["Node"], strict=True)
    ratios = [min(python, node) / ours for ours, python, node in by_column]
    judged = [f"{t}x: {verdict(ratio >= t)}" if t else "" for ratio, t in zip(ratios, targets, strict=True)]
    judged[1] = f"No slower than bare Rust: {verdict(results['Hookhaven'][1] <= results['Bare Rust'][1])}"
    rows = [[name, *map(figure, values, units)] for name, values in results.items()]
    rows += [["Better of Python and Node ÷ Hookhaven", *(f"{ratio:.1f}x" for ratio in ratios)], ["Target", *judged]]
    publish("intake", ["", *columns], rows)
    chart([(columns[i], units[i], {name: values[i] for name, values in results.items()}) for i in [0, 1, 3, 4]])

    large = sample("2kb").replace("Order 48213", 'a \\"quoted\\" word, ' * (4_000_000 // 19))
    cpu, memory = await steady(programs["Hookhaven"], 4, 1, body=large, calls=3)
    row = ["4 MB", figure(cpu, "ms"), figure(memory, "MB"), f"Under 64 MB: {verdict(memory < 64)}"]
    publish("large", ["Body", "CPU per event", "Peak memory", "Target"], [row])


async def start(command, tls=None):
    """Milliseconds to the first reply: from the launch, and from the end of init."""
    event = request(sample("7.8kb"))
    async with running(command, Aws(), config(), tls) as function:
        await function.accept(event)
        now = time.perf_counter()
        return (now - function.started) * 1000, (now - function.ready) * 1000


async def steady(command, batch, warm_up, sources=1, body=None, calls=2):
    """CPU milliseconds for an event in the median batch, and peak megabytes."""
    aws, costs = Aws(), []
    async with running(command, aws, config(sources)) as function:
        for count in [warm_up] + [batch] * BATCHES:
            aws.calls.clear()
            before = function.process.cpu_ms()
            for number in range(count):
                await function.accept(request(body or sample("7.8kb"), number % sources))
            costs.append((function.process.cpu_ms() - before) / count)
        assert sum(operation != "GetParameter" for operation, _ in aws.calls) == calls * batch
        return median(costs[1:]), function.process.peak_mb()


def node():
    """Bundles the Node baseline, and gives its command."""
    found = subprocess.check_output([HERE / "with-node", "node", "--print", "process.execPath"], text=True)
    options = ["--bundle", "--minify", "--platform=node", "--main-fields=module,main", "--log-level=error"]
    subprocess.check_call([HERE / "with-node", "esbuild", "lean.js", *options, f"--outfile={WORK}/lean.cjs"])
    return [found.strip(), "lean.cjs"]


def certificates():
    """A server's TLS settings, under a new authority."""
    new = "openssl req -x509 -newkey rsa:2048 -nodes -days 1"
    authority = "-subj /CN=authority -keyout authority.key -out authority.pem -addext keyUsage=keyCertSign"
    server = "-subj /CN=server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key"
    server += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false"
    for options in [authority, server]:
        subprocess.run(f"{new} {options}".split(), cwd=WORK, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(WORK / "server.pem", WORK / "server.key")
    return tls
