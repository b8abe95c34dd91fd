"""Fixtures for the end-to-end tests.

They run the release that HOOKHAVEN_TEST_RELEASE names, as `make test-release` does, or else the last debug build.
Under `pytest -n`, each worker has an emulator of its own, and runs a file's tests in order.
"""

import contextlib
import shutil

import pytest

from harness import release
from harness.gateway import local_gateways
from harness.receiver import Receiver
from harness.stack import Ministack, Stack
from harness.support import free_port, keep_aws_on_loopback, run


@pytest.fixture(scope="session", autouse=True)
def aws_port(tmp_path_factory):
    """Where every AWS client of the tests connects, whether or not the emulator is running there."""
    port = free_port()
    keep_aws_on_loopback(port, tmp_path_factory.mktemp("sam"))
    return port


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    """The CLI, in a release folder of its own."""
    folder = tmp_path_factory.mktemp("release")
    yield release.lay_out(folder)
    shutil.rmtree(folder)


@pytest.fixture
def cli(binary, tmp_path):
    """Runs the CLI in the test's own folder, with no gateway."""
    return lambda *arguments, **options: run(binary, *arguments, cwd=tmp_path, **options)


@pytest.fixture(scope="session")
def ministack(aws_port, tmp_path_factory):
    emulator = Ministack(aws_port, tmp_path_factory.mktemp("ministack"))
    yield emulator
    emulator.stop()


@pytest.fixture(scope="module")
def receiver():
    """One receiver for a file's tests, which keep apart by path or event id."""
    with contextlib.closing(Receiver()) as server:
        yield server


@pytest.fixture(scope="module")
def new_stack(binary, ministack, tmp_path_factory):
    """`new_stack(secrets={...})` gives a `Stack` that is yet to be deployed, and lasts to the file's end."""
    with contextlib.ExitStack() as stacks:

        def new_stack(secrets=None, binary=binary):
            stack = Stack(binary, tmp_path_factory.mktemp("stack"))
            stacks.callback(stack.delete)
            stack.store_secrets(secrets)
            return stack

        yield new_stack


@pytest.fixture(scope="module")
def deploy(new_stack):
    """`deploy(config_text, secrets={...}, **parameters)` gives a new `Stack`, deployed."""

    def deploy(config_text, secrets=None, **parameters):
        stack = new_stack(secrets)
        stack.deploy(config_text, **parameters)
        return stack

    return deploy


@pytest.fixture
def dev(binary, tmp_path_factory):
    """`dev(config_text, secrets={...})` gives a running `hookhaven dev`, which lasts to the test's end."""
    with local_gateways(binary, tmp_path_factory) as start:
        yield start
