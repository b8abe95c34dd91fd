"""What the functions ask of AWS for one event and for one idle sweep, and what that costs.

It only counts, so it runs the tests' build.
"""

import asyncio
import base64
import json
import math
import re
import time
from collections import Counter

from cloud import Aws, batch, config, key_of, request, running
from report import publish, verdict
from support import ROOT, TARGET, sample, serving

# US dollars in us-east-1, with no free tier.
MILLION = {"api": 1.00, "invocation": 0.20, "write": 0.625, "read": 0.125, "sqs": 0.40, "fair": 0.10}
GB_SECOND, LOG_GB, EGRESS_GB = 0.0000166667, 0.50, 0.09
TABLE_GB_MONTH = 0.25 + 0.20
MONTH = {"alarm": 0.10, "metric": 0.30, "secret": 0.40}
# What loopback cannot tell.
CALL_SECONDS, DESTINATION_SECONDS, MEMORY_GB, PLATFORM_LOG_BYTES = 0.010, 0.100, 0.5, 300
ACCESS_LOG_BYTES = 200
MINUTES = 730 * 60
# The sweeper runs each minute, and every five minutes to reconcile. A long poll of an empty queue lasts 20 seconds.
INVOCATIONS_A_MINUTE, POLLS_A_MINUTE = 1.2, 3
INDEXES = {"work": [], "list": ["tag"], "group": ["tag"]}


async def run():
    events = {"2 KB event": await one_event("2kb"), "10 KB event": await one_event("10kb")}
    rows = [[name, *(f"{used[name]:,.0f}" for used in events.values())] for name in events["2 KB event"]]
    rows.append(["Target for write units", f"7: {verdict(events['2 KB event']['Write units'] <= 7)}", ""])
    publish("counts", ["", *events], rows)
    bills = [million(used) for used in events.values()]
    publish("million", ["A million events", "Of 2 KB", "Of 10 KB"], priced(bills, 8.50))
    publish("idle", ["An idle month", ""], priced([await idle_month()], 4))


def priced(bills, target):
    """The rows of bills side by side. The target is the first one's."""
    bills = [bill | {"**Total**": sum(bill.values())} for bill in bills]
    judged = ["Target", f"${target:.2f}: {verdict(bills[0]['**Total**'] <= target)}", *[""] * (len(bills) - 1)]
    return [*([name, *(f"${bill[name]:.2f}" for bill in bills)] for name in bills[0]), judged]


async def warm(name, aws, settings, events, seconds_apart=1):
    """The calls and the log of each invocation. They are far enough apart that a processor reads its lane again."""
    async with running([TARGET / "debug" / name], aws, settings) as function:
        for place, event in enumerate(events):
            await asyncio.sleep(seconds_apart if place else 0)
            aws.calls.clear()
            logged = function.log.stat().st_size
            await function.invoke(event)
            yield list(aws.calls), function.log.read_text()[logged:]


async def one_event(size):
    async def destination(*_):
        return 200, {}, b""

    aws = Aws(items={})
    async with serving(destination) as address:
        settings = config(destination=f"http://{address}")
        taken = [used async for used in warm("intake", aws, settings, [request(sample(size)) for _ in range(2)])]
        messages = [json.loads(calls[-1][1])["MessageBody"] for calls, _ in taken]
        processed = [used async for used in warm("processor", aws, settings, [batch([body]) for body in messages])]
    (before, intake_log), (after, processor_log) = taken[-1], processed[-1]
    assert '"completed"' in processor_log, processor_log
    units, items = write_units(before + after)
    reads = Counter(operation for operation, _ in after)
    return {
        "Body bytes": len(sample(size)),
        "AWS calls before the reply": len(before),
        "AWS calls by the processor": len(after),
        "Write units": units,
        "Read units": reads["GetItem"] + reads["Query"] * math.ceil(max(map(item_bytes, items)) / 4096),
        "Bytes kept, with indexes": sum(100 + item_bytes(part) for item in items for part in [item, *entries(item)]),
        "Days kept": (int(items[0]["ttl"]["N"]) - time.time()) / 86400,
        "Log bytes": len(intake_log + processor_log),
        "Metrics in use": metrics(intake_log + processor_log),
    }


def million(used):
    calls = used["AWS calls before the reply"] + used["AWS calls by the processor"]
    seconds = calls * CALL_SECONDS + DESTINATION_SECONDS
    return {
        "API Gateway": MILLION["api"],
        "Lambda": 2 * MILLION["invocation"] + seconds * MEMORY_GB * GB_SECOND * 1e6,
        "DynamoDB requests": used["Write units"] * MILLION["write"] + used["Read units"] * MILLION["read"],
        "DynamoDB storage and backup": gb(used["Bytes kept, with indexes"]) * used["Days kept"] / 30 * TABLE_GB_MONTH,
        "SQS send, receive and delete": 3 * (MILLION["sqs"] + MILLION["fair"]),
        "Logs": gb(used["Log bytes"] + 2 * PLATFORM_LOG_BYTES + ACCESS_LOG_BYTES) * LOG_GB,
        "Transfer to the destination": gb(used["Body bytes"]) * EGRESS_GB,
    }


async def idle_month():
    calls, log = [used async for used in warm("sweeper", Aws(items={}), config(), [b"{}", b"{}"], 60)][-1]
    assert '"level":"error"' not in log, log
    count, template = Counter(operation for operation, _ in calls), (ROOT / "template.yaml").read_text()
    alarms = re.findall(r"Type: AWS::CloudWatch::Alarm\n((?:    .*\n)+)", template)
    # An alarm is billed for each metric that it reads.
    watched = sum(max(1, alarm.count("MetricName:")) for alarm in alarms)
    pollers = 5 * len(re.findall(r"EventSourceArn: !GetAtt \w*Queue.Arn", template))
    reads = count["GetItem"] + (count["Query"] + count["Scan"]) / 2
    requests = reads * MILLION["read"] + write_units(calls)[0] * MILLION["write"]
    requests += (count["ReceiveMessage"] + count["GetQueueAttributes"]) * MILLION["sqs"]
    requests += INVOCATIONS_A_MINUTE * MILLION["invocation"]
    # Most of the calls run side by side, so this is on the high side. A read of the dead-letter queue waits a second.
    seconds = len(calls) * CALL_SECONDS + count["ReceiveMessage"]
    sweep = requests / 1e6 + seconds * MEMORY_GB * GB_SECOND + gb(len(log) + PLATFORM_LOG_BYTES) / 1e6 * LOG_GB
    return {
        f"{len(alarms)} alarms, on {watched} metrics": watched * MONTH["alarm"],
        f"Metrics in use: {metrics(log)}": metrics(log) * MONTH["metric"],
        f"A sweep of {len(calls)} calls each minute": MINUTES * sweep,
        f"{pollers} pollers on the empty queues": pollers * POLLS_A_MINUTE * MINUTES / 1e6 * MILLION["sqs"],
        "The encryption key": MONTH["secret"],
    }


def gb(bytes_each):
    """The gigabytes in a million of them."""
    return bytes_each * 1e6 / 2**30


def write_units(calls):
    """What DynamoDB bills for the puts among `calls`, and the items that they leave."""
    units, items = 0, {}
    for item in (json.loads(body)["Item"] for operation, body in calls if operation == "PutItem"):
        key = key_of(item)
        old, items[key] = items.get(key, {}), item
        units += math.ceil(max(item_bytes(old), item_bytes(item)) / 1024)
        units += sum((entry in entries(old)) != (entry in entries(item)) for entry in entries(old) + entries(item))
    return units, list(items.values())


def entries(item):
    names = (["pk", "sk", f"{index}_pk", f"{index}_at", *more] for index, more in INDEXES.items())
    return [{name: item[name] for name in each if name in item} for each in names if each[2] in item]


def item_bytes(item):
    values = (value for typed in item.values() for value in typed.items())
    return len("".join(item)) + sum(len(base64.b64decode(v) if kind == "B" else v.encode()) for kind, v in values)


def metrics(log):
    """How many billed metrics these lines feed."""
    lines = [json.loads(line) for line in log.splitlines()]
    directives = [directive for line in lines for directive in line.get("_aws", {}).get("CloudWatchMetrics", [])]
    return len({(m["Name"], *names) for d in directives for m in d["Metrics"] for names in d["Dimensions"]})
