"""What each release stored still opens, answers as it did, and trains on. record.py makes the files."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import httpx
import numpy as np
import pytest

from fieldwork import Client
from tests.support.daemon import FIELDWORKD, ROOT, Daemon


def restore(daemon, database):
    daemon.stop()
    data = daemon.folder / "data"
    shutil.rmtree(data)
    data.mkdir(0o700)
    (data / "fieldwork.db").write_bytes(gzip.decompress(database.read_bytes()))
    subprocess.run([FIELDWORKD, "token", "admin", "--data", data], check=True, capture_output=True)
    daemon.start()


@pytest.mark.parametrize("record", sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def test_a_release_opens(record):
    expected = json.loads(record.read_text())
    with Daemon() as daemon:
        restore(daemon, record.with_suffix(".db.gz"))
        for path, body, member, value in expected["answers"]:
            reply = httpx.post(daemon.url + path, json=body, headers={"Authorization": f"Bearer {daemon.token}"})
            np.testing.assert_allclose(reply.json()[member], value, rtol=1e-4, atol=1e-4)
        with Client(daemon.url, daemon.token) as client:
            assert client.dataset(1).download() == (ROOT / "clients/examples/spring-lab.csv").read_bytes()
            for job in client.jobs(state="succeeded"):
                assert max(series["step"][-1] for series in job.metrics().values()) == job.result["steps"]
                assert job.predictions() and job.checkpoint() and "<svg" in job.plot()
                assert client.submit(job.spec).wait().state == "succeeded"
            assert client.job(expected["paused"]).resume().wait().result["relative_l2"] < 0.05
