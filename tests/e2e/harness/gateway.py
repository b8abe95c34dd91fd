"""What a test does to any running gateway, and the gateway of `hookhaven dev`."""

import base64
import contextlib
import hmac
import json
import os
import random
import signal
import subprocess
import time
import uuid

import requests

from .support import eventually, free_port, is_listening, run

ADMIN_KEY = "admin-key-of-the-end-to-end-tests-0123456789"
STRIPE_SECRET = "whsec_stripe_secret_of_the_tests"
DESTINATION_SECRET = "whsec_" + base64.b64encode(b"destination secret of the tests!").decode()

# The `secret:` values that every gateway of the tests starts with.
SECRETS = {"admin-key": ADMIN_KEY, "stripe": STRIPE_SECRET, "destination": DESTINATION_SECRET}


def config(url, more=""):
    """A config with the source `stripe` and the destination `app`. `more` continues the destination's table."""
    return f"""
[api]
admin_keys = ["secret:admin-key"]

[sources.stripe]
vendor = "stripe"
secrets = ["secret:stripe"]

[destinations.app]
url = "{url}"
secrets = ["secret:destination"]
sources = ["stripe"]
{more}
"""


def stripe_event(type="invoice.paid", **fields):
    """A new event's id and body. The odd spacing and the accent show if anything parses and rewrites it."""
    event_id = f"evt_{uuid.uuid4().hex}"
    event = {"id": event_id, "object": "event", "type": type, "data": {"object": {"name": "Zoë"}}} | fields
    return event_id, json.dumps(event, indent=3, ensure_ascii=False).encode() + b"\r\n"


def incompressible(size):
    """Text that holds `size` random bytes."""
    return base64.b64encode(random.Random(size).randbytes(size)).decode()


def stripe_headers(body, secret=STRIPE_SECRET, at=None):
    at = int(time.time() if at is None else at)
    signature = hmac.new(secret.encode(), f"{at}.".encode() + body, "sha256").hexdigest()
    return {"content-type": "application/json; charset=utf-8", "stripe-signature": f"t={at},v1={signature}"}


class Gateway:
    """A gateway at `url`, with its config in `folder`, where the CLI also runs."""

    def __init__(self, binary, folder):
        self.binary = binary
        self.folder = folder
        self.url = ""

    def cli(self, *arguments, env=None, **options):
        env = {"HOOKHAVEN_URL": self.url, "HOOKHAVEN_KEY": ADMIN_KEY} | (env or {})
        return run(self.binary, *arguments, cwd=self.folder, env=env, **options)

    @contextlib.contextmanager
    def running(self, *arguments, env=None):
        """Runs a command in the background, and then ends it. Yields a function that reads its output so far."""
        log = self.folder / f"{uuid.uuid4().hex}.log"
        env = os.environ | {"HOOKHAVEN_URL": self.url, "HOOKHAVEN_KEY": ADMIN_KEY} | (env or {})
        with log.open("wb") as out:
            process = subprocess.Popen([self.binary, *arguments], cwd=self.folder, env=env, stdout=out, stderr=out)
        try:
            yield log.read_text
        finally:
            process.terminate()
            process.wait(30)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def api(self, method, path, key=ADMIN_KEY, **options):
        headers = {"authorization": f"Bearer {key}"}
        return requests.request(method, f"{self.url}/api/v1{path}", headers=headers, timeout=60, **options)

    def get(self, path, **query):
        """The JSON at a path of the API. A loop should poll this, and not a command, which costs a process."""
        reply = self.api("GET", path, params=query)
        assert reply.ok, reply.text
        return reply.json()

    def post(self, source, body, headers):
        return requests.post(f"{self.url}/in/{source}", data=body, headers=headers, timeout=60)

    def post_stripe(self, body, source="stripe", secret=STRIPE_SECRET):
        return self.post(source, body, stripe_headers(body, secret))

    def store_secrets(self, secrets=None):
        """Stores the usual secrets and `secrets`, where a value of None leaves one unset."""
        for name, value in (SECRETS | (secrets or {})).items():
            if value is not None:
                self.set_secret(name, value)

    def accept(self, body, **options):
        """Posts a signed Stripe event, which must be acknowledged. A slow emulator can outlast intake's deadline."""
        for _ in range(3):
            reply = self.post_stripe(body, **options)
            if reply.status_code != 503:
                break
        assert reply.status_code == 200, reply.text

    def delivery(self, event_id, destination="app", source="stripe"):
        """The delivery with its attempts, or an empty one before the event is routed."""
        [event] = self.get("/events", source=source, id=event_id)["items"]
        deliveries = self.get(f"/events/{event['webhook_id']}")["deliveries"]
        return next((d for d in deliveries if d["destination"] == destination), {})

    def wait_for(self, state, event_id, timeout=60, **which):
        """The delivery, once it is in this state."""

        def in_state():
            delivery = self.delivery(event_id, **which)
            return delivery.get("state") == state and delivery

        return eventually(in_state, timeout)


class Local(Gateway):
    """`hookhaven dev` on a free port. After `stop`, `start` resumes on the same port and data."""

    def __init__(self, binary, folder):
        super().__init__(binary, folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.config = folder / "hookhaven.toml"
        self.log = folder / "dev.log"
        self.process = None

    def set_secret(self, name, value):
        self.cli("secret", "set", name, input=value)

    def start(self, *arguments):
        with self.log.open("ab") as log:
            command = [self.binary, "dev", "--listen", f"127.0.0.1:{self.port}", *arguments]
            self.process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        eventually(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def stop(self, how=signal.SIGKILL):
        """Signals the process, and returns its exit code."""
        self.process.send_signal(how)
        return self.process.wait(30)


@contextlib.contextmanager
def local_gateways(binary, folders):
    """Yields `start(config_text, secrets={...})`, which gives a running `Local`. All of them end with the block."""
    with contextlib.ExitStack() as running:

        def start(config_text, secrets=None, binary=binary):
            gateway = Local(binary, folders.mktemp("dev"))
            gateway.config.write_text(config_text)
            gateway.store_secrets(secrets)
            gateway.start()
            running.callback(gateway.stop)
            return gateway

        yield start
