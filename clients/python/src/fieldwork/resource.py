"""What jobs, datasets and sweeps have in common."""

from typing import Any, ClassVar, TypeVar

from .transport import Transport

Self = TypeVar("Self", bound="Resource")


class Resource:
    """Something stored on the server. ``info`` is the server's last description of it."""

    collection: ClassVar[str]

    def __init__(self, transport: Transport, info: dict[str, Any]) -> None:
        self._transport = transport
        self.info = info
        self.id: int = info["id"]
        self._path = f"{self.collection}/{self.id}"

    def refresh(self: Self) -> Self:
        self.info = self._transport.get(self._path).json()
        return self

    def update(self: Self, **changes: Any) -> Self:
        """Changes ``name`` or ``shared``, or a job's ``tags``."""
        self.info = self._transport.send("PATCH", self._path, changes).json()
        return self

    def delete(self) -> None:
        self._transport.send("DELETE", self._path)

    def _hold(self, seconds: float) -> None:
        """Refreshes once it has ended, or after that long."""
        self.info = self._transport.get(self._path, wait=f"{seconds:.3f}").json()

    def _act(self: Self, action: str) -> Self:
        self.info = self._transport.send("POST", f"{self._path}/{action}").json()
        return self

    def __repr__(self) -> str:
        details = "".join(f" {self.info[key]!r}" for key in ("name", "state") if self.info.get(key))
        return f"<{type(self).__name__} {self.id}{details}>"
