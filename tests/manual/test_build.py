"""What the build and the manual promise about tools and libraries."""

import os
import re
import subprocess

import pytest

from tests.support.daemon import FIELDWORKD, ROOT


@pytest.mark.parametrize(
    ("tool", "version", "complaint"),
    [("gcc", "11", "gcc is 11, and must be 12"), ("pkg-config", "2.13.1", "jansson is 2.13.1, and must be 2.14")],
)
def test_make_refuses_an_old_system_at_once(tmp_path, tool, version, complaint):
    (tmp_path / tool).write_text(f"#!/bin/sh\necho {version}\n")
    (tmp_path / tool).chmod(0o755)
    made = subprocess.run(
        ["make", "--dry-run", "CC=gcc", f"BUILD={tmp_path}", "all"],
        cwd=ROOT,
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert made.returncode != 0 and complaint in made.stderr and not made.stdout


def test_every_linked_library_has_its_licence_listed():
    dynamic = subprocess.run(["readelf", "--dynamic", FIELDWORKD], capture_output=True, text=True, check=True).stdout
    linked = set(re.findall(r"NEEDED.*\[(lib[^.]+)\.", dynamic))
    listed = set(re.findall(r"`(lib[^`]+)`", (ROOT / "docs/sources.md").read_text()))
    assert linked and linked <= listed


def test_examples_need_no_recent_curl():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "clients/dashboard").rglob("*.js")]
    assert [page.name for page in pages if re.search(r"--json ['\"@]", page.read_text())] == []
