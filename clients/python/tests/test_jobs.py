import numpy as np
import pandas as pd
import pytest

from fieldwork import APIError, Client, FieldworkError, JobFailed

ENDLESS = {"preset": "spring-tutorial", "train": {"steps": 10**9}}
TIMES = np.linspace(0, 6, 200)
FIT = {"kind": "pinn", "equations": ["x'' + k*x = 0"], "unknowns": ["k"]}


def test_a_preset_gives_a_result_and_arrays(client):
    job = client.submit({"preset": "spring"}).wait()
    assert job.result["verdict"] == "ok"
    assert job.predict(t=np.array([0.0]))["x"] == pytest.approx([1.0], abs=1e-8)
    predictions = job.predictions()
    assert predictions["x"].dtype == float and predictions["x"].shape == predictions["t"].shape
    assert job.metrics(["loss"])["loss"]["step"][0] == 1
    assert "<svg" in job._repr_svg_()


def test_checkpoints_and_snapshots(client):
    job = client.submit({"preset": "spring-no-physics"}).wait()
    assert (32, 32) in [tensor.shape for tensor in job.checkpoint("latest").values()]
    first, *_, last = job.snapshots()
    assert not np.allclose(job.predictions(first)["x"], job.predictions(last)["x"])


def with_gap(values):
    return np.where(np.arange(len(values)) == 7, np.nan, values)


@pytest.mark.parametrize(
    "data",
    [
        {"t": TIMES, "x": with_gap(np.cos(3 * TIMES))},
        np.column_stack([TIMES, np.cos(3 * TIMES)]),
        pd.DataFrame(np.column_stack([TIMES, np.cos(3 * TIMES)])),
        pd.DataFrame({"x": with_gap(np.cos(3 * TIMES))}, index=pd.Index(TIMES, name="t")),
        pd.DataFrame({"t": pd.to_timedelta(TIMES, "s"), "x": np.cos(3 * TIMES)}).iloc[::2],
        pd.DataFrame({"x": np.cos(3 * TIMES)}, index=pd.Timestamp("2024-02-01") + pd.to_timedelta(TIMES, "s")),
    ],
    ids=["columns", "rows", "unnamed-frame", "indexed-frame", "durations", "dates"],
)
def test_every_form_of_data_gives_the_same_constant(client, data):
    job = client.submit({**FIT, "data": {"columns": {"t": 1, "x": 2}}}, data).wait()
    assert job.result["unknowns"]["k"]["value"] == pytest.approx(9, rel=1e-6)


def test_a_path_is_uploaded_as_it_is(client, tmp_path):
    path = tmp_path / "Messung ä&b.csv"
    path.write_bytes("t;Weg / µm\n0;1,5\n1;2,5\n".encode("cp1252"))
    dataset = client.upload(path, encoding="cp1252")
    assert (dataset.info["name"], dataset.columns) == (path.name, ["t", "Weg / µm"])
    assert dataset.download() == path.read_bytes()


def test_tracks_as_arrays_give_a_field(client):
    random = np.random.default_rng(0)
    phase = random.uniform(0, 6, (30, 1, 3, 2)) + 0.2 * np.arange(8)[:, None, None]
    spec = {"kind": "aether", "model": {"hidden": 8}, "train": {"steps": 5}}
    job = client.submit(spec, {"positions": np.sin(phase), "dt": 0.2}).wait()
    assert job.field(np.zeros((4, 2)))["field"].shape == (4, 2)
    assert job.field(resolution=5)["field"].shape == (25, 2)
    assert job.predict(positions=np.sin(phase[0]), steps=2, samples=4)["samples"].shape == (4, 2, 3, 2)
    assert job.field(resolution=5, view=(-0.5, 0.5, -0.5, 0.5))["potential"].shape == (25,)
    assert len(job.objects()) == 90 and [item["object"] for item in job.objects(scene=7)] == [0, 1, 2]
    assert "Standard error" in job.plot(map="error")


def test_refusals_carry_the_servers_message(client):
    with pytest.raises(APIError, match="learning_rate") as refusal:
        client.submit({"preset": "spring-tutorial", "train": {"lerning_rate": 1}})
    assert (refusal.value.status, refusal.value.pointer) == (422, "/train/lerning_rate")


def test_a_failed_job_raises(client):
    with pytest.raises(JobFailed, match="finite"):
        client.submit({"preset": "spring-tutorial", "equations": ["x'' = exp(1000 + x)"]}).wait()


def test_no_token_is_explained(monkeypatch):
    monkeypatch.delenv("FIELDWORK_TOKEN", raising=False)
    with pytest.raises(FieldworkError, match="FIELDWORK_TOKEN"):
        Client()


def test_timeout_progress_bar_and_cancel(client, capsys):
    job = client.submit({**ENDLESS, "tags": ["endless"]})
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.6, progress=True)
    assert f"job {job.id}" in capsys.readouterr().err
    assert job.cancel().wait().state == "cancelled"
    assert [found.id for found in client.jobs(tag="endless")] == [job.id]
    job.delete()
    assert client.jobs(tag="endless") == []


def test_a_sweep_has_a_row_for_each_setting(client):
    sweep = client.sweep({"preset": "spring"}, {"name": ["a", "b"], "seed": range(110)}).wait()
    assert len(sweep.table()) == 2
    jobs = sweep.jobs()
    assert len({job.id for job in jobs}) == 220
    assert {job.state for job in jobs} == {"succeeded"}


def test_runs_are_picked_by_number_even_when_their_names_are_numbers(client):
    table = {"trial": [1] * 3 + [2] * 3, "t": [0, 1, 2] * 2, "x": [8.0, 4, 2, 80, 40, 20]}
    spec = {"kind": "pinn", "equations": ["x' = -k*x"], "unknowns": ["k"], "data": {"columns": {"run": "trial"}}}
    job = client.submit(spec, data=table).wait()
    assert job.predictions(run=1, series=["x"])["x"][0] == pytest.approx(80)
    assert job.predictions(run="1")["x"][0] == pytest.approx(8)
    assert job.predict(t=[0], run=1)["x"] == pytest.approx([80])


def test_a_learned_function_and_a_suggestion(client):
    job = client.submit({"preset": "friction-curve"}).wait()
    assert job.function("f", at=np.array([1.0]))["value"] == pytest.approx([0.2 + np.tanh(2)], abs=0.05)
    assert job.function(points=7)["stderr"].shape == (7,)
    with pytest.raises(FieldworkError, match="0 suggestions"):
        job.suggested()
    lacking = client.submit({"preset": "missing-term"}).wait()
    assert client.submit(lacking.suggested()).wait().result["verdict"] == "ok"
