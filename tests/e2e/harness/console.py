"""What the browser tests do to a gateway and to a page."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from .gateway import ADMIN_KEY, stripe_event
from .receiver import Reply
from .support import eventually

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
# Lets endpoints be on the receiver. They are retried once, much later.
OUTBOUND = '[outbound]\nallow_networks = ["127.0.0.1/32"]\nretry = ["1h"]\n'


def destination(name, url, more=""):
    return f'[destinations.{name}]\nurl = "{url}"\nsecrets = ["secret:destination"]\n{more}\n'


def open_console(page, gateway, place="", key=ADMIN_KEY):
    """Signs in at a link to `place`."""
    page.goto(f"{gateway.url}/console#/{place}")
    page.get_by_label("Key").fill(key)
    press(page, "Sign in")


def go_to(page, place):
    page.get_by_role("navigation").get_by_role("link", name=place).click()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def rows(page):
    return page.locator("tbody tr")


def dialog(page):
    return page.get_by_role("dialog")


def says(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def total(page, row, name):
    """One of the large figures."""
    return page.get_by_role("region", name=row).locator(f".total:has(> span:text-is('{name}')) > strong")


def next_refresh(page):
    """Moves the page's clock on to its next refresh."""
    page.clock.fast_forward(11_000)


def new_name(start):
    """A type, tenant or path that no other test on the same gateway has."""
    return f"{start}{uuid.uuid4().hex[:8]}"


def listed(gateway, path, **query):
    """Every item of one of the API's lists."""
    items, cursor = [], None
    while True:
        page = gateway.get(path, **query, limit=250, cursor=cursor)
        items += page["items"]
        if not (cursor := page["next"]):
            return items


def send(gateway, count, kind="invoice.paid", **fields):
    """Has `count` new events accepted, and gives their ids."""
    events = [stripe_event(kind, **fields) for _ in range(count)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(gateway.accept, [body for _, body in events]))
    return [fields.get("id", event_id) for event_id, _ in events]


def wait_until(gateway, count, state, **query):
    eventually(lambda: len(listed(gateway, "/events", state=state, **query)) == count, pause=0.2)


def kill(gateway, receiver, kind, count=1, answer="down", **fields):
    """Has events die of this answer at a destination without retries, mends it, and gives their ids."""
    before = len(listed(gateway, "/events", state="dead", type=kind))
    receiver.reply(Reply(500, answer.encode()))
    event_ids = send(gateway, count, kind, **fields)
    wait_until(gateway, before + count, "dead", type=kind)
    receiver.reply(200)
    return event_ids


def add_endpoint(gateway, tenant, url, **more):
    reply = gateway.api("POST", f"/tenants/{tenant}/endpoints", json={"url": url} | more)
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def publish(gateway, tenant, count=1, kind="invoice.paid", payload=None):
    """Publishes messages, and gives their webhook-ids."""
    message = {"type": kind, "payload": payload or {"invoice": "in_1"}}
    replies = [gateway.api("POST", f"/tenants/{tenant}/messages", json=message) for _ in range(count)]
    return [reply.json()["webhook_id"] for reply in replies]


def sideways(page):
    """How far the page scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
