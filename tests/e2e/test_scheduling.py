"""Fairness in local mode, and the two queues and the release of held deliveries on the emulator."""

import threading

import pytest

from harness import Reply, config, eventually, stripe_event

# No attempt ends by itself while a test waits, so whatever arrives has not waited for one.
OUTBOUND = '[outbound]\nallow_networks = ["127.0.0.1/32"]\ntimeout = "60s"\n'
FLOOD = 300


@pytest.fixture
def stuck_url(receiver):
    """A URL that answers nothing until the test has ended."""
    ended = threading.Event()
    receiver.reply(lambda _: 200 if ended.wait(120) else 500, path="/stuck")
    yield receiver.url("/stuck")
    ended.set()


@pytest.fixture
def stalling_url(receiver):
    """A URL that answers 200 at once, and sends no body until the test has ended."""
    ended = threading.Event()
    receiver.reply(Reply(200, b"late", body_after=ended), path="/stalling")
    yield receiver.url("/stalling")
    ended.set()


@pytest.fixture(scope="module")
def stack(deploy, receiver):
    return deploy(config(receiver.url("/limited"), f'rate = "5/s"\n{OUTBOUND}'))


def publish(gateway, tenant, message_id):
    message = {"id": message_id, "type": "note", "payload": {}}
    assert gateway.api("POST", f"/tenants/{tenant}/messages", json=message).status_code == 202


@pytest.mark.parametrize("manner", ["stuck", "stalling"])
def test_local_destination_gets_every_event_while_another_hangs_on_the_same_ones(dev, receiver, request, manner):
    url, healthy = request.getfixturevalue(f"{manner}_url"), f"/beside-{manner}"
    stuck = f'[destinations.stuck]\nurl = "{url}"\nsign = "none"\ntimeout = "60s"\nbreaker = false\n'
    gateway = dev(config(receiver.url(healthy), stuck))
    for _ in range(FLOOD):
        gateway.accept(stripe_event()[1])
    assert len(receiver.wait(FLOOD, timeout=40, path=healthy)) == FLOOD


def test_200_whose_body_stalls_past_the_timeout_is_a_success(dev, receiver, stalling_url):
    gateway = dev(config(stalling_url, 'timeout = "3s"\n'))
    event_id, body = stripe_event()
    gateway.accept(body)
    assert [attempt["status"] for attempt in gateway.wait_for("delivered", event_id)["attempts"]] == [200]
    assert len(receiver.requests(event_id=event_id)) == 1


def test_local_tenant_that_hangs_and_floods_holds_up_no_other_tenant_and_no_inbound_event(dev, receiver, stuck_url):
    gateway = dev(config(receiver.url(), OUTBOUND))
    gateway.json("endpoints", "create", "busy", stuck_url)
    gateway.json("endpoints", "create", "other", receiver.url())
    for number in range(FLOOD):
        publish(gateway, "busy", f"busy_{number}")
    event_id, body = stripe_event()
    gateway.accept(body)
    publish(gateway, "other", "other_1")
    assert [len(receiver.wait(timeout=20, event_id=one)) for one in (event_id, "other_1")] == [1, 1]


def test_messages_are_sent_from_their_own_queue_while_inbound_events_wait(stack, receiver):
    stack.json("endpoints", "create", "acme", receiver.url())
    event_id, body = stripe_event()
    with stack.stopped("QueueToProcessor"):
        stack.accept(body)
        publish(stack, "acme", "own_queue")
        receiver.wait(event_id="own_queue")
        assert receiver.requests(event_id=event_id) == []
    stack.wait_for("delivered", event_id)


def test_backlog_of_a_paused_and_limited_destination_is_released_oldest_first_and_once(stack, receiver):
    events = dict(stripe_event() for _ in range(12))
    stack.cli("pause", "app")
    for body in events.values():
        stack.accept(body)
    for event_id in events:
        eventually(lambda event_id=event_id: stack.delivery(event_id).get("held"))
    stack.cli("resume", "app")
    stack.wait_for("delivered", list(events)[-1])
    assert [one.event_id for one in receiver.requests(path="/limited") if one.event_id in events] == list(events)
