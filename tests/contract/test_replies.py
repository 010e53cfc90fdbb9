"""Checks the replies that the API tests logged in $REPLY_LOG against the daemon's own OpenAPI document."""

import json
import os
import re
import urllib.request
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from tests.support.daemon import Daemon


@pytest.fixture(scope="module")
def document():
    with Daemon() as daemon, urllib.request.urlopen(daemon.url + "/openapi.json") as reply:
        return json.load(reply)


@pytest.fixture(scope="module")
def replies():
    log = Path(os.environ.get("REPLY_LOG", ""))
    if not log.is_file():
        pytest.skip("the API tests have not logged their replies in $REPLY_LOG")
    lines = dict.fromkeys(log.read_text().splitlines())
    return [reply for reply in map(json.loads, lines) if not re.match(r"/$|/assets/", reply["path"])]


def operations(document):
    return [(path, method, operation) for path, item in document["paths"].items() for method, operation in item.items()]


def find_operation(document, reply):
    for path, method, operation in operations(document):
        if method == reply["method"].lower() and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), reply["path"]):
            return operation
    return None


def values_under(key, node):
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    if isinstance(node, dict) and key in node:
        yield node[key]
    for child in children:
        yield from values_under(key, child)


def test_the_document_is_sound(document):
    for schema in [*document["components"]["schemas"].values(), *values_under("schema", document)]:
        Draft202012Validator.check_schema(schema)
    for reference in values_under("$ref", document):
        _, _, section, name = reference.split("/")
        assert name in document["components"][section]
    ids = [operation["operationId"] for _, _, operation in operations(document)]
    assert len(set(ids)) == len(ids)
    for path, _, operation in operations(document):
        declared = [parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "path"]
        assert declared == re.findall(r"{(\w+)}", path)


def test_every_reply_is_as_documented(document, replies):
    assert replies
    validator = Draft202012Validator(document)
    for reply in replies:
        label = f"{reply['method']} {reply['path']} {reply['status']}"
        operation = find_operation(document, reply)
        if reply["status"] >= 400:
            assert operation or reply["status"] in (401, 404, 405), label
            response = document["components"]["responses"]["Problem"]
        else:
            assert operation, label
            response = operation["responses"][str(reply["status"])]
        if reply["content_type"] is None:
            assert "content" not in response, label
            continue
        content = response["content"][reply["content_type"].split(";")[0]]
        if "body" in reply:
            fault = best_match(validator.evolve(schema=content["schema"]).iter_errors(reply["body"]))
            assert fault is None, f"{label}: {fault.json_path}: {fault.message[:500]}"
