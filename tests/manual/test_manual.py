"""Runs the `sh` and `python` blocks of the README and each manual page, in order, against a real daemon."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.daemon import ROOT, Daemon

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
# The daemon is already up, and a refusal must stop the page instead of scrolling by.
SHELL_PRELUDE = f"""
make() {{ command make --dry-run --directory '{ROOT}' "$1" >/dev/null; }}
curl() {{ command curl --silent --show-error --fail-with-body "$@"; }}
fieldwork() {{ '{sys.executable}' -m fieldwork "$@"; }}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name}-{language}")
        for page in PAGES
        for language in INTERPRETERS
        if blocks(page, language)
    ],
)
def test_commands_work(page, language):
    with Daemon() as daemon:
        (daemon.folder / "clients").symlink_to(ROOT / "clients")
        script = "\n".join(blocks(page, language)).replace("localhost:8080", daemon.address)
        ran = subprocess.run(
            [*INTERPRETERS[language], SHELL_PRELUDE + script if language == "sh" else script],
            cwd=daemon.folder,
            env={**os.environ, "FIELDWORK_URL": daemon.url, "FIELDWORK_TOKEN": daemon.token},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=180,
        )
    assert ran.returncode == 0, ran.stdout[-2000:] + ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
