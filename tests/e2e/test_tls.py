"""A private CA and a client certificate, with real handshakes on loopback."""

import contextlib
import json

import pytest

from harness import config, stripe_event, tls


@pytest.fixture(scope="module")
def certs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certs")
    for name, issuer in [("ca", None), ("server", "ca"), ("client", "ca"), ("self-signed", None)]:
        tls.certificate(folder, name, issuer)
    return folder


def identity(certs):
    return f'client_cert = "{certs}/client.pem"\nclient_key = "secret:key"\n'


def test_only_the_destination_with_the_ca_and_the_client_certificate_gets_through(dev, certs):
    with contextlib.closing(tls.receiver(certs, "server", clients_from="ca")) as server:
        ca = f'ca = "{certs}/ca.pem"\n'
        text = config(server.url("/both"), ca + identity(certs))
        for name, keys in {"untrusting": identity(certs), "anonymous": ca}.items():
            text += f'[destinations.{name}]\nurl = "{server.url("/" + name)}"\nsign = "none"\nretry = []\n{keys}'
        gateway = dev(text, secrets={"key": (certs / "client.key").read_text()})
        event_id, body = stripe_event()
        gateway.accept(body)

        gateway.wait_for("delivered", event_id)
        assert "UnknownIssuer" in json.dumps(gateway.wait_for("dead", event_id, destination="untrusting"))
        gateway.wait_for("dead", event_id, destination="anonymous")
        assert [request.path for request in server.requests()] == ["/both"]


def test_check_refuses_a_key_that_is_not_the_certificates(cli, tmp_path, certs):
    (tmp_path / "hookhaven.toml").write_text(config("https://app.example.com", identity(certs)))
    cli("secret", "set", "key", input=(certs / "client.key").read_text().replace("\n", "\r\n"))
    cli("check")
    cli("secret", "set", "key", input=(certs / "server.key").read_text())
    assert "`client_key` cannot be used" in cli("check", check=False).stderr


def test_listen_and_probe_reach_a_self_signed_handler_and_send_what_the_destination_would(dev, certs):
    (certs / "script.js").write_text("export default (event) => ({ body: { id: event.id } })")
    more = f'transform = "{certs}/script.js"\nheaders = {{ x-team = {{ value = "billing" }} }}'
    with contextlib.closing(tls.receiver(certs, "self-signed")) as server:
        gateway = dev(config(server.url("/untrusted"), more))
        event_id, body = stripe_event()
        gateway.accept(body)
        with gateway.running("listen", server.url("/listen"), "--destination", "app", "--since", "1h"):
            [request] = server.wait(path="/listen")
        assert (json.loads(request.body), request.headers["x-team"]) == ({"id": event_id}, "billing")

        probed = gateway.cli("probe", server.url("/probe"), "--destination", "app", "--json", check=False)
        assert json.loads(probed.stdout)["checks"][0]["status"] == 200
        assert server.requests(path="/untrusted") == []
