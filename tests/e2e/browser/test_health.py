"""What the console says of the gateway's health. The figures count everything, so few tests share a gateway."""

import re

from playwright.sync_api import expect

from harness import config, eventually, stripe_event
from harness.console import (
    OUTBOUND,
    add_endpoint,
    destination,
    go_to,
    kill,
    listed,
    next_refresh,
    open_console,
    publish,
    rows,
    says,
    send,
    total,
    wait_until,
)


def test_waiting_deliveries_show_and_a_replay_changes_the_figures(page, dev, receiver):
    gateway = dev(config(receiver.url(), "retry = []"))
    kill(gateway, receiver, "invoice.paid", 5)
    open_console(page, gateway)
    expect(total(page, "Receiving", "Delivered")).to_have_text("0%")
    gateway.cli("replay", "--dead", "--yes")
    wait_until(gateway, 5, "delivered")
    next_refresh(page)
    expect(total(page, "Receiving", "Delivered")).to_have_text("100%")

    gateway.cli("pause", "app")
    send(gateway, 15)
    eventually(lambda: gateway.get("/status")["destinations"][0]["held"] == 15)
    next_refresh(page)
    expect(total(page, "Receiving", "Delivered")).to_have_text("25%")
    expect(total(page, "Receiving", "Waiting")).to_have_text("15")
    total(page, "Receiving", "Waiting").click()
    expect(rows(page)).to_have_count(15)


def test_each_problem_shows_its_cause_and_leads_to_it(page, dev, receiver):
    mistyped = 'filters = [{ field = "/data/object/nmae", exists = true }]'
    crm = destination("crm", receiver.url("/t0ken"), 'types = ["customer.*"]')
    gateway = dev(config(receiver.url(), f'types = ["invoice.*"]\n{mistyped}\n{crm}'))
    send(gateway, 20)
    receiver.reply(400, path="/t0ken")
    send(gateway, 3, "customer.created")
    for _ in range(30):
        assert gateway.post_stripe(stripe_event()[1], secret="whsec_rotated").status_code == 401
    eventually(lambda: len(gateway.get("/status")["findings"]) == 4)

    open_console(page, gateway)
    for name, verdict in [("stripe", "Refusing"), ("app", "Missing field"), ("crm", "Failing")]:
        expect(rows(page).filter(has_text=name)).to_contain_text(verdict)
    for text, title in [
        ("hookhaven secret set stripe", "Refused requests"),
        ("/data/object/nmae", "app"),
        ("There are dead deliveries", "Dead letters"),
        ("it answered 400", "crm"),
    ]:
        go_to(page, "Overview")
        page.locator(".notice", has_text=text).get_by_role("link", name="Review").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(title)
    expect(page.get_by_role("region", name="Dead letters").locator("tbody tr")).to_have_count(3)
    expect(page.get_by_role("region", name="Settings")).to_contain_text('["customer.*"]')
    expect(page.locator("main")).not_to_contain_text("t0ken")

    page.get_by_role("region", name="Settings").get_by_role("link", name="stripe").click()
    expect(page.get_by_role("region", name="Set-up at the vendor")).to_contain_text(f"{gateway.url}/in/stripe")
    expect(page.get_by_role("region", name="Refused requests")).to_contain_text("Wrong signature")
    go_to(page, "Overview")
    page.get_by_role("link", name="20 ignored").click()
    expect(rows(page)).to_have_count(20)


def test_notice_of_a_silent_source_leads_to_that_source(page, gateway):
    status = gateway.get("/status")
    finding = {"check": "sources", "condition": "silent", "severity": "error", "sources": ["stripe"]}
    status["findings"] = [finding | {"problem": "stripe has gone silent", "fix": "Check the vendor's settings"}]
    page.route("**/api/v1/status", lambda route: route.fulfill(json=status))
    open_console(page, gateway)
    page.locator(".notice", has_text="gone silent").get_by_role("link", name="Review").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("stripe")
    says(page, "Set-up at the vendor")


def test_sending_has_figures_of_its_own_without_test_events(page, dev, receiver):
    gateway = dev(config(receiver.url(), OUTBOUND.replace('["1h"]', "[]")))
    endpoint = add_endpoint(gateway, "acme", receiver.url("/acme"))
    send(gateway, 2)
    publish(gateway, "acme")
    receiver.wait(path="/acme")
    receiver.reply(500, path="/acme")
    publish(gateway, "acme", 4)
    gateway.api("POST", f"/tenants/acme/endpoints/{endpoint}/test", json={})
    wait_until(gateway, 5, "dead")
    assert len(listed(gateway, "/dead")) == 4

    open_console(page, gateway)
    for row, figures in [
        ("Receiving", {"Events": "2", "Delivered": "100%", "Dead": "0"}),
        ("Sending", {"Deliveries": "5", "Delivered": "20%", "Dead": "4"}),
    ]:
        for name, figure in figures.items():
            expect(total(page, row, name)).to_have_text(figure)


def test_capped_figures_say_so_and_another_destinations_do_not(page, gateway):
    status = gateway.get("/status")
    [app] = status["destinations"]
    status["destinations"] = [app | {"held": 1000, "failing": 3, "capped": True}, app | {"name": "crm", "failing": 10}]
    page.route("**/api/v1/status", lambda route: route.fulfill(json=status))
    open_console(page, gateway, "destinations")
    expect(rows(page).locator("[data-label=Held]")).to_have_text(["1,000+", "0"])
    expect(rows(page).locator("[data-label=Failing]")).to_have_text(["3+", "10"])


def test_page_says_that_it_is_stale_while_the_gateway_hangs_or_is_down(page, dev, receiver):
    gateway, hung = dev(config(receiver.url())), []
    open_console(page, gateway, "events")
    says(page, "No events yet")
    banner = page.get_by_role("alert")

    page.route("**/api/v1/**", lambda route: hung.append(route))
    with page.expect_request("**/api/v1/status"):
        next_refresh(page)
    next_refresh(page)
    expect(banner).to_contain_text(re.compile("out of date.*not answering"))
    page.unroute("**/api/v1/**")
    expect(banner).to_have_count(0)

    gateway.stop()
    next_refresh(page)
    expect(banner).to_contain_text("The gateway cannot be reached")
    go_to(page, "Overview")
    says(page, "This did not load")


def test_source_with_tenants_lists_them_and_names_the_tenant_of_a_refusal(page, dev, receiver):
    gateway = dev(config(receiver.url(), '[sources.shops]\nvendor = "stripe"\ntenants = true'))
    assert gateway.api("PUT", "/tenants/acme/sources/shops", json={"secrets": ["whsec_of_acme"]}).ok
    assert gateway.post_stripe(stripe_event()[1], "shops/acme", "whsec_a_guess").status_code == 401
    open_console(page, gateway, "sources/shops")
    expect(page.get_by_role("region", name="Set-up at the vendor")).to_contain_text(f"{gateway.url}/in/shops/TENANT")
    page.get_by_role("link", name="Tenants").click()
    expect(rows(page)).to_contain_text(f"{gateway.url}/in/shops/acme")
    rows(page).get_by_role("link", name="Refused").click()
    expect(rows(page)).to_contain_text(re.compile("Wrong signature.*shops.*acme"))
