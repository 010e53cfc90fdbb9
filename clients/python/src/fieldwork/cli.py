"""The ``fieldwork`` command."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .client import Client
from .errors import FieldworkError
from .job import Job

# What `download` offers: the part of the job, its format, and the file's default name.
DOWNLOADS = {
    "predictions": ("predictions", "csv", "predictions.csv"),
    "metrics": ("metrics", "csv", "metrics.csv"),
    "field": ("field", "csv", "field.csv"),
    "interaction": ("interaction", "csv", "interaction.csv"),
    "objects": ("objects", "csv", "objects.csv"),
    "plot": ("plot.svg", None, "plot.svg"),
    "checkpoint": ("checkpoints/best", None, "best.safetensors"),
}
EXIT_ERROR, EXIT_DOUBTFUL, EXIT_INTERRUPTED = 1, 3, 130


def _printable(text: object) -> str:
    """Other users' names and summaries must not drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def _refuse_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in members:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice")
        found[key] = value
    return found


def _read_spec(source: str) -> dict[str, Any]:
    path = Path(source)
    if source != "-" and not path.is_file() and path.stem == source:
        return {"preset": source}
    try:
        spec = json.loads(
            sys.stdin.buffer.read() if source == "-" else path.read_bytes(), object_pairs_hook=_refuse_repeats
        )
    except ValueError as error:
        raise FieldworkError(f"{source} is not valid JSON: {error}") from error
    if not isinstance(spec, dict):
        raise FieldworkError(f"{source} must hold a JSON object")
    return spec


def _describe(job: Job) -> None:
    progress = job.info["progress"]
    lines = [f"job {job.id}  {job.info['name'] or ''}  {job.state}, at step {progress['step']}"]
    if job.error:
        lines.append(job.error)
    if job.result:
        lines.append(f"{job.result['verdict']}: {job.result['summary']}")
        for name, found in (job.result.get("unknowns", {}) | job.result.get("derived", {})).items():
            value, stderr = found["value"], found["stderr"]
            shown = "undefined" if value is None else f"{value:.8g}"
            lines.append(f"  {name} = {shown}" + ("" if stderr is None else f" +/- {stderr:.2g}"))
        lines += [f"  {equation}" for equation in job.result.get("law", [])]
        lines += [f"  suggestion: {each['summary']}" for each in job.result.get("suggestions", [])]
    print("\n".join(map(_printable, lines)))


def _submit(client: Client, options: argparse.Namespace) -> int:
    spec = _read_spec(options.spec)
    choices = {"encoding": options.encoding, "sheet": options.sheet, "member": options.member}
    job = client.submit(spec, options.data and client.upload(options.data, **choices))
    if not options.watch:
        print(job.id)
        return 0
    _describe(job.wait())
    return 0 if job.result and job.result["verdict"] == "ok" else EXIT_DOUBTFUL


def _jobs(client: Client, options: argparse.Namespace) -> int:
    row = "{:>6}  {:<12} {:<7} {:<10} {:<24} {}".format
    print(row("ID", "OWNER", "KIND", "STATE", "VERDICT", "NAME"))
    for job in client.jobs(options.limit, state=options.state, kind=options.kind, owner=options.owner, tag=options.tag):
        verdict = job.result["verdict"] if job.result else ""
        print(_printable(row(job.id, job.info["owner"], job.info["kind"], job.state, verdict, job.info["name"] or "")))
    return 0


def _show(client: Client, options: argparse.Namespace) -> int:
    job = client.job(options.id)
    if options.json:
        print(json.dumps(job.info, indent=2))
    else:
        _describe(job)
    return 0


def _cancel(client: Client, options: argparse.Namespace) -> int:
    _describe(client.job(options.id).cancel())
    return 0


def _download(client: Client, options: argparse.Namespace) -> int:
    part, file_format, file_name = DOWNLOADS[options.what]
    contents = client.job(options.id).download(part, format=file_format, max_points=0 if part == "metrics" else None)
    if options.output == "-":
        sys.stdout.buffer.write(contents)
        return 0
    path = Path(options.output or f"job-{options.id}-{file_name}")
    with path.open("wb" if options.output else "xb") as file:  # only a file that the user named is overwritten
        file.write(contents)
    print(path)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fieldwork", description="Talks to the server in FIELDWORK_URL, with FIELDWORK_TOKEN."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[Client, argparse.Namespace], int], help: str, takes_id: bool) -> argparse.ArgumentParser:
        added = commands.add_parser(run.__name__.lstrip("_"), help=help, description=help)
        added.set_defaults(run=run)
        if takes_id:
            added.add_argument("id", type=int, help="the job's id")
        return added

    submit = command(_submit, "start a job and print its id", takes_id=False)
    submit.add_argument("spec", help="a JSON file, - for standard input, or a preset's name")
    submit.add_argument("--data", metavar="FILE", help="upload this file as the job's dataset")
    submit.add_argument("--encoding", help="the file's encoding; by default it is detected")
    submit.add_argument("--sheet", help="a workbook's sheet; by default the first with a table")
    submit.add_argument("--member", help="the file to read in an archive that holds several")
    submit.add_argument("--watch", action="store_true", help="wait for the result; exit with 3 unless it is ok")
    jobs = command(_jobs, "list jobs, newest first", takes_id=False)
    jobs.add_argument("--limit", type=int, default=20)
    for name in ("state", "kind", "owner", "tag"):
        jobs.add_argument(f"--{name}")
    command(_show, "show a job", takes_id=True).add_argument("--json", action="store_true", help="print all of it")
    command(_cancel, "cancel a job", takes_id=True)
    download = command(_download, "save a job's output", takes_id=True)
    download.add_argument("what", nargs="?", choices=DOWNLOADS, default="predictions")
    download.add_argument("-o", "--output", metavar="FILE", help="where to save it; - for standard output")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with Client() as client:
            return int(options.run(client, options))
    except (FieldworkError, OSError) as error:
        print(f"fieldwork: {_printable(error)}", file=sys.stderr)
        return EXIT_ERROR
    except KeyboardInterrupt:
        print("fieldwork: interrupted; a submitted job goes on at the server", file=sys.stderr)
        return EXIT_INTERRUPTED
