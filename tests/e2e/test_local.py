"""`hookhaven dev`, as a process."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import requests

from harness import config, eventually, stripe_event, stripe_headers
from harness.gateway import Local


def test_demo_delivers_drops_a_duplicate_refuses_a_forgery_and_retries_in_an_empty_folder(binary, tmp_path):
    gateway = Local(binary, tmp_path)
    gateway.start("--demo")
    try:
        eventually(lambda: gateway.log.read_text().count(" delivered ") == 2)
        stages = [line.split()[1] for line in gateway.log.read_text().splitlines() if line[2:3] == ":"]
        attempts = ["delivered", "failed"]
        requests = ["accepted", "duplicate", "refused", "kept", "why", "accepted"]
        assert [one for one in stages if one not in attempts] == requests
        assert sorted(one for one in stages if one in attempts) == ["delivered", "delivered", "failed"]
        # With no key in the environment, a command finds the one that dev made.
        assert gateway.cli("events", "list", env={"HOOKHAVEN_KEY": ""}).stdout.count("demo-app delivered") == 2
    finally:
        assert gateway.stop(signal.SIGINT) == 0


def test_kill_9_under_load_loses_no_acknowledged_event(dev, receiver):
    gateway = dev(config(receiver.url("/killed"), 'retry = ["1s", "1s", "1s", "1s"]'))
    acknowledged, done = {}, threading.Event()

    def send():
        while not done.is_set():
            event_id, body = stripe_event()
            try:
                if gateway.post_stripe(body).status_code == 200:
                    acknowledged[event_id] = body
            except requests.RequestException:
                done.wait(0.01)

    with ThreadPoolExecutor(8) as pool:
        senders = [pool.submit(send) for _ in range(8)]
        try:
            for count in [100, 200, 300]:
                eventually(lambda count=count: len(acknowledged) >= count, pause=0.01, longest_pause=0.01)
                gateway.stop(signal.SIGKILL)
                gateway.start()
        finally:
            done.set()
    for sender in senders:
        sender.result()

    eventually(lambda: acknowledged.items() <= {(r.event_id, r.body) for r in receiver.requests(path="/killed")})
    eventually(lambda: (counts := gateway.json("audit"))["counts"]["delivered"] == counts["accepted"])


def test_changed_config_is_reloaded_and_a_broken_one_is_not(dev, receiver):
    gateway = dev(config(receiver.url("/first")))
    gateway.config.write_text(config(receiver.url("/second")))
    eventually(lambda: "reloaded" in gateway.log.read_text())
    gateway.config.write_text(config(receiver.url("/third"), 'timeuot = "5s"'))
    eventually(lambda: "Did you mean `timeout`?" in gateway.log.read_text())

    event_id, body = stripe_event()
    gateway.accept(body)
    assert receiver.wait(event_id=event_id)[0].path == "/second"


def test_bad_requests_get_their_status_and_store_nothing_and_a_bad_signature_is_diagnosed(dev, receiver):
    gateway = dev(config(receiver.url()))
    _, body = stripe_event()
    oversized = body + b" " * 4 * 2**20
    assert gateway.post("stripe", body.strip(), stripe_headers(body)).status_code == 401
    assert gateway.post_stripe(body, source="strpie").status_code == 404
    assert gateway.post_stripe(oversized).status_code == 413
    assert gateway.json("events", "list") == []
    assert " why " in gateway.log.read_text()


def test_bad_signature_is_diagnosed_on_a_tenants_path_with_an_escape(dev, receiver):
    gateway = dev(config(receiver.url()) + '[sources.shops]\nvendor = "stripe"\ntenants = true\n')
    gateway.cli("tenants", "set", "shops", "acme", input="whsec_only_acme_knows_this\n")
    assert gateway.post_stripe(stripe_event()[1], source="shops/%61cme").status_code == 401
    assert "stripe" in next(line for line in gateway.log.read_text().splitlines() if " why " in line)


def test_second_gateway_on_one_data_folder_is_refused(dev, receiver):
    result = dev(config(receiver.url())).cli("dev", "--listen", "127.0.0.1:0", check=False)
    assert (result.returncode, "another gateway" in result.stderr) == (1, True)
