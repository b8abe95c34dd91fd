"""The main job, through the deployed template and the real functions."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from standardwebhooks import Webhook

from harness import DESTINATION_SECRET, STRIPE_SECRET, Reply, config, eventually, incompressible, stripe_event
from harness.stack import aws


@pytest.fixture(scope="module")
def stack(deploy, receiver):
    return deploy(config(receiver.url(), 'retry = ["1s", "1s"]'))


def dead_letter(stack, event_id):
    """Waits for the processor's dead letter about an event."""
    return json.loads(eventually(lambda: [body for body in stack.dead_letters() if event_id in body])[0])["dead"]


def test_signed_request_reaches_the_receiver_byte_for_byte(stack, receiver):
    event_id, body = stripe_event()
    stack.accept(body)

    [request] = receiver.wait(event_id=event_id)
    assert request.body == body
    assert request.headers["content-type"] == "application/json; charset=utf-8"
    assert request.headers["hookhaven-event-type"] == "invoice.paid"
    assert "stripe-signature" not in request.headers
    assert Webhook(DESTINATION_SECRET).verify(request.body, dict(request.headers))["id"] == event_id


def test_log_has_each_stage_of_an_event_without_its_body_or_a_secret(stack):
    event_id, body = stripe_event(description="only in the body")
    stack.accept(body)

    def stages():
        return {json.loads(line)["stage"] for line in stack.logs() if event_id in line}

    eventually(lambda: stages() >= {"verified", "claimed", "completed"})
    log = "\n".join(stack.logs())
    assert not any(text in log for text in ["only in the body", STRIPE_SECRET, DESTINATION_SECRET])


def test_forged_request_is_refused_and_not_stored(stack):
    event_id, body = stripe_event()
    assert stack.post_stripe(body, secret="whsec_of_someone_else").status_code == 401
    assert event_id not in json.dumps(stack.json("events", "list"))


def test_health_and_api_routes_answer(stack):
    assert requests.get(f"{stack.url}/healthz", timeout=60).status_code == 200
    assert stack.api("GET", "/events").status_code == 200
    assert stack.api("GET", "/events", key="wrong").status_code == 401


def test_32_concurrent_copies_give_one_delivery(stack, receiver):
    event_id, body = stripe_event()
    together = threading.Barrier(32)

    def post(_):
        together.wait()
        # Starting 32 instances at once can outlast intake's deadline on a small machine. A vendor then retries.
        eventually(lambda: stack.post_stripe(body).status_code == 200)

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(post, range(32)))

    stack.wait_for("delivered", event_id)
    eventually(lambda: stack.depth() == 0)
    assert len(receiver.requests(event_id=event_id)) == 1


def test_4_mb_body_arrives_intact_by_way_of_the_bucket(stack, receiver):
    event_id, body = stripe_event(padding=incompressible(3_000_000))
    stack.accept(body)

    assert receiver.wait(event_id=event_id)[0].body == body
    assert aws("s3").list_objects_v2(Bucket=stack.outputs["Bucket"], Prefix="bodies/")["KeyCount"] == 1


def test_failing_delivery_is_retried_alone(stack, receiver):
    events = dict(stripe_event() for _ in range(4))
    failing, *others = events
    receiver.reply(500, 200, event_id=failing)
    with stack.stopped("QueueToProcessor"):
        for body in events.values():
            stack.accept(body)

    stack.wait_for("delivered", failing)
    eventually(lambda: stack.depth() == 0)
    assert [len(receiver.requests(event_id=event_id)) for event_id in [failing, *others]] == [2, 1, 1, 1]


@pytest.mark.parametrize(("status", "attempts"), [(422, 1), (500, 3)], ids=["permanent", "exhausted"])
def test_dead_delivery_reaches_the_dlq_with_a_full_record(stack, receiver, status, attempts):
    event_id, body = stripe_event()
    receiver.reply(Reply(status, b"no such customer"), event_id=event_id)
    stack.accept(body)

    dead = dead_letter(stack, event_id)
    assert (dead["source"], dead["event_id"], dead["destination"]) == ("stripe", event_id, "app")
    assert dead["attempts"] == attempts == len(receiver.requests(event_id=event_id))
    assert dead["payload"].encode() == body
    assert str(status) in dead["error"]
    assert dead["last_attempt_at"]
    assert isinstance(dead["generation"], int)
    assert len(stack.wait_for("dead", event_id)["attempts"]) == attempts


def test_replay_delivers_and_the_dead_letter_clears(stack, receiver):
    event_id, body = stripe_event()
    receiver.reply(400, 200, event_id=event_id)
    stack.accept(body)
    stack.wait_for("dead", event_id)
    assert dead_letter(stack, event_id)
    assert event_id in json.dumps(stack.json("dead", "list"))

    stack.cli("replay", "--dead", "--yes")

    first, replayed = receiver.wait(2, event_id=event_id)
    assert (replayed.body, replayed.headers["webhook-id"]) == (body, first.headers["webhook-id"])
    stack.wait_for("delivered", event_id)
    assert event_id not in json.dumps(stack.json("dead", "list"))
    stack.sweep_until(lambda: event_id not in "".join(stack.dead_letters()))
