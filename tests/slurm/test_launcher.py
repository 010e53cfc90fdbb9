"""Jobs on a real Slurm cluster, through --launcher."""

import httpx
import pytest

from fieldwork import Client
from tests.support.daemon import Daemon
from tests.support.waiting import eventually

LAUNCHER = ("--launcher", "srun -n1 -c {cores} --mem {megabytes}", "--launcher-slots", "3", "--cores", "2")
ENDLESS = {"preset": "spring-tutorial", "train": {"steps": 10**11}}
LONG = {"preset": "spring-tutorial", "train": {"steps": 300_000, "snapshot_every": 50_000}}
AETHER = {
    "kind": "aether",
    "data": {"simulate": {"system": "electrostatic", "scenes": 20}},
    "model": {"hidden": 16},
    "train": {"steps": 20, "batch": 64},
}


@pytest.fixture
def daemon(cluster):
    with Daemon(*LAUNCHER, "--checkpoint-seconds", "0.05") as running:
        yield running
    eventually(lambda: not cluster.queue())


@pytest.fixture
def client(daemon):
    with Client(daemon.url, daemon.token) as connected:
        yield connected


def record(job):
    return job.download("checkpoints/latest"), job.download("metrics", max_points=0)


def local_record(spec):
    with Daemon() as daemon, Client(daemon.url, daemon.token) as client:
        return record(client.submit(spec).wait())


def await_running(job):
    eventually(lambda: job.refresh().state == "running")
    return job


def test_a_sweep_completes_with_a_slurm_job_for_each(cluster, client):
    before = len(cluster.jobs("all"))
    sweep = client.sweep({"preset": "pendulum"}, {"seed": range(5)}).wait(timeout=40)
    assert [job.result["verdict"] for job in sweep.jobs()] == ["ok"] * 5
    assert len(cluster.jobs("all")) == before + 5


def test_an_upload_of_several_megabytes_reaches_the_node(client):
    table = b"t,x\n" + b"".join(b"%.9f,%.15f\n" % (row / 1e5, 0.5 ** (row / 1e5)) for row in range(200_000))
    job = client.submit({"kind": "pinn", "equations": ["x' = -k*x"], "unknowns": ["k"]}, data=table).wait(timeout=40)
    assert job.result["unknowns"]["k"]["value"] == pytest.approx(0.693147, abs=1e-5)


def test_a_cancelled_job_leaves_the_queue_whether_running_or_pending(cluster, client):
    running = [await_running(client.submit(ENDLESS)) for _ in range(2)]
    pending = client.submit(ENDLESS)
    eventually(lambda: cluster.jobs("pending"))
    assert pending.refresh().state == "queued"

    assert pending.cancel().state == "cancelled"
    eventually(lambda: not cluster.jobs("pending"))
    assert len(cluster.jobs("running")) == 2
    for job in running:
        assert job.cancel().state == "cancelled"
    eventually(lambda: not cluster.queue())


def test_a_job_killed_by_scancel_resumes_from_its_checkpoint(cluster, client):
    job = client.submit(LONG)
    eventually(lambda: b'"step"' in job.download("checkpoints"), pause=0.01)
    cluster.run("scontrol", "update", "PartitionName=lab", "State=DOWN")  # keeps the next worker waiting
    (first,) = cluster.jobs("running")
    cluster.run("scancel", first)
    eventually(lambda: cluster.jobs("pending"))
    reached = job.refresh().info["progress"]["step"]
    assert 0 < reached < LONG["train"]["steps"]
    cluster.run("scontrol", "update", "PartitionName=lab", "State=UP")
    steps = []
    eventually(lambda: steps.append(job.refresh().info["progress"]["step"]) or job.state == "succeeded", pause=0.02)
    assert min(steps) > 0  # it did not start over
    assert record(job) == local_record(LONG)


def test_an_aether_job_gives_the_same_bytes_as_without_a_cluster(client):
    assert record(client.submit(AETHER).wait(timeout=40)) == local_record(AETHER)


def test_a_daemon_that_is_killed_leaves_nothing_running_on_the_cluster(cluster, daemon, client):
    await_running(client.submit(ENDLESS))
    daemon.kill()
    eventually(lambda: not cluster.queue())


def test_a_job_that_slurm_refuses_fails_and_the_log_says_why(cluster):
    with Daemon("--launcher", "srun --partition absent") as daemon, Client(daemon.url, daemon.token) as client:
        job = client.submit({"preset": "spring"})
        assert "before the job began" in eventually(lambda: job.refresh().error)
        assert "invalid partition" in daemon.log()


def test_a_second_task_on_the_node_does_no_work(cluster):
    with Daemon("--launcher", "srun -n2") as daemon, Client(daemon.url, daemon.token) as client:
        assert record(client.submit(LONG).wait(timeout=40)) == local_record(LONG)
        assert "spare worker" in daemon.log()


def test_a_job_with_heavy_output_frees_its_allocation_when_it_pauses(cluster, daemon, client):
    client.submit({"preset": "spring"}).wait(timeout=40)
    httpx.patch(
        f"{daemon.url}/users/admin",
        json={"max_storage_bytes": 3_000_000},
        headers={"Authorization": f"Bearer {daemon.token}"},
        trust_env=False,
    ).raise_for_status()
    train = {"steps": 10**7, "log_every": 1, "snapshot_every": 1, "hidden": [256, 256, 256]}
    job = client.submit({"preset": "spring-tutorial", "train": train})
    eventually(lambda: job.refresh().state == "paused")
    eventually(lambda: not cluster.queue())
