"""Replaying, retrying, cancelling and dismissing in the console, and who is offered that."""

import re

import pytest
from playwright.sync_api import expect

from harness import config, eventually, stripe_event
from harness.console import (
    OUTBOUND,
    add_endpoint,
    destination,
    dialog,
    go_to,
    kill,
    listed,
    new_name,
    next_refresh,
    open_console,
    press,
    rows,
    says,
    send,
    wait_until,
)

KEYS = {name: f"{name}-key-of-the-browser-tests-0123456789" for name in ("on-call", "support", "publisher")}
LIVE = '{ field = "/livemode", equals = true }'
ROLES = 'operator_keys = ["secret:on-call"]\nread_keys = ["secret:support"]\npublish_keys = ["secret:publisher"]\n'


@pytest.fixture(scope="module")
def gateway(start, receiver):
    others = [
        destination("patient", receiver.url("/patient"), 'types = ["patient.*"]\nretry = ["1h"]'),
        destination("spare", receiver.url("/spare"), f'types = ["live.*"]\nfilters = [{LIVE}]'),
    ]
    text = config(receiver.url(), f'types = ["app.*"]\nretry = []\n{"".join(others)}{OUTBOUND}')
    return start(text.replace("[api]\n", f"[api]\n{ROLES}"), KEYS)


def open_event(page, gateway, event_id, **options):
    [event] = listed(gateway, "/events", id=event_id)
    open_console(page, gateway, f"events/{event['webhook_id']}", **options)


def test_badge_follows_300_deaths_and_a_lost_reply_does_not_spoil_the_count_of_their_replay(page, gateway, receiver):
    kind, steps = new_name("app."), []
    gateway.api("POST", "/dead/dismiss", json={})
    open_console(page, gateway, "activity")
    says(page, "Who changed what")
    event_ids = kill(gateway, receiver, kind, 300)
    next_refresh(page)
    expect(page.locator(".place .count")).to_have_text("300")

    def lose_the_second_step(route):
        reply = route.fetch()
        if not route.request.post_data_json["dry_run"]:
            steps.append(reply)
        route.abort() if steps[1:] == [reply] else route.fulfill(response=reply)

    page.route("**/api/v1/replay", lose_the_second_step)
    go_to(page, "Dead letters")
    press(page, "Replay matching…")
    press(page, "Replay 300 deliveries")
    press(page, "Continue")
    says(page, "Replayed 300 deliveries.")
    wait_until(gateway, 300, "delivered", type=kind)
    assert {len(receiver.requests(event_id=event_id)) for event_id in event_ids} == {2}


def test_replay_names_its_filter_counts_by_state_and_warns_of_second_copies(page, gateway, receiver):
    kind = new_name("app.")
    send(gateway, 4, kind)
    wait_until(gateway, 4, "delivered", type=kind)
    kill(gateway, receiver, kind, 2)
    open_console(page, gateway, f"events?destination=app&type={kind}")
    press(page, "Replay matching…")
    expect(dialog(page).get_by_label("Filter")).to_contain_text("destination app")
    for text in ["2 dead", "4 delivered", "4 of these have been delivered, and will arrive a second time"]:
        expect(dialog(page)).to_contain_text(text)


def test_replay_from_a_page_that_is_behind_sends_no_second_copy(page, gateway, receiver):
    [event_id] = kill(gateway, receiver, new_name("app."))
    open_event(page, gateway, event_id)
    says(page, "Attempt 1")
    page.route("**/api/v1/events/*", lambda route: None)
    gateway.cli("replay", "--id", event_id, "--yes")
    gateway.wait_for("delivered", event_id)
    press(page, "Replay to app")
    says(page, "Nothing was sent: someone has replayed or dismissed it already")
    assert len(receiver.requests(event_id=event_id)) == 2


def test_replay_of_an_ignored_event_says_why_it_is_skipped_and_can_be_forced(page, gateway, receiver):
    event_id, body = stripe_event(new_name("live."))
    gateway.accept(body)
    wait_until(gateway, 1, "ignored", id=event_id)
    open_event(page, gateway, event_id)
    press(page, "Replay…")
    expect(dialog(page)).to_contain_text("Will skip 1: ignored")
    press(page, "Force…")
    press(page, "Replay 1 delivery")
    expect(page.get_by_role("region", name="To spare")).to_contain_text("Delivered")
    assert len(receiver.requests(event_id=event_id)) == 1


def test_one_row_is_dismissed_and_then_found_among_the_dismissed(page, gateway, receiver):
    kind = new_name("app.")
    dismissed, _ = kill(gateway, receiver, kind, 2)
    open_console(page, gateway, f"dead?type={kind}")
    press(page, f"Dismiss {dismissed} to app")
    expect(rows(page)).to_have_count(1)
    go_to(page, "Events")
    page.get_by_label("Type").fill(kind)
    page.get_by_label("State").select_option("Dismissed")
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text(re.compile(f"{dismissed}.*Dismissed"))


def test_waiting_deliveries_are_cancelled_or_retried_now(page, gateway, receiver):
    kind = new_name("patient.")
    receiver.reply(503, path="/patient")
    cancelled, *others = send(gateway, 3, kind)
    eventually(
        lambda: sum(bool(one["error"]) for e in listed(gateway, "/events", type=kind) for one in e["deliveries"]) == 3
    )
    receiver.reply(200, path="/patient")

    open_event(page, gateway, cancelled)
    press(page, "Cancel to patient")
    press(page, "Cancel 1 delivery")
    expect(page.get_by_role("region", name="To patient")).to_contain_text(re.compile("Cancelled.*by secret:admin-key"))
    page.get_by_role("link", name="patient", exact=True).click()
    expect(page.get_by_role("region", name="Waiting")).to_contain_text("503")
    press(page, "Retry now…")
    press(page, "Retry 2 deliveries")
    wait_until(gateway, 2, "delivered", type=kind)
    assert [len(receiver.requests(event_id=event_id)) for event_id in [cancelled, *others]] == [1, 2, 2]


def test_dead_letters_are_replayed_to_another_destination(page, gateway, receiver):
    kind = new_name("app.")
    event_ids = kill(gateway, receiver, kind, 2)
    open_console(page, gateway, f"dead?type={kind}&destination=app")
    press(page, "Replay to…")
    page.get_by_label("Send them to").select_option("spare")
    press(page, "Count")
    expect(dialog(page)).to_contain_text("Will skip 2: ignored")
    press(page, "Force…")
    press(page, "Replay 2 deliveries")
    says(page, "Nothing dead matches")
    for event_id in event_ids:
        receiver.wait(path="/spare", event_id=event_id)


def test_double_click_pauses_once_and_the_notice_has_a_button_that_resumes(page, gateway):
    def state():
        return next(one["state"] for one in gateway.get("/status")["destinations"] if one["name"] == "spare")

    open_console(page, gateway, key=KEYS["on-call"])
    page.get_by_role("button", name="Pause spare").dblclick(delay=200)
    paused = page.locator(".notice", has_text="spare is paused")
    expect(paused).not_to_contain_text("hookhaven resume")
    assert state() == "paused"
    press(paused, "Resume spare")
    expect(paused).to_have_count(0)
    assert state() == "active"
    go_to(page, "Activity")
    expect(rows(page).filter(has_text="secret:on-call")).to_contain_text(["Resumed", "Paused"])


def test_read_key_is_offered_no_action_on_any_page(page, gateway, receiver):
    [event_id] = kill(gateway, receiver, new_name("app."))
    [event] = listed(gateway, "/events", id=event_id)
    endpoint = add_endpoint(gateway, "acme", receiver.url())
    open_console(page, gateway, key=KEYS["support"])
    says(page, "secret:support · read")
    for place, proof in [
        ("", "Median latency"),
        ("events", event_id),
        (f"events/{event['webhook_id']}", "Attempt 1"),
        ("dead", event_id),
        ("refused", "No refused requests"),
        ("sources/stripe", "Set-up at the vendor"),
        ("destinations/app", "Comes from"),
        ("endpoints", "acme"),
        (f"endpoints/acme/{endpoint}", "Verified with"),
    ]:
        page.goto(f"{gateway.url}/console#/{place}")
        expect(page.locator("main")).to_contain_text(proof)
        labels = page.locator("main .button:not(a)").all_inner_texts()
        assert set(labels) <= {"", "Show more"}, place


def test_wrong_key_and_publish_key_each_say_so(page, gateway):
    for key, text in [("wrong", "not one of the gateway's keys"), (KEYS["publisher"], "cannot read the gateway")]:
        open_console(page, gateway, key=key)
        expect(page.get_by_role("alert")).to_contain_text(text)
