"""The vectors to which the Go and the TypeScript code are held."""

import base64
import json
import struct

import pytest

from deedlog._content import commitment, content_of
from support import CHECKOUT


@pytest.fixture
def data():
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published vectors are not in ../shared/data")
    return folder


def test_the_commitment_of_the_design(data):
    vector = json.loads((data / "design-vectors.json").read_text())["content"]
    assert commitment(bytes.fromhex(vector["salt"]), content_of(vector["text"]).data) == vector["commitment"]


@pytest.mark.parametrize(("case", "matches"), [("against-a-capsule", True), ("content-changed", False), ("salt-changed", False)])
def test_the_commitments_of_the_conformance_suite(case, matches):
    steps = json.loads((CHECKOUT / "conformance/cases/disclosure" / case / "disclosure.json").read_text())["steps"]
    roles = [(opened, step["step"]["content"][role]) for step in steps for role, opened in step["content"].items()]
    assert roles
    assert all(commitment(bytes.fromhex(opened["salt"]), base64.b64decode(opened["data"])) == hash for opened, hash in roles) == matches


def test_the_files_of_rfc_8785(data):
    files = sorted((data / "standards/jcs/input").iterdir())
    assert len(files) == 6
    for file in files:
        assert content_of(json.loads(file.read_bytes())).data == (data / "standards/jcs/output" / file.name).read_bytes()


def test_the_numbers_of_ecmascript(data):
    lines = (data / "standards/jcs/es6-numbers-10k.csv").read_text().splitlines()
    assert len(lines) == 10_000
    for line in lines:
        bits, spelled = line.split(",")
        [number] = struct.unpack(">d", bytes.fromhex(bits.zfill(16)))
        assert content_of(number).data.decode() == spelled
