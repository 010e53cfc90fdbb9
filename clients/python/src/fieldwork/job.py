"""A job, and everything it stored."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, read_tensors, to_arrays
from .errors import APIError, FieldworkError, JobFailed
from .resource import Resource
from .waiting import Progress, wait_until_ended

ENDED_STATES = ("succeeded", "failed", "cancelled")


def _without_underscores(options: dict[str, Any]) -> dict[str, Any]:
    return {name.rstrip("_"): value for name, value in options.items()}


def _merged(target: Any, patch: Any) -> Any:
    """JSON merge patch, RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    old = target if isinstance(target, dict) else {}
    changed = {key: _merged(old.get(key), value) for key, value in patch.items() if value is not None}
    return {key: value for key, value in (old | changed).items() if key in changed or key not in patch}


class Job(Resource):
    """Its properties are as last fetched; ``wait`` and ``refresh`` bring them up to date."""

    collection = "/jobs"

    @property
    def state(self) -> str:
        return str(self.info["state"])

    @property
    def spec(self) -> dict[str, Any]:
        """With every default filled in, and valid to submit again."""
        if self.info["spec"] is None:  # lists leave long ones out
            self.refresh()
        return dict(self.info["spec"])

    @property
    def result(self) -> Any:
        """A dict once the job has succeeded, else None. Its ``verdict`` says whether to believe it."""
        return self.info["result"]

    @property
    def error(self) -> str | None:
        """Why the job failed, or was paused by the server."""
        error = self.info["error"]
        return str(error["detail"]) if error else None

    def wait(self, timeout: float | None = None, progress: bool | None = None) -> "Job":
        """Waits for the end, through restarts of the server. Raises JobFailed, or TimeoutError.

        A progress bar shows on a terminal or in a notebook, unless ``progress`` says otherwise.
        """
        if self.state not in ENDED_STATES:
            wait_until_ended(self._poll, f"job {self.id}", "step", timeout, progress)
        if self.state == "failed":
            raise JobFailed(f"job {self.id} failed: {self.error}")
        return self

    def _poll(self, seconds: float) -> Progress:
        self._hold(seconds)
        progress = self.info["progress"]
        note = self.result["verdict"] if self.result else self.state
        return Progress(self.state in ENDED_STATES, progress["step"], progress["steps"], note)

    def cancel(self) -> "Job":
        return self._act("cancel")

    def pause(self) -> "Job":
        return self._act("pause")

    def resume(self) -> "Job":
        return self._act("resume")

    def metrics(self, names: Sequence[str] | None = None, max_points: int = 0) -> dict[str, dict[str, Array]]:
        """``{"loss": {"step": array, "value": array}, ...}``: every point, unless ``max_points`` thins them."""
        return dict(self._arrays("metrics", names=names, max_points=max_points)["series"])

    def predictions(self, step: int | None = None, **options: Any) -> dict[str, Any]:
        """The stored predictions, or those of the snapshot at ``step``. A PINN's take ``run`` and ``series``."""
        return self._arrays("predictions", step=step, **options)

    def snapshots(self) -> list[int]:
        """The steps at which snapshots were taken."""
        return sorted(item["step"] for item in self._transport.get(f"{self._path}/snapshots").json()["items"])

    def predict(self, **inputs: Any) -> dict[str, Any]:
        """Evaluates the best model: ``predict(t=...)`` for a PINN, ``predict(positions=..., steps=...)`` for Aether."""
        return self._ask("predict", inputs)

    def function(self, name: str | None = None, at: ArrayLike | None = None, **options: Any) -> dict[str, Any]:
        """A PINN's learned function, with its errors: at the points ``at``, or on a grid over the range visited."""
        if at is None:
            return self._arrays("function", name=name, **options)
        return self._ask("function", {"name": name, "at": at, **options})

    def suggested(self, index: int = 0) -> dict[str, Any]:
        """The spec with one of the result's ``suggestions`` taken, ready to submit."""
        suggestions = (self.result or {}).get("suggestions", [])
        if not -len(suggestions) <= index < len(suggestions):
            raise FieldworkError(f"job {self.id} has {len(suggestions)} suggestions")
        return dict(_merged(self.spec, suggestions[index]["patch"]))

    def field(self, positions: ArrayLike | None = None, **options: Any) -> dict[str, Any]:
        """An Aether job's field and its ``stderr`` at ``positions``, or on a grid over the data with the ``potential``.

        Write ``class`` as ``class_``. In 1-D, points may be plain numbers.
        """
        options = _without_underscores(options)
        if positions is None:
            return self._arrays("field", **options)
        points: dict[str, Any] = {"positions": positions, **options}
        for name in ("positions", "velocities"):
            if name in points and np.ndim(points[name]) == 1:
                points[name] = np.reshape(points[name], (-1, 1))
        return self._ask("field", points)

    def interaction(self, step: int | None = None) -> dict[str, Any]:
        """An Aether job's pair law against distance."""
        return self._arrays("interaction", step=step)

    def objects(self, scene: Any = None) -> list[dict[str, Any]]:
        """The ``scene``, ``object``, ``response`` and ``strength`` of each object of an Aether job, or of one scene."""
        return list(self._transport.items(f"{self._path}/objects", None, scene=scene))

    def checkpoint(self, which: int | str = "best") -> dict[str, Array]:
        """The weights by name: ``"best"``, ``"latest"``, or a step."""
        return read_tensors(self.download(f"checkpoints/{which}"))

    def plot(self, step: int | None = None, **options: Any) -> str:
        """The job's main picture as SVG, or the one that the options choose, such as ``map="potential"``."""
        return self.download("plot.svg", step=step, **_without_underscores(options)).decode()

    def download(self, part: str, **parameters: Any) -> bytes:
        """Any part as the server sends it, such as ``download("predictions", format="csv")``."""
        return self._transport.get(f"{self._path}/{part}", **self._with_run_name(parameters)).content

    def _arrays(self, part: str, **parameters: Any) -> dict[str, Any]:
        return dict(to_arrays(self._transport.get(f"{self._path}/{part}", **self._with_run_name(parameters)).json()))

    def _with_run_name(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """A URL cannot tell run number 1 from a run named "1", so a number travels as its run's name."""
        run = parameters.get("run")
        if not isinstance(run, Integral) or int(run) not in range(len(self.spec.get("runs", []))):
            return parameters
        return parameters | {"run": self.spec["runs"][int(run)].get("name", run)}

    def _ask(self, query: str, body: dict[str, Any]) -> dict[str, Any]:
        return dict(to_arrays(self._transport.send("POST", f"{self._path}/{query}", body).json()))

    def _repr_svg_(self) -> str | None:
        """Jupyter shows the plot, or the usual text while there is no model to draw."""
        try:
            return self.plot()
        except APIError:
            return None
