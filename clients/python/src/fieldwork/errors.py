"""What the client raises."""

from typing import Any


class FieldworkError(Exception):
    """The base of the exceptions below."""


class APIError(FieldworkError):
    """The server refused a request. ``pointer`` is the JSON pointer of the field at fault, if there is one."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(status, problem)
        self.status = status
        self.problem = problem
        self.detail: str = problem["detail"]
        self.pointer: str | None = problem.get("pointer")

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status}{f', at {self.pointer}' if self.pointer else ''})"


class NotANumber(FieldworkError, ValueError):
    """An option is NaN or masked, or a value is infinite. JSON has neither, and ``null`` would mean the default."""


class ServerUnreachable(FieldworkError, ConnectionError):
    """No answer came, even after retrying."""


class JobFailed(FieldworkError):
    """A job that was waited for ended in the state ``failed``."""
