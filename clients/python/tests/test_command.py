import json
import os
import shutil
import subprocess
import sys

import pytest

from fieldwork.cli import main
from tests.support.daemon import ROOT


@pytest.fixture(autouse=True)
def in_scratch_folder(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_submit_with_data_prints_the_constants(tmp_path, capsys, encoding):
    spec = {"kind": "pinn", "equations": ["x' = -k*x"], "unknowns": ["k"], "data": {"columns": {"t": 1, "x": 2}}}
    (tmp_path / "job.json").write_text(json.dumps(spec), encoding)
    (tmp_path / "decay.csv").write_text("".join(f"{t},{2 ** (-t / 4)}\n" for t in range(20)))
    assert main(["submit", "job.json", "--data", "decay.csv", "--watch"]) == 0
    assert "k = 0.17328" in capsys.readouterr().out


def test_a_doubtful_verdict_has_its_own_exit_status():
    assert main(["submit", "spring-no-physics", "--watch"]) == 3


def test_list_show_download_and_cancel(client, tmp_path, capsys):
    job = client.submit({"preset": "spring", "name": "clear\x1b[2J"}).wait()
    assert main(["jobs", "--limit", "1"]) == 0
    assert "clear?[2J" in capsys.readouterr().out
    assert main(["show", str(job.id), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["result"]["verdict"] == "ok"
    assert main(["download", str(job.id)]) == 0
    assert (tmp_path / f"job-{job.id}-predictions.csv").read_text().startswith("t,x")
    assert main(["download", str(job.id)]) == 1
    endless = client.submit({"preset": "spring-tutorial", "train": {"steps": 10**9}})
    assert main(["cancel", str(endless.id)]) == 0
    assert endless.wait().state == "cancelled"


def test_errors_are_one_line(capsys):
    assert main(["submit", "sprng"]) == 1
    assert 'did you mean "spring"' in capsys.readouterr().err


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs(tmp_path, source):
    project = tmp_path / "repository/clients/python"
    shutil.copytree(ROOT / "clients/python", project)
    pip, offline = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-index", "--no-build-isolation"]
    if source == "wheel":
        run(*pip, "wheel", *offline, project)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Package"]):
            run(*git, *step)
        requirement = f"git+file://{tmp_path}/repository#subdirectory=clients/python"
    run(*pip, "install", *offline, "--target", "site", requirement)
    assert (tmp_path / "site/fieldwork/py.typed").exists()
    assert "ok: " in run("site/bin/fieldwork", "submit", "spring", "--watch", env={**os.environ, "PYTHONPATH": "site"})
