"""Jobs that had not begun under 0.1.0 keep their inputs.

In the database, job 2 started from job 1, which is deleted. Paused job 4 is the same again, and paused job 5 fits
x' + k*x = 0 to dataset 1.
"""

from pathlib import Path

import pytest

from tests.releases.test_releases import restore
from tests.support.client import Client
from tests.support.daemon import Daemon


def test_paused_jobs_keep_their_starting_model_and_their_dataset():
    with Daemon() as daemon:
        restore(daemon, Path(__file__).with_name("0.1.0-waiting.db.gz"))
        client = Client(daemon)
        client.send("DELETE", "/datasets/1")
        assert client.status == 409
        for job in (4, 5):
            assert client.call("POST", f"/jobs/{job}/resume")["given_spec"] is None
        before, again, fit = (client.call("GET", f"/jobs/{job}?wait=60")["result"] for job in (2, 4, 5))
        assert again["data_rms"] == pytest.approx(before["data_rms"], rel=1e-4)
        assert fit["unknowns"]["k"]["value"] == pytest.approx(1, abs=1e-4)
        for path in ("/jobs/2", "/jobs/4", "/jobs/5", "/datasets/1"):
            client.call("DELETE", path)
        assert client.call("GET", "/me")["storage_bytes"] == 0
