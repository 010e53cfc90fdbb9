"""A thin HTTP client for benchmarks, which adds next to nothing to a timing. Uses the standard library alone."""

import http.client
import json
import time


class Client:
    """One connection to a Daemon, as its admin unless given another token."""

    def __init__(self, daemon, token=None):
        self.daemon = daemon
        self.connection = http.client.HTTPConnection(daemon.address)
        self.headers = {"Authorization": f"Bearer {token or daemon.token}"}

    def send(self, method, path, body=None, headers=None):
        """The reply's bytes. Sets `status`, and `seconds`: the time from the request to the reply's last byte."""
        payload = json.dumps(body).encode() if isinstance(body, dict) else body
        start = time.perf_counter()
        self.connection.request(method, path, payload, {**self.headers, **(headers or {})})
        reply = self.connection.getresponse()
        content = reply.read()
        self.seconds = time.perf_counter() - start
        self.status = reply.status
        return content

    def fetch(self, method, path, body=None):
        """The same, for a request that must succeed."""
        content = self.send(method, path, body)
        assert self.status < 300, (method, path, content)
        return content

    def call(self, method, path, body=None):
        """The JSON of a successful reply."""
        return json.loads(self.fetch(method, path, body) or "null")

    def median_milliseconds(self, method, path, body=None, repeats=9):
        times = []
        for _ in range(repeats):
            self.fetch(method, path, body)
            times.append(self.seconds)
        return 1e3 * sorted(times)[repeats // 2]

    def add_user(self, name):
        return Client(self.daemon, self.call("POST", "/users", {"name": name})["token"])

    def upload(self, content):
        return self.call("POST", "/datasets", content)["id"]

    def run(self, spec):
        job = self.call("POST", "/jobs?wait=300", spec)
        assert job["state"] == "succeeded", (job["state"], job.get("error"))
        return job
