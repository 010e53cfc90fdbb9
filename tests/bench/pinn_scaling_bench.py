"""Each PINN feature on a small input and on one ten times as large: the fit, its predictions, its CSV and its plot.

pinn_scaling_bench.py [NAME...]    some of the features
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.peers import switch_to_scipy

QUERIES = {"predictions": "predictions", "CSV": "predictions?format=csv", "plot": "plot.svg"}


def with_dataset(client, spec):
    """Long lists would pass the limit on a request's size."""
    if "data" not in spec:
        return spec
    rows = [spec["data"], *zip(*spec["data"].values(), strict=True)]
    table = "".join(",".join(map(str, row)) + "\n" for row in rows)
    return spec | {"data": {"dataset": client.upload(table.encode())}}


def measure(client, spec):
    job = client.run(with_dataset(client, spec))
    seconds = client.seconds
    queries = {
        name: client.median_milliseconds("GET", f"/jobs/{job['id']}/{path}", repeats=3)
        for name, path in QUERIES.items()
    }
    return job["result"]["verdict"], seconds, queries


def main(names):
    if not switch_to_scipy():
        return 0
    from numpy.random import default_rng

    from tests.bench.pinn_scaling_cases import FEATURES

    with Daemon("--cores", "1") as daemon:
        client = Client(daemon)
        for name, case in FEATURES.items():
            if names and name not in names:
                continue
            small, large = (measure(client, case(default_rng(0), size)) for size in (1, 10))
            report.figure(f"{name} ({small[0]})", small[1], "s")
            report.figure(f"  ten times as large ({large[0]})", large[1], "s")
            report.at_most("  the ratio", large[1] / small[1], "x", aim=12)
            for query, milliseconds in large[2].items():
                report.figure(f"  its {query}", milliseconds, "ms")
    return report.status()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
