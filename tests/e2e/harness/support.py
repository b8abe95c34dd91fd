"""Waiting, running programs, and the environment that keeps every AWS client on loopback."""

import contextlib
import functools
import json
import os
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
FUNCTIONS = ["intake", "processor", "sweeper", "api"]


def eventually(condition, timeout=60, pause=0.05, longest_pause=1):
    """Returns the first truthy result of `condition()`, and fails the test if none comes in time.

    The pauses grow, since a condition that runs a command or calls the emulator costs CPU at each try.
    """
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(pause)
        pause = max(pause, min(pause * 1.3, longest_pause))
    return result


@contextlib.contextmanager
def repeating(action, pause):
    """Calls `action` again and again in another thread. If it fails, the test does."""
    done = threading.Event()

    def repeat():
        while not done.wait(pause):
            action()

    with ThreadPoolExecutor(1) as pool:
        thread = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        thread.result()


def run(*command, check=True, input="", env=None, **options):
    """Runs a program to its end. `env` adds to the environment. With `check`, a failure shows the output."""
    result = subprocess.run(
        command, capture_output=True, text=True, input=input, env=os.environ | (env or {}), check=False, **options
    )
    if check:
        assert result.returncode == 0, f"{command} exited with {result.returncode}:\n{result.stdout}\n{result.stderr}"
    return result


@functools.cache
def tool(name):
    """The folder of a pinned tool's programs, which is installed on first use."""
    run(ROOT / "scripts/install-tool", name)
    return ROOT / ".tools" / name / "bin"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def keep_aws_on_loopback(port, sam_folder):
    """Points this process and its children at `port`, and away from the developer's account and gateway."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "HOOKHAVEN_")) and not name.startswith("HOOKHAVEN_TEST_"):
            del os.environ[name]
    # Container images often set this. SAM would then compile its thousands of modules at every start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # SAM looks for updates unless it has done so lately.
    (sam_folder / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time(), "telemetryEnabled": False}))
    os.environ.update(
        {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "SAM_CLI_TELEMETRY": "0",
            "SAM_CLI_POLL_DELAY": "0.2",
            "__SAM_CLI_APP_DIR": str(sam_folder),
        }
    )
