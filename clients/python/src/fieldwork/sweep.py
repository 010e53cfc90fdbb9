"""A grid of jobs."""

from typing import Any

from .job import ENDED_STATES, Job
from .resource import Resource
from .waiting import Progress, wait_until_ended


class Sweep(Resource):
    """One job for each combination of a grid's values."""

    collection = "/sweeps"

    def jobs(self) -> list[Job]:
        """In the grid's order."""
        newest_first = self._transport.items(Job.collection, None, sweep=self.id)
        return [Job(self._transport, info) for info in newest_first][::-1]

    def table(self) -> list[dict[str, Any]]:
        """A row for each setting, with the mean and spread of its results over seeds."""
        return list(self.refresh().info["rows"])

    def wait(self, timeout: float | None = None, progress: bool | None = None) -> "Sweep":
        """Waits until every job has ended. Failed jobs raise nothing here: the table counts them."""
        wait_until_ended(self._poll, f"sweep {self.id}", "job", timeout, progress)
        return self

    def _poll(self, seconds: float) -> Progress:
        self._hold(seconds)
        counts = self.info["states"]
        ended, total = sum(counts.get(state, 0) for state in ENDED_STATES), sum(counts.values())
        return Progress(ended == total, ended, total, "")

    def cancel(self) -> "Sweep":
        return self._act("cancel")
