"""The same tracks uploaded in every format, at two sizes. ROWS sets the smaller, and CASES picks formats."""

import gzip
import io
import os
import sys
import zipfile
from collections.abc import Callable

import numpy as np
import openpyxl

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon

OBJECTS = 250


def make_tracks(rows: int) -> np.ndarray:
    """[frames][objects] of frame, id, x, y, z."""
    frame, number = np.mgrid[: rows // OBJECTS, :OBJECTS]
    walks = np.random.default_rng(rows).normal(0, 0.1, (3, *frame.shape)).cumsum(axis=1)
    return np.stack([frame, number + 1, *(walks + number / 10)], axis=-1)


def lines(tracks: np.ndarray, form: str) -> str:
    rows = tracks.reshape(-1, tracks.shape[-1])
    return form * len(rows) % tuple(rows.ravel().tolist())


def csv(tracks: np.ndarray) -> bytes:
    return ("frame,id,x,y,z\n" + lines(tracks, "%d,%d,%.6f,%.6f,%.6f\n")).encode()


def dates(tracks: np.ndarray) -> bytes:
    times = np.datetime64("2024-03-01") + tracks[..., 0].ravel().astype("timedelta64[s]")
    rest = lines(tracks[..., 1:], ",bead %d,%.4f,%.4f,%.4f\n").splitlines(keepends=True)
    return ("time,name,x,y,z\n" + "".join(map(str.__add__, times.astype(str).tolist(), rest))).encode()


def zipped(name: str, content: bytes) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def workbook(tracks: np.ndarray) -> bytes:
    """openpyxl writes all but the rows, which would take it minutes."""
    book = openpyxl.Workbook()
    book.active.append(["frame", "id", "x", "y", "z"])
    book.save(empty := io.BytesIO())
    form = '<row r="{0}">' + "".join(f'<c r="{column}{{0}}"><v>%.8g</v></c>' for column in "ABCDE") + "</row>"
    rows = "".join(form.format(i + 2) % tuple(row) for i, row in enumerate(tracks.reshape(-1, 5).tolist())).encode()
    file = io.BytesIO()
    with zipfile.ZipFile(empty) as parts, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in parts.namelist():
            archive.writestr(name, parts.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    return file.getvalue()


def lammps(tracks: np.ndarray) -> bytes:
    box = "ITEM: BOX BOUNDS pp pp pp\n" + "-50 50\n" * 3
    head = f"ITEM: TIMESTEP\n%d\nITEM: NUMBER OF ATOMS\n{OBJECTS}\n{box}ITEM: ATOMS id type x y z\n"
    return "".join(head % frame[0, 0] + lines(frame[:, 1:], "%d 1 %g %g %g\n") for frame in tracks).encode()


def xyz(tracks: np.ndarray) -> bytes:
    return "".join(f"{OBJECTS}\n\n" + lines(frame[:, 2:], "Ar %.6f %.6f %.6f\n") for frame in tracks).encode()


def npz(**arrays: np.ndarray) -> bytes:
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


FORMATS: dict[str, Callable[[np.ndarray], bytes]] = {
    "CSV": csv,
    "untitled, 2 decimals": lambda tracks: lines(tracks, "%d\t%d\t%.2f\t%.2f\t%.2f\r\n").encode(),
    "decimal commas": lambda tracks: csv(tracks).replace(b",", b";").replace(b".", b","),
    "dates and names": dates,
    "UTF-16": lambda tracks: csv(tracks).decode().encode("utf-16"),
    "gz": lambda tracks: gzip.compress(csv(tracks), 1),
    "zip": lambda tracks: zipped("tracks.csv", csv(tracks)),
    "xlsx": workbook,
    "LAMMPS": lammps,
    "XYZ": xyz,
    "npz of columns": lambda tracks: npz(**dict(zip(["frame", "id", *"xyz"], tracks.reshape(-1, 5).T, strict=True))),
    "npz of tracks": lambda tracks: npz(positions=tracks[None, ..., 2:], dt=np.array(0.1)),
}


def main() -> int:
    rows = int(os.environ.get("ROWS", 100_000))
    small, large = make_tracks(rows), make_tracks(10 * rows)
    with Daemon() as daemon:
        client = Client(daemon)
        for name in os.environ["CASES"].split(",") if "CASES" in os.environ else FORMATS:
            files = [FORMATS[name](tracks) for tracks in (small, large)]
            times = [client.median_milliseconds("POST", "/datasets", file, repeats=3) for file in files]
            report.figure(f"upload of {name}, {rows:,} rows in {len(files[0]) / 1e6:.1f} MB", times[0], "ms")
            report.at_most(f"  ten times the rows ({times[1]:.0f} ms)", times[1] / times[0], "x", must=15, aim=10)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
