"""Aether models stored by 0.1.0 give the same fields, pair laws and forecasts. record_models.py makes the files."""

import gzip
import json

import numpy as np

from tests.releases.record_models import FOLDER, ask, numbers
from tests.releases.test_releases import restore
from tests.support.daemon import Daemon

TOLERANCE = 2e-4  # of the largest number: instruction sets round differently
# Two objects of the "dynamic" model meet in step 6, which magnifies rounding: by step 14, the answers of 0.1.0 itself
# differ by 4e-3 between AVX-512 and AVX2.
ENCOUNTER_STEP, TOLERANCE_AFTER_ENCOUNTER = 5, 2e-2


def test_stored_models_give_the_same_answers():
    with Daemon() as daemon:
        restore(daemon, FOLDER / "0.1.0.db.gz")
        for name, path, body, expected in json.loads(gzip.decompress((FOLDER / "0.1.0.json.gz").read_bytes())):
            reply = ask(daemon, path, body)
            for member, value in expected.items():
                limits = np.full(np.shape(value), TOLERANCE)
                if name == "dynamic" and path.endswith("/predict"):
                    limits[ENCOUNTER_STEP:] = TOLERANCE_AFTER_ENCOUNTER
                errors = np.abs(np.subtract(numbers(reply, member), value)) / np.abs(value).max()
                np.testing.assert_array_less(errors, limits, err_msg=f"{name}: {path}")
