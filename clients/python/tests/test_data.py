import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import httpx
import numpy as np
import openpyxl
import pandas as pd
import pytest

from fieldwork import APIError, NotANumber

TIMES = np.linspace(0, 4, 200)
DECAY = np.exp(-0.7 * TIMES)
ROWS = np.column_stack([TIMES, DECAY])
TEXT = "Zeit (s),Länge (µm)\n" + "".join(f"{t},{x}\n" for t, x in ROWS.tolist())
FIT = {"kind": "pinn", "equations": ["x' = -k*x"], "unknowns": ["k"], "data": {"columns": {"t": 1, "x": 2}}}
MASK = np.arange(200) % 10 == 3
MASKED = np.ma.masked_array(np.where(MASK, -999, DECAY), MASK)


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(file, members):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        entry = tarfile.TarInfo("./run/données.csv")
        entry.size = len(TEXT.encode())
        archive.addfile(entry, io.BytesIO(TEXT.encode()))


def workbook(file):
    book = openpyxl.Workbook()
    book.active.append(["Mass", 0.5])
    for title, rows in {"R&D": ROWS, "Faster": ROWS * [0.5, 1]}.items():
        sheet = book.create_sheet(title)
        for row in [["t", "x"], *rows.tolist()]:
            sheet.append(row)
    book.save(file)


def rate(client, data):
    return client.submit(FIT, data).wait().result["unknowns"]["k"]["value"]


FILES = {
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "windows-1252": TEXT.encode("cp1252"),
    "gz": gzip.compress(TEXT[:999].encode()) + gzip.compress(TEXT[999:].encode()),
    "bz2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zip": saved(lambda file: zipped(file, {"README.txt": "1\n2\n", "Größe.csv": TEXT, "__MACOSX/._a.csv": "\0"})),
    "tar": saved(tarred),
    "xlsx": saved(workbook),
    "npy": saved(lambda file: np.save(file, ROWS)),
    "npy-by-columns": saved(lambda file: np.save(file, np.array([TIMES, DECAY]))),
    "npy-fortran": saved(lambda file: np.save(file, np.asfortranarray(ROWS))),
    "npz": saved(lambda file: np.savez_compressed(file, data=ROWS, gain=2.0)),
}


@pytest.mark.parametrize("form", FILES)
def test_a_file_as_saved_gives_the_same_constant(client, form):
    assert rate(client, FILES[form]) == pytest.approx(0.7, rel=1e-6)


def test_a_sheet_and_a_member_can_be_picked(client):
    assert client.upload(FILES["xlsx"]).info["sheet"] == "R&D"
    assert rate(client, client.upload(FILES["xlsx"], sheet="faster")) == pytest.approx(1.4, rel=1e-6)
    both = saved(lambda file: zipped(file, {"a.csv": "0,1\n1,2\n", "b.xlsx": FILES["xlsx"]}))
    with pytest.raises(APIError, match='"a.csv", "b.xlsx"') as refusal:
        client.upload(both)
    assert refusal.value.pointer == "/member"
    assert rate(client, client.upload(both, member="b.xlsx", sheet=3)) == pytest.approx(1.4, rel=1e-6)


def test_a_form_holds_the_file_and_its_options(client, daemon):
    def post(**form):
        headers = {"Authorization": f"Bearer {daemon.token}"}
        return httpx.post(f"{daemon.url}/datasets", headers=headers, trust_env=False, **form)

    dataset = client.dataset(post(files={"file": ("Maße.xlsx", FILES["xlsx"])}, data={"sheet": "Faster"}).json()["id"])
    assert (dataset.info["name"], dataset.info["sheet"], dataset.download()) == ("Maße.xlsx", "Faster", FILES["xlsx"])
    long = (TEXT + TEXT[TEXT.index("\n") + 1 :] * 300).encode()
    assert client.dataset(post(files={"x": ("a.csv", long)}).json()["id"]).download() == long
    assert "second file" in post(files={"a": ("a.csv", TEXT), "b": ("b.csv", TEXT)}).json()["detail"]


@pytest.mark.parametrize(
    "data",
    [
        {"t": TIMES, "x": MASKED},
        {"t": TIMES, "x": list(MASKED)},
        {"t": TIMES, "x": MASKED, "note": ["a"] * 200},
        np.ma.column_stack([TIMES, MASKED]),
        list(np.ma.column_stack([TIMES, MASKED])),
        np.ma.array(np.rec.fromarrays([TIMES, MASKED.data], names="t,x"), mask=[(False, gap) for gap in MASK]),
        pd.DataFrame({"t": TIMES, "x": pd.array(MASKED.filled(np.nan), dtype="Float64")}),
    ],
    ids=["columns", "list", "with-text", "rows", "list-of-rows", "records", "nullable"],
)
def test_masked_points_are_missing(client, data):
    dataset = client.upload(data)
    assert dataset.info["column_details"][1]["missing"] == 20
    assert rate(client, dataset) == pytest.approx(0.7, rel=1e-6)


def test_masked_tracks_are_absent(client):
    positions = np.ma.masked_greater(np.arange(8.0).reshape(1, 2, 2, 2), 5)
    stored = np.load(io.BytesIO(client.upload({"positions": positions, "dt": 1}).download()))
    assert (np.isnan(stored["positions"]) == positions.mask).all()


@pytest.mark.parametrize("value", [np.nan, np.float32("nan"), np.inf, np.ma.masked])
def test_an_option_without_a_number_is_not_the_default(client, value):
    with pytest.raises(NotANumber, match="train/learning_rate"):
        client.submit({"preset": "spring-tutorial", "train": {"learning_rate": value}})
    with pytest.raises(NotANumber, match="train.learning_rate"):
        client.sweep({"preset": "spring-tutorial"}, {"train.learning_rate": [1e-3, value]})


def test_columns_keep_their_names_and_types(client):
    dates = np.datetime64("2024-02-01T10:00") + np.arange(3) * np.timedelta64(1500, "ms")
    info = client.upload({"when": dates, "Höhe 'a' (µm)": [1, 2, 4], "φ": np.float32([0.5, np.nan, 1])}).info
    assert info["columns"] == ["when", "Höhe 'a' (µm)", "φ"]
    assert info["preview"][1] == ["2024-02-01 10:00:01.500", 2, None]
    assert (info["column_details"][0]["max"], info["column_details"][1]["unit"]) == (3, "µm")


@pytest.mark.parametrize("note", ["", "long " * 100])
def test_columns_of_text_are_read_as_in_a_file(client, note):
    frame = pd.DataFrame(
        {
            "day": ["31/01/2024", "01/02/2024", "02/02/2024"],
            "count": ["1,234", "12,345.5", None],
            "name": [" Zoë", None, "#2"],
            "note": note,
        }
    )
    info = client.upload(frame).info
    day, count, name, _ = info["column_details"]
    assert (day["max"], count["min"], count["missing"], name["missing"]) == (2 * 86400, 1234, 1, 1)
    assert [row[2] for row in info["preview"]] == ["Zoë", None, "#2"]
