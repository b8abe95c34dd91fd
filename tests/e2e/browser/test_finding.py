"""Finding events in the console, and reading them."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from harness import config, eventually, stripe_event, stripe_headers
from harness.console import (
    MARKUP,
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
from harness.stack import aws


def search(page, text):
    page.get_by_label("Search events").fill(text)
    page.keyboard.press("Enter")


def test_one_box_finds_an_event_by_customer_email_event_id_or_webhook_id(page, gateway):
    send(gateway, 3)
    customer = new_name("cus_")
    [event_id] = send(gateway, 1, data={"object": {"customer": customer, "email": f"{customer}@example.com"}})
    [event] = listed(gateway, "/events", id=event_id)
    open_console(page, gateway)
    for text in [customer, f" {customer.upper()}@Example.com ", event_id, event["webhook_id"]]:
        search(page, text)
        says(page, f"Those that hold “{text.strip()}”")
        expect(rows(page)).to_have_count(1)
        expect(rows(page)).to_contain_text(event_id)


def test_empty_search_claims_only_what_is_known(page, gateway):
    customer = new_name("cus_")
    send(gateway, 1, data={"customer": customer})
    open_console(page, gateway, f"events?type=other&search={customer}")
    says(page, "No stored event under these filters holds")
    expect(page.locator("main")).not_to_contain_text("never arrived")
    page.get_by_role("link", name="Search without the filters").click()
    expect(rows(page)).to_have_count(1)


def test_long_search_shows_what_it_has_found_and_how_far_back_and_can_be_stopped(page, gateway):
    [event_id] = send(gateway, 1)
    found, held = listed(gateway, "/events", id=event_id), []

    def answer(route):
        if "cursor" in route.request.url:
            return held.append(route)
        route.fulfill(json={"items": found, "next": "1", "searched_back_to": "2026-03-05T10:00:00Z"})

    page.route("**/events?search=*", answer)
    open_console(page, gateway, "events?search=rare")
    says(page, "1 event, back to Mar 5, 11:00:00")
    press(page, "Stop")
    held[0].fulfill(json={"items": [], "next": "2", "searched_back_to": "2026-03-01T10:00:00Z"})
    says(page, "1 event, back to Mar 1")
    expect(page.get_by_role("button", name="Show more")).to_be_visible()
    assert len(held) == 1


def test_any_period_is_kept_in_the_link_and_limits_a_bulk_action(page, gateway, receiver):
    kind = new_name("period.")
    kill(gateway, receiver, kind)
    since = datetime.now(UTC).isoformat()
    kill(gateway, receiver, kind, 2)
    open_console(page, gateway, f"dead?type={kind}&since={since}&utm_source=chat")
    expect(rows(page)).to_have_count(2)
    press(page, "Replay matching…")
    expect(dialog(page).get_by_label("Filter")).to_contain_text("since")
    expect(dialog(page).get_by_role("button", name="Replay 2 deliveries")).to_be_visible()
    press(page, "Not now")

    page.get_by_label("From", exact=True).fill("2026-03-05T11:00")
    expect(rows(page)).to_have_count(3)
    assert page.url.endswith(f"#/dead?type={kind}&since=2026-03-05T10%3A00%3A00.000Z")
    page.reload()
    expect(page.get_by_label("From", exact=True)).to_have_value("2026-03-05T11:00")

    page.goto(f"{gateway.url}/console#/dead?since=soon")
    says(page, "The link's since, “soon”, is not a time")
    press(page, "Replay matching…")
    expect(dialog(page)).to_have_count(0)


def test_going_back_finds_the_filters_rows_scroll_and_focus_as_they_were(page, gateway):
    kind = new_name("many.")
    send(gateway, 120, kind)
    open_console(page, gateway, "events")
    page.get_by_label("Type").fill(kind)
    expect(page).to_have_url(re.compile(kind))
    for count in (100, 120):
        press(page, "Show more")
        expect(rows(page)).to_have_count(count)
    for go_back in (page.go_back, page.locator(".crumb").click):
        link = rows(page).nth(110).get_by_role("link")
        link.scroll_into_view_if_needed()
        scroll = page.evaluate("scrollY")
        link.click()
        says(page, "Webhook id")
        go_back()
        expect(rows(page)).to_have_count(120)
        expect(link).to_be_focused()
        expect(page.get_by_label("Type")).to_have_value(kind)
        assert page.evaluate("scrollY") == scroll > 1000


def test_body_keeps_its_view_scroll_and_focus_while_its_delivery_changes(page, gateway, receiver):
    [event_id] = kill(gateway, receiver, new_name("long."), lines=list(range(200)))
    [event] = listed(gateway, "/events", id=event_id)
    open_console(page, gateway, f"events/{event['webhook_id']}")
    press(page, "Raw")
    body = page.locator("pre.body")
    body.evaluate("body => { body.focus(); body.scrollTop = 700 }")
    gateway.cli("replay", "--id", event_id, "--yes")
    gateway.wait_for("delivered", event_id)
    page.clock.fast_forward(16_000)
    says(page, "Attempt 2")
    expect(body).to_be_focused()
    assert body.evaluate("body => body.scrollTop") == 700
    expect(page.get_by_role("button", name="Raw")).to_have_attribute("aria-pressed", "true")


def test_json_body_downloads_as_json_byte_for_byte(page, gateway):
    event_id, body = stripe_event()
    gateway.accept(body)
    [event] = listed(gateway, "/events", id=event_id)
    open_console(page, gateway, f"events/{event['webhook_id']}")
    with page.expect_download() as download:
        press(page, "Download the body")
    assert download.value.suggested_filename == f"{event['webhook_id']}.json"
    assert download.value.path().read_bytes() == body


def test_event_shows_what_a_transformation_makes_of_it(page, dev, receiver, tmp_path):
    script = tmp_path / "chat.js"
    script.write_text("export default (event) => ({ body: { text: `Paid by ${event.body.data.object.name}` } })")
    gateway = dev(config(receiver.url(), f'transform = "{script}"'))
    send(gateway, 1)
    open_console(page, gateway, "events")
    rows(page).get_by_role("link").click()
    expect(page.get_by_role("region", name="Transformed for app")).to_contain_text('"text": "Paid by Zoë"')


def test_markup_in_an_id_type_body_or_reply_shows_as_text(page, gateway, receiver):
    kill(gateway, receiver, f"type{MARKUP}", answer=f"reply{MARKUP}", id=f"id{MARKUP}", note=f"body{MARKUP}")
    open_console(page, gateway)
    for place, parts in [
        ("Dead letters", ["id", "type"]),
        ("Events", ["id", "type"]),
        ("type<img", ["id", "type", "body", "reply"]),
    ]:
        page.get_by_role("link", name=place).first.click()
        for part in parts:
            expect(page.locator("main")).to_contain_text(part + MARKUP)
        expect(page.locator("body img, body script")).to_have_count(0)


def test_list_catches_up_when_its_index_lags_and_sends_nothing_twice_meanwhile(page, gateway, receiver):
    kind = new_name("lag.")
    [event_id] = kill(gateway, receiver, kind)
    behind = gateway.api("GET", "/dead", params={"type": kind}).json()
    page.route("**/api/v1/dead?*", lambda route: route.fulfill(json=behind))
    open_console(page, gateway, f"dead?type={kind}")
    press(page, f"Replay {event_id} to app")
    says(page, "Replayed to app")
    wait_until(gateway, 1, "delivered", type=kind)
    press(page, f"Replay {event_id} to app")
    says(page, "Nothing was sent")
    page.unroute("**/api/v1/dead?*")
    next_refresh(page)
    says(page, "Nothing dead matches")
    assert len(receiver.requests(event_id=event_id)) == 2


def test_refused_request_shows_its_diagnosis_as_text_and_can_be_retried(page, gateway, receiver):
    assert gateway.post_stripe(stripe_event()[1], secret="whsec_a_guess").status_code == 401
    broken = f'{{"id": "evt_1", "note": "{MARKUP}",}}'.encode()
    assert gateway.post("stripe", broken, stripe_headers(broken) | {"x-note": MARKUP}).status_code == 400
    open_console(page, gateway, "refused")
    says(page, "It matches none of the source's secrets")

    page.get_by_role("link", name="Missing id").click()
    for part in ("Headers", "Body"):
        expect(page.get_by_role("region", name=part)).to_contain_text(MARKUP)
    expect(page.locator("body img, body script")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("v1=")

    press(page, "Retry…")
    press(page, "Retry 1 request")
    expect(rows(page)).to_have_count(1)
    eventually(lambda: broken in [request.body for request in receiver.requests()])
    press(page, "Dismiss matching…")
    press(page, "Dismiss 1 request")
    says(page, "No refused requests")


@pytest.mark.parametrize("where", ["local", "stack"])
def test_on_call_finds_the_payment_by_its_customer_reads_the_answer_and_replays(page, request, receiver, where):
    gateway = request.getfixturevalue("gateway" if where == "local" else "stack")
    kind, customer = new_name("checkout."), new_name("cus_")
    kill(gateway, receiver, kind, answer="another fault")
    [event_id] = kill(gateway, receiver, kind, answer="no column credits", data={"customer": customer, "name": "Zoë"})

    page.goto(f"{gateway.url}/")
    says(page, "Sign in")
    open_console(page, gateway)
    says(page, "There are dead deliveries")
    search(page, customer)
    expect(rows(page)).to_have_count(1)
    page.get_by_role("link", name=kind).click()
    says(page, "no column credits")
    expect(page.locator("pre.body")).to_contain_text('"name": "Zoë"')

    press(page, "Replay to app")
    delivery = page.get_by_role("region", name="To app")
    expect(delivery).to_contain_text("Delivered")
    steps = ["Attempt 1", "Died", re.compile("Replayed.*by secret:admin-key"), "Attempt 2"]
    expect(delivery.get_by_role("listitem")).to_contain_text(steps)
    assert len(receiver.requests(event_id=event_id)) == 2
    go_to(page, "Activity")
    expect(rows(page).first).to_contain_text(re.compile("Replayed 1 delivery.*secret:admin-key"))


@pytest.fixture(scope="module")
def stack(deploy, receiver):
    return deploy(config(receiver.url(), "retry = []"))


def test_stack_serves_the_portal(page, stack):
    token = stack.api("POST", "/tenants/acme/portal", json={}).json()["token"]
    page.goto(f"{stack.url}/portal#token={token}")
    says(page, "No endpoints yet")


def test_redriven_message_is_counted_is_not_called_replayed_and_can_be_dismissed(page, stack):
    stack.api("POST", "/dead/dismiss", json={})
    aws("sqs").send_message(QueueUrl=stack.outputs["DeadLetterQueueUrl"], MessageBody="not a message")
    stack.sweep_until(lambda: listed(stack, "/dead"))
    open_console(page, stack, "dead")
    expect(rows(page)).to_contain_text("A queue message")
    expect(page.locator(".place .count")).to_have_text("1")
    expect(rows(page).get_by_role("button")).to_have_text(["Dismiss"])
    press(page, "Replay matching…")
    expect(dialog(page)).to_contain_text(re.compile("nothing to replay.*Will skip 1: a queue message"))
    press(page, "Close")
    rows(page).get_by_role("button").click()
    says(page, "Nothing is dead")
    expect(page.locator(".place .count")).to_have_text("")
