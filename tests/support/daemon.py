"""The real daemon on a free loopback port, for tests and benchmarks in Python. Uses the standard library alone."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIELDWORKD = ROOT / os.environ.get("FIELDWORKD", "build/fieldworkd")


class Daemon:
    """Use as `with Daemon("--cores", "1") as daemon`; it has `url`, `token` (the admin's), `folder` and `process`."""

    def __init__(self, *options):
        self.options = options
        self.folder = Path(tempfile.mkdtemp(prefix="fieldwork-"))
        self.address = "127.0.0.1:0"
        self.process = None

    def start(self):
        """Starts it, on the same port and folder if it has run before."""
        command = [FIELDWORKD, "serve", "--data", self.folder / "data", "--listen", self.address, *self.options]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), self.log()
        self.url = line.split()[-1]
        self.address = self.url.split("//")[1]
        self.token = (self.folder / "data/admin.token").read_text().strip()

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=30)
        assert self.process.returncode == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")[-5000:]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        try:
            if self.process.returncode is None:
                self.stop()
        finally:
            shutil.rmtree(self.folder)
