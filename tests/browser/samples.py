"""Files and specs for the dashboard to show."""

import io
import math
import random

import openpyxl

DAMPING, STIFFNESS, REST = 0.5, 40.0, 0.3
ENDLESS = {"preset": "spring-tutorial", "train": {"steps": 10**9, "log_every": 200, "snapshot_every": 0}}
SMALL_AETHER = {"model": {"hidden": 8, "layers": 1}, "train": {"steps": 30, "batch": 8, "snapshot_every": 10}}


def spring_file(titles=("Zeit (s)", "Auslenkung (m)"), noise=0.004, rows=400, seconds=8):
    """A damped spring as a German spreadsheet saves it: semicolons, decimal commas and CRLF."""
    generator = random.Random(1)
    frequency = math.sqrt(STIFFNESS - DAMPING**2 / 4)
    lines = [";".join(titles)]
    for row in range(rows):
        t = seconds * row / rows
        x = REST + 0.2 * math.exp(-DAMPING * t / 2) * math.cos(frequency * t) + generator.gauss(0, noise)
        lines.append(f"{t:.3f};{x:.5f}".replace(".", ","))
    return "\r\n".join(lines).encode()


def orbit_file():
    """Particles on ellipses in a harmonic trap."""
    generator = random.Random(2)
    lines = ["id,frame,particle,x,y,kind"]
    for particle in range(4):
        across, up, phase = generator.uniform(1, 3), generator.uniform(1, 3), generator.uniform(0, 2 * math.pi)
        for frame in range(100):
            angle = 0.15 * frame + phase
            x, y = across * math.cos(angle) + generator.gauss(0, 0.01), up * math.sin(angle) + generator.gauss(0, 0.01)
            lines.append(f"{len(lines)},{frame},{particle},{x},{y},{'heavy' if particle % 2 else 'light'}")
    return "\n".join(lines).encode()


def orbit_job(api, **options):
    dataset = api("POST", "/datasets", content=orbit_file())["id"]
    columns = {"time": "frame", "object": "particle", "position": ["x", "y"], "class": "kind"}
    return {"kind": "aether", "data": {"dataset": dataset, "columns": columns}, **options}


def table(titles, rows):
    return "\n".join(",".join(map(str, row)) for row in [titles, *rows]).encode()


def workbook(sheets):
    """An .xlsx with these lists of rows, by the names of their sheets."""
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
