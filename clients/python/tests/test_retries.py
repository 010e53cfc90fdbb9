import http.server
import threading

import httpx
import pytest

from fieldwork import Client, ServerUnreachable
from tests.support.daemon import Daemon


def test_a_wait_survives_a_restart():
    with Daemon() as daemon, Client(daemon.url, daemon.token) as client:
        job = client.submit({"preset": "spring-tutorial", "train": {"steps": 200000}}).pause()

        def restart_and_resume():
            daemon.kill()
            daemon.start()
            with Client(daemon.url, daemon.token) as other:
                other.job(job.id).resume()

        restart = threading.Timer(0.2, restart_and_resume)
        restart.start()
        assert job.wait(timeout=120).result["steps"] == 200000
        restart.join()


@pytest.mark.parametrize("tag", ["job", "sweep"])
def test_a_lost_reply_does_not_submit_twice(client, monkeypatch, tag):
    send, lost = httpx.Client.send, []

    def lose_the_first_reply(self, request):
        reply = send(self, request)
        if not lost:
            lost.append(reply.status_code)
            raise httpx.ReadError("connection reset")
        return reply

    monkeypatch.setattr(httpx.Client, "send", lose_the_first_reply)
    spec = {"preset": "spring", "tags": [tag]}
    client.submit(spec) if tag == "job" else client.sweep(spec, {"seed": [1]})
    assert lost == [201]
    assert len(client.jobs(tag=tag)) == 1


def test_a_server_that_stays_away_is_named():
    with Daemon() as daemon, Client(daemon.url, daemon.token, patience=0.1) as client:
        daemon.stop()
        with pytest.raises(ServerUnreachable, match=daemon.address):
            client.me()


@pytest.fixture
def proxy():
    """Answers everything with a 503, and keeps the paths."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_error(503)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_requests_pass_by_a_proxy(daemon, proxy, monkeypatch, host):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.url)
    with Client(daemon.url.replace("127.0.0.1", host), daemon.token, patience=0.1) as client:
        assert client.me()["name"] == "admin"
    assert not proxy.paths


def test_a_proxys_503_is_not_the_servers_answer(proxy, monkeypatch):
    monkeypatch.setattr("fieldwork.transport._FIRST_CONTACT_PATIENCE", 0.1)
    with Client(proxy.url, "token") as client, pytest.raises(ServerUnreachable, match="a proxy answered 503"):
        client.me()
