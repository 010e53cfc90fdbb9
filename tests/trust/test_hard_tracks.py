"""Tracks that lie outside Aether's model are never `ok`, and those at its edge have errors that hold."""

import numpy as np
import pytest

from tests.bench.aether_runs import NO_TARGET, run_job
from tests.cases.hard_tracks import CASES
from tests.support.client import Client
from tests.support.daemon import Daemon


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as running:
        yield running


def fit(daemon, name):
    case = CASES[name](np.random.default_rng(0))
    run = run_job(Client(daemon), case.job(), case.csv(), NO_TARGET)
    run.compare_forces(case)
    return run


@pytest.mark.parametrize(("name", "cause"), [("switched", "depends on time"), ("dust-shake_camera", "jitter as one")])
def test_what_the_model_lacks_is_named(daemon, name, cause):
    result = fit(daemon, name).result
    assert result["verdict"] == "poor_fit"
    assert cause in result["summary"]


@pytest.mark.parametrize(
    ("name", "dynamics", "percent"), [("turbulence", "overdamped", 4), ("orbits", "inertial", 0.2)]
)
def test_a_flow_is_told_from_orbits_that_resemble_one(daemon, name, dynamics, percent):
    run = fit(daemon, name)
    assert (run.result["verdict"], run.result["dynamics"]) == ("ok", dynamics)
    assert run.figures["field error"].value < percent


def test_the_error_at_a_wall_is_stated(daemon):
    assert fit(daemon, "billiard").figures["field error over the stated"].value < 2.5


@pytest.mark.parametrize(("name", "percent"), [("discs", 4), ("gas", 0.6)])
def test_rare_collisions_give_their_law_with_its_error(daemon, name, percent):
    run = fit(daemon, name)
    assert run.result["verdict"] == "ok"
    assert run.figures["interaction error"].value < percent
    assert run.figures["interaction within two errors"].value > 80
