"""What the PINN benchmarks share. It uses the standard library alone, so that it runs in the peers' Python too."""

import http.client
import importlib.util
import json
import os
import sys
import time

from tests.support import report


class Client:
    def __init__(self, daemon):
        self.connection = http.client.HTTPConnection(daemon.address)
        self.headers = {"Authorization": f"Bearer {daemon.token}"}

    def call(self, method, path, body=None):
        """The reply's JSON. `seconds` becomes the time from the request to the reply's last byte."""
        payload = json.dumps(body).encode() if isinstance(body, dict) else body
        start = time.perf_counter()
        self.connection.request(method, path, payload, self.headers)
        reply = self.connection.getresponse()
        text = reply.read()
        self.seconds = time.perf_counter() - start
        assert reply.status < 300, text
        return json.loads(text)

    def upload(self, content):
        return self.call("POST", "/datasets", content)["id"]

    def run(self, spec):
        job = self.call("POST", "/jobs?wait=300", spec)
        assert job["state"] == "succeeded", (job["state"], job.get("error"))
        return job


def switch_to_scipy():
    """Whether SciPy can be imported, after starting again in $PEERS_PYTHON if that is what it takes."""
    if importlib.util.find_spec("scipy"):
        return True
    peers = os.environ.pop("PEERS_PYTHON", None)
    if peers:
        os.execv(peers, [peers, *sys.argv])
    report.skipped("comparisons with SciPy", "set PEERS_PYTHON to a Python that has it")
    return False
