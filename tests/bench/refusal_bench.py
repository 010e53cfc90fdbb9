"""Input past each stated limit must be refused quickly, and in little memory."""

import io
import sys
import zipfile

import numpy as np

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.service import SPRING, megabytes

MAX_UPLOAD_BYTES = 1 << 30


def make_swelling_npz():
    """A few megabytes that unpack to more than an upload may."""
    archive, piece = io.BytesIO(), bytes(1 << 24)
    pieces = MAX_UPLOAD_BYTES // len(piece) + 1
    header = {"descr": "<f8", "fortran_order": False, "shape": (pieces * len(piece) // 8,)}
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as npz, npz.open("x.npy", "w") as array:
        np.lib.format.write_array_header_1_0(array, header)
        for _ in range(pieces):
            array.write(piece)
    return archive.getvalue()


def pinn(equation):
    return {"kind": "pinn", "equations": [equation], "conditions": ["x(0) = 1"], "domain": [0, 1]}


def list_requests(admin):
    """The name, sender, path, body and extra headers of each."""
    capped = admin.add_user("capped")
    admin.call("PATCH", "/users/capped", {"max_queued": 5, "max_storage_bytes": 10**6})
    predict = f"/jobs/{admin.run(SPRING)['id']}/predict"
    hundred = list(range(1, 101))
    grid = {"seed": hundred, "train.steps": hundred, "constants.k": hundred, "constants.mu": hundred}
    crowd = {"kind": "aether", "data": {"simulate": {"system": "electrostatic", "scenes": 10**6, "objects": 1000}}}
    return [
        ("5 MiB of JSON", admin, "/jobs", b" " * (5 << 20), {}),
        ("JSON nested a million deep", admin, "/jobs", b"[" * 10**6, {}),
        ("4 MiB of empty objects", admin, "/jobs", b"[" + b"{}," * ((4 << 20) // 3 - 2) + b"{}]", {}),
        ("an upload announced as 2 GiB", admin, "/datasets", None, {"Content-Length": str(2 * MAX_UPLOAD_BYTES)}),
        ("an upload without a valid token", Client(admin.daemon, "wrong"), "/datasets", bytes(10**7), {}),
        ("an upload past the storage quota", capped, "/datasets", bytes(10**7), {}),
        ("an archive that unpacks past 1 GiB", admin, "/datasets", make_swelling_npz(), {}),
        ("a table of five million columns", admin, "/datasets", (b"1," * 5 * 10**6 + b"1\n") * 2, {}),
        ("a sweep of a hundred million jobs", admin, "/sweeps", {"base": SPRING, "grid": grid}, {}),
        ("a sweep past the queue's quota", capped, "/sweeps", {"base": SPRING, "grid": {"seed": hundred}}, {}),
        ("a query of 100,001 points", admin, predict, {"t": [0.5] * 100_001}, {}),
        ("an equation of a million characters", admin, "/jobs", pinn("x' = x" + " + x" * 250_000), {}),
        ("an equation nested 500 deep", admin, "/jobs", pinn("x' = " + "(" * 500 + "x" + ")" * 500), {}),
        ("a job too large for the memory", admin, "/jobs", crowd, {}),
    ]


def main():
    with Daemon() as daemon:
        for name, client, path, body, headers in list_requests(Client(daemon)):
            reply = client.send("POST", path, body, headers)
            assert 400 <= client.status < 500, (name, reply[:500])
            report.at_most(f"{name}: {client.status}", 1e3 * client.seconds, "ms", must=1000)
        report.at_most("peak memory, daemon and workers", megabytes(daemon, "VmHWM"), "MB", must=500)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
