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
