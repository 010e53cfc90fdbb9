"""Running a benchmark in the peers' Python."""

import importlib.util
import os
import sys

from tests.support import report


def switch_to_scipy():
    """Whether SciPy can be imported, after starting again in $PEERS_PYTHON if that is what it takes."""
    if importlib.util.find_spec("scipy"):
        return True
    peers = os.environ.pop("PEERS_PYTHON", None)
    if peers:
        os.execv(peers, [peers, *sys.argv])
    report.skipped("comparisons with SciPy", "set PEERS_PYTHON to a Python that has it")
    return False
