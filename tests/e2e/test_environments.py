"""Several stacks, changed stacks and replaced stacks."""

import pytest

from harness import ADMIN_KEY, config, eventually, incompressible, stripe_event
from harness.support import repeating


@pytest.fixture(scope="module")
def production(deploy, receiver):
    """The file's last test deletes it."""
    return deploy(config(receiver.url("/production")))


def test_two_stacks_share_no_event_or_secret(production, deploy, receiver):
    secret, key = "whsec_only_for_staging", "admin-key-only-for-staging-0123456789"
    staging = deploy(config(receiver.url("/staging")), secrets={"stripe": secret, "admin-key": key})
    shared = {name for name, value in production.outputs.items() if staging.outputs[name] == value}
    assert shared == {"DeployedNames", "ProcessorTimeout", "VisibilityTimeout"}
    event_id, body = stripe_event()

    assert production.post_stripe(body, secret=secret).status_code == 401
    assert staging.post_stripe(body).status_code == 401
    assert staging.api("GET", "/events", key=ADMIN_KEY).status_code == 401

    production.accept(body)
    production.wait_for("delivered", event_id)
    assert event_id in production.api("GET", "/events").text
    assert staging.cli("events", "list", "--json", env={"HOOKHAVEN_KEY": key}).stdout.strip() == "[]"

    # It is no duplicate there.
    staging.accept(body, secret=secret)
    assert [request.path for request in receiver.wait(2, event_id=event_id)] == ["/production", "/staging"]


def test_redeploy_with_a_changed_config_under_traffic_loses_nothing(deploy, receiver):
    # The emulator kills a running function when its code changes, so short leases keep the test short.
    limits = {"ProcessorTimeout": 10, "VisibilityTimeout": 10}
    more = 'timeout = "5s"\nretry = ["1s", "1s", "1s"]'
    stack = deploy(config(receiver.url("/before"), more), **limits)
    acknowledged = set()

    def send():
        event_id, body = stripe_event()
        if stack.post_stripe(body).status_code == 200:
            acknowledged.add(event_id)

    with repeating(send, pause=0.1):
        receiver.wait(5, path="/before")
        stack.deploy(config(receiver.url("/after"), more))
        receiver.wait(5, path="/after")

    assert len(acknowledged) >= 10
    stack.sweep_until(lambda: acknowledged <= {request.event_id for request in receiver.requests()})


def test_new_stack_that_adopts_a_deleted_ones_storage_finishes_its_work_and_knows_its_duplicates(
    production, deploy, receiver
):
    finished_id, finished = stripe_event()
    production.accept(finished)
    production.wait_for("delivered", finished_id)
    pending = dict([stripe_event(), stripe_event(padding=incompressible(600_000))])
    with production.stopped("QueueToProcessor"):
        for body in pending.values():
            production.accept(body)
        production.delete()

    kept = ["Table", "Bucket", "EncryptionKey", "OutboxTable", "OutboxStreamArn"]
    new = deploy(config(receiver.url("/new")), **{f"Existing{name}": production.outputs[name] for name in kept})
    assert [new.outputs[name] for name in kept] == [production.outputs[name] for name in kept]
    new.accept(finished)

    new.sweep_until(lambda: len(receiver.requests(path="/new")) >= len(pending))
    eventually(lambda: new.depth() == 0)
    assert sorted((r.event_id, r.body) for r in receiver.requests(path="/new")) == sorted(pending.items())
