"""Refused requests: a wrong secret costs nothing once it is mended, and junk stays within its limit."""

import hmac
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import config, eventually, incompressible
from harness.stack import aws

SECRET = "the secret that GitHub signs with"
# As docs/refused.md states it.
SOURCE_LIMIT = 200_000


def github_config(url):
    source = '[sources.github]\nvendor = "github"\nsecrets = ["secret:github"]\n'
    return config(url).replace('sources = ["stripe"]', 'sources = ["stripe", "github"]') + source


def post(gateway, secret=SECRET, **fields):
    """Posts a new GitHub event. Returns the answer's status, the event's id and its body."""
    event_id = str(uuid.uuid4())
    body = json.dumps({"ref": event_id} | fields).encode()
    headers = {
        "content-type": "application/json",
        "x-github-event": "push",
        "x-github-delivery": event_id,
        "x-hub-signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }
    return gateway.post("github", body, headers).status_code, event_id, body


def check(gateway):
    return gateway.cli("status", "--check", check=False)


def kept(gateway):
    return gateway.json("refused", "list", "--limit", "1000")


@pytest.fixture(scope="module")
def stack(deploy, receiver):
    return deploy(github_config(receiver.url("/stack")), secrets={"github": "a wrong secret"})


def test_requests_under_a_wrong_secret_are_delivered_once_when_it_is_mended(stack, receiver):
    stack.sweep()
    assert check(stack).returncode == 0
    sent = [post(stack) for _ in range(10)] + [post(stack, filler=incompressible(200_000))]
    forged = post(stack, secret="a guess")
    assert {status for status, *_ in [*sent, forged]} == {401}
    stack.sweep()
    status = check(stack)
    assert status.returncode == 1
    assert "12 requests" in status.stdout + status.stderr

    stack.set_secret("github", SECRET)
    stack.sweep_until(lambda: len(receiver.requests(path="/stack")) >= len(sent))
    stack.sweep_until(lambda: stack.depth() == 0 and check(stack).returncode == 0)
    delivered = sorted((request.event_id, request.body) for request in receiver.requests(path="/stack"))
    assert delivered == sorted((event_id, body) for _, event_id, body in sent)
    (left,) = kept(stack)
    assert forged[1] in stack.json("refused", "show", left["id"])["body"]


def test_a_flood_of_forgeries_stays_within_the_limit_while_real_events_pass(stack, receiver):
    stack.set_secret("github", SECRET)
    eventually(lambda: post(stack)[0] == 200, pause=1)
    stack.cli("refused", "dismiss", "--yes")
    # The emulator would take over an hour to reach the limit, so all but the last 20 places are counted as used.
    aws("dynamodb").update_item(
        TableName=stack.resource("Table"),
        Key={"pk": {"S": "refused-room#sources"}, "sk": {"S": "github"}},
        UpdateExpression="ADD requests :used",
        ExpressionAttributeValues={":used": {"N": str(SOURCE_LIMIT - 20)}},
    )
    secrets = [SECRET if number % 10 == 9 else "a guess" for number in range(60)]
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda secret: post(stack, secret), secrets))
    assert [status for status, *_ in replies] == [200 if secret == SECRET else 401 for secret in secrets]
    assert len(kept(stack)) == 20
    for status, event_id, _ in replies:
        if status == 200:
            assert len(receiver.wait(event_id=event_id)) == 1

    dismissed = stack.json("refused", "dismiss", "--yes")
    assert dismissed["dismissed"] == 20
    assert dismissed["not_kept"] > 0
    eventually(lambda: post(stack, "a guess") and kept(stack), pause=1)


def test_the_commands_diagnose_ask_first_and_print_a_strangers_text_as_text(dev, receiver):
    gateway = dev(github_config(receiver.url("/local")), secrets={"github": SECRET})
    broken = b'{"id": "evt_1", "note": "\x1b[2J\nCause       none"}'
    assert gateway.post_stripe(broken).status_code == 400
    assert post(gateway, secret="a guess")[0] == 401
    assert "matches none of the source's secrets" in gateway.cli("refused", "list", "--source", "github").stdout

    (waiting,) = gateway.json("refused", "list", "--cause", "missing_id")
    shown = gateway.cli("refused", "show", waiting["id"]).stdout
    assert "\x1b" not in shown
    assert "\nCause       none" not in shown
    assert "v1=" not in shown

    for action in ("retry", "dismiss"):
        assert "--yes" in gateway.cli("refused", action, check=False).stderr
        assert gateway.cli("refused", action, "--dry-run").stdout.startswith("Would")
    assert len(kept(gateway)) == 2
    retried = gateway.cli("refused", "retry", "--yes").stdout
    assert retried == "Recovered 1 event, 1 without an id. 1 request is still refused.\n"
    assert [request.body for request in receiver.wait(path="/local")] == [broken]
    assert check(gateway).returncode == 1
    assert gateway.cli("refused", "dismiss", "--yes").stdout == "Dismissed 1 request.\n"
    eventually(lambda: check(gateway).returncode == 0)
