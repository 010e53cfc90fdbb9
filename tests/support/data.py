"""Other people's measurements, which are kept outside the project. docs/sources.md lists them."""

import os
from pathlib import Path


def data_file(name: str) -> Path | None:
    """The file of this name in the folder $FIELDWORK_DATA, if it is there."""
    folder = os.environ.get("FIELDWORK_DATA")
    return Path(folder, name) if folder and Path(folder, name).exists() else None
