"""Lambda's Runtime API and canned AWS replies, on loopback."""

import asyncio
import contextlib
import hashlib
import json
import time
import uuid
from pathlib import Path

import certifi
from support import SECRET, WORK, Process, serving, signed


class Aws:
    """Says yes to every call, and lists them. With `items`, it also keeps what is put, so that it can be read back."""

    def __init__(self, items=None):
        self.calls = []
        self.items = items

    async def answer(self, path, headers, body):
        operation = headers.get("x-amz-target", "PutObject").split(".")[-1]
        self.calls.append((operation, body))
        reply = b"" if operation == "PutObject" else json.dumps(self.reply(operation, body)).encode()
        return 200, {"content-type": "application/x-amz-json-1.0"}, reply

    def reply(self, operation, body):
        match operation:
            case "GetParameter":
                return {"Parameter": {"Value": SECRET}}
            case "GetParameters":
                return {"Parameters": [{"Name": name, "Value": SECRET} for name in json.loads(body)["Names"]]}
            case "GetSecretValue":
                return {"SecretString": SECRET}
            case "SendMessage":
                digest = hashlib.md5(json.loads(body)["MessageBody"].encode()).hexdigest()
                return {"MessageId": "1", "MD5OfMessageBody": digest}
            case "PutItem" if self.items is not None:
                item = json.loads(body)["Item"]
                pk, sk = key_of(item)
                self.items.setdefault(pk, {})[sk] = item
            case "GetItem" if self.items is not None:
                pk, sk = key_of(json.loads(body)["Key"])
                item = self.items.get(pk, {}).get(sk)
                return {"Item": item} if item else {}
            case "Query" if self.items is not None:
                pk = json.loads(body)["ExpressionAttributeValues"].get(":pk", {}).get("S")
                return {"Items": list(self.items.get(pk, {}).values())}
        return {}


def key_of(item):
    return item["pk"]["S"], item.get("sk", {}).get("S")


class Function:
    """One instance of a function. `started` is when it was launched, and `ready` when it first asked for an event."""

    def __init__(self):
        self.events, self.replies = asyncio.Queue(), asyncio.Queue()
        self.log = WORK / "function.log"
        self.process = self.started = self.ready = None

    async def answer(self, path, headers, body):
        if not path.endswith("/next"):
            self.replies.put_nowait((path, body))
            return 202, {}, b""
        self.ready = self.ready or time.perf_counter()
        event = await self.events.get()
        context = {
            "content-type": "application/json",
            "lambda-runtime-aws-request-id": uuid.uuid4(),
            "lambda-runtime-deadline-ms": int(time.time() + 55) * 1000,
            "lambda-runtime-invoked-function-arn": "arn:aws:lambda:us-east-1:123456789012:function:bench",
        }
        return 200, context, event

    async def invoke(self, event):
        self.events.put_nowait(event)
        path, body = await asyncio.wait_for(self.replies.get(), 30)
        assert path.endswith("/response"), body
        return json.loads(body)

    async def accept(self, request):
        reply = await self.invoke(request)
        assert reply["statusCode"] == 200, f"{reply}: see {self.log}"


@contextlib.asynccontextmanager
async def running(command, aws, config, tls=None, more=None):
    """Starts a function. Each AWS service has its own address, and so costs its own connection, as on AWS."""
    function = Function()
    (WORK / "function.toml").write_text(config)
    # Clients get the test's authority among the usual public roots, and so pay for reading those.
    authority = (WORK / "authority.pem").read_text() if tls else ""
    (WORK / "roots.pem").write_text(Path(certifi.where()).read_text() + authority)
    async with contextlib.AsyncExitStack() as stack:
        environment = {
            "AWS_LAMBDA_RUNTIME_API": await stack.enter_async_context(serving(function.answer)),
            "AWS_LAMBDA_FUNCTION_NAME": "bench",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
            "HOOKHAVEN_CONFIG": "function.toml",
            "HOOKHAVEN_TABLE": "hookhaven",
            "HOOKHAVEN_OUTBOX_TABLE": "outbox",
            "HOOKHAVEN_BUCKET": "bodies",
            "HOOKHAVEN_ENCRYPTION_KEY": "key",
            "HOOKHAVEN_PROCESSOR_CONCURRENCY": "50",
            "HOOKHAVEN_SENDING_CONCURRENCY": "50",
            "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": "true",
            "SSL_CERT_FILE": "roots.pem",
            "AWS_CA_BUNDLE": "roots.pem",
        }
        # Node has the public roots built in, and reads this file at its start whether or not it needs it.
        environment |= {"NODE_EXTRA_CA_CERTS": "authority.pem"} if tls else {}
        for service in ["", "_DYNAMODB", "_SQS", "_SSM"]:
            address = await stack.enter_async_context(serving(aws.answer, tls))
            environment[f"AWS_ENDPOINT_URL{service}"] = f"{'https' if tls else 'http'}://{address}"
        # Node's SDK sends to the queue URL's own host, whatever the endpoint.
        queue = f"{environment['AWS_ENDPOINT_URL_SQS']}/123456789012/hookhaven"
        environment |= {"HOOKHAVEN_QUEUE_URL": queue, "HOOKHAVEN_DLQ_URL": f"{queue}-dead"}
        environment |= {"HOOKHAVEN_SENDING_QUEUE_URL": f"{queue}-sending"}
        log = stack.enter_context(function.log.open("w"))
        function.started = time.perf_counter()
        function.process = stack.enter_context(Process(command, environment | (more or {}), stdout=log))
        yield function


def config(sources=1, destination="http://127.0.0.1:9"):
    source = '[sources.s{0}]\nvendor = "stripe"\nsecrets = ["secret:s{0}"]\n'
    app = f'[destinations.app]\nurl = "{destination}"\nsecrets = ["secret:app"]\nsources = ["s0"]\n'
    return "".join(source.format(number) for number in range(sources)) + app


def batch(messages):
    """What Lambda makes of a queue's messages."""
    return json.dumps({"Records": [{"messageId": str(n), "body": body} for n, body in enumerate(messages)]}).encode()


def request(body, source=0):
    """What API Gateway makes of Stripe's request."""
    headers, body = signed(body)
    path, host, peer = f"/in/s{source}", "hooks.example.com", "192.0.2.1"
    agent = "Stripe/1.0 (+https://stripe.com/docs/webhooks)"
    headers |= {"accept": "*/*", "cache-control": "no-cache", "content-length": str(len(body)), "host": host}
    headers |= {"user-agent": agent, "x-forwarded-for": peer, "x-forwarded-port": "443", "x-forwarded-proto": "https"}
    http = {"method": "POST", "path": path, "protocol": "HTTP/1.1", "sourceIp": peer, "userAgent": agent}
    context = {"domainName": host, "http": http, "stage": "$default", "timeEpoch": int(time.time() * 1000)}
    event = {"version": "2.0", "routeKey": "ANY /in/{source}", "rawPath": path, "rawQueryString": ""}
    event |= {"headers": headers, "requestContext": context, "body": body, "isBase64Encoded": False}
    return json.dumps(event).encode()
