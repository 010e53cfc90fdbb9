"""The loop behind every ``wait``: held requests, a deadline and a progress bar."""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from .transport import LONGEST_HOLD

_HOLD_WITH_BAR = 0.25


class Progress(NamedTuple):
    ended: bool
    done: int
    total: int | None
    note: str


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def wait_until_ended(
    poll: Callable[[float], Progress], label: str, unit: str, timeout: float | None, show: bool | None
) -> None:
    """``poll(seconds)`` may block that long. The bar appears only if the first poll does not see the end."""
    show = _is_watched() if show is None else show
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)

    def poll_in_time() -> Progress:
        progress = poll(max(0.0, min(_HOLD_WITH_BAR if show else LONGEST_HOLD, deadline - time.monotonic())))
        if not progress.ended and time.monotonic() >= deadline:
            raise TimeoutError(f"{label} has not ended after {timeout} s; it goes on at the server")
        return progress

    progress = poll_in_time()
    if progress.ended:
        return
    from tqdm.auto import tqdm  # slow to import, and quick jobs never need it

    with tqdm(desc=label, unit=unit, initial=progress.done, total=progress.total, disable=not show) as bar:
        while not progress.ended:
            progress = poll_in_time()
            bar.total = progress.total
            bar.set_postfix_str(progress.note, refresh=False)
            bar.update(progress.done - bar.n)
            bar.refresh()
