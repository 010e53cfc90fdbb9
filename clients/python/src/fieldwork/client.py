"""The way in."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .dataset import Dataset, open_as_file
from .errors import FieldworkError
from .job import Job
from .resource import Self
from .sweep import Sweep
from .transport import Transport

DEFAULT_URL = "http://127.0.0.1:8080"


class Client:
    """One user at one server, by default those in ``FIELDWORK_URL`` and ``FIELDWORK_TOKEN``.

    ``patience`` is how many seconds a request is retried for while the server is away. ``ca_file`` is the
    certificate to trust when the server's is self-signed.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = 600, ca_file: str | None = None
    ) -> None:
        url = url or os.environ.get("FIELDWORK_URL") or DEFAULT_URL
        token = (token or os.environ.get("FIELDWORK_TOKEN", "")).strip()
        if not token:
            raise FieldworkError(
                "no token: set FIELDWORK_TOKEN (the first is in admin.token, in the server's data folder)"
            )
        if not (token.isascii() and token.isprintable()):
            raise FieldworkError("the token holds characters that no token has; copy it again")
        self._transport = Transport(url if "://" in url else f"http://{url}", token, patience, ca_file)

    def upload(
        self,
        data: Any,
        name: str | None = None,
        encoding: str | None = None,
        *,
        sheet: str | int | None = None,
        member: str | None = None,
    ) -> Dataset:
        """Stores a path, bytes, a DataFrame, a dict of columns, a 2-D array, or a dict of tracks with ``positions``.

        ``sheet`` picks from a workbook, by name or from 1, and ``member`` from a zip or tar archive.
        """
        if name is None and isinstance(data, (str, os.PathLike)):
            name = Path(data).name
        with open_as_file(data) as file:
            parameters = {"name": name, "encoding": encoding, "sheet": sheet, "member": member}
            reply = self._transport.send("POST", Dataset.collection, parameters=parameters, file=file)
        return Dataset(self._transport, reply.json())

    def submit(self, spec: Mapping[str, Any], data: Any = None) -> Job:
        """Starts a job. ``data`` is a Dataset, or anything ``upload`` takes, and becomes ``data.dataset``."""
        return Job(self._transport, self._transport.create(Job.collection, self._with_data(spec, data)))

    def sweep(self, base: Mapping[str, Any], grid: Mapping[str, Iterable[Any]], data: Any = None) -> Sweep:
        """Starts a job for each combination, as in ``grid={"train.learning_rate": [...], "seed": range(5)}``."""
        body = {"base": self._with_data(base, data), "grid": {path: list(values) for path, values in grid.items()}}
        return Sweep(self._transport, self._transport.create(Sweep.collection, body))

    def _with_data(self, spec: Mapping[str, Any], data: Any) -> Mapping[str, Any]:
        if data is None:
            return spec
        dataset = data if isinstance(data, Dataset) else self.upload(data)
        return {**spec, "data": {**(spec.get("data") or {}), "dataset": dataset.id}}

    def job(self, id: int) -> Job:
        return self._fetch(Job, id)

    def dataset(self, id: int) -> Dataset:
        return self._fetch(Dataset, id)

    def get_sweep(self, id: int) -> Sweep:
        return self._fetch(Sweep, id)

    def jobs(self, limit: int | None = 100, **filters: Any) -> list[Job]:
        """Newest first, filtered by ``state``, ``kind``, ``owner``, ``tag`` or ``sweep``. ``limit=None`` gives all."""
        return self._list(Job, limit, **filters)

    def datasets(self, limit: int | None = 100) -> list[Dataset]:
        return self._list(Dataset, limit)

    def sweeps(self, limit: int | None = 100) -> list[Sweep]:
        return self._list(Sweep, limit)

    def presets(self) -> dict[str, dict[str, Any]]:
        """The built-in specs by name."""
        return dict(self._transport.get("/presets").json())

    def me(self) -> dict[str, Any]:
        """The user, with quotas and use."""
        return dict(self._transport.get("/me").json())

    def _fetch(self, resource: type[Self], id: int) -> Self:
        return resource(self._transport, self._transport.get(f"{resource.collection}/{id}").json())

    def _list(self, resource: type[Self], limit: int | None, **filters: Any) -> list[Self]:
        return [
            resource(self._transport, info) for info in self._transport.items(resource.collection, limit, **filters)
        ]

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
