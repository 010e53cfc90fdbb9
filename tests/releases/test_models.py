"""Aether models stored by 0.1.0 give the same fields, pair laws and forecasts. record_models.py makes the files."""

import gzip
import json

import numpy as np

from tests.releases.record_models import FOLDER, ask, numbers
from tests.releases.test_releases import restore
from tests.support.daemon import Daemon

TOLERANCE = 2e-4  # of the largest number: instruction sets round differently


def test_stored_models_give_the_same_answers():
    with Daemon() as daemon:
        restore(daemon, FOLDER / "0.1.0.db.gz")
        for name, path, body, expected in json.loads(gzip.decompress((FOLDER / "0.1.0.json.gz").read_bytes())):
            reply = ask(daemon, path, body)
            for member, value in expected.items():
                limit = TOLERANCE * np.abs(value).max()
                np.testing.assert_allclose(numbers(reply, member), value, atol=limit, err_msg=f"{name}: {path}")
