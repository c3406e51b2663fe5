"""The wheel, and the programs that the manual shows."""

import subprocess
import sys
import zipfile

from support import PACKAGE
from support.checks import check_console, code_blocks, run_python

REFUNDED = "Refunded 1999 cents for A-1042.\n"


def test_the_wheel_works_outside_the_checkout(owner, tmp_path):
    def run(python, *arguments, cwd=tmp_path):
        subprocess.run([python, "-m", *arguments], cwd=cwd, env={"HOME": str(tmp_path)}, check=True)

    # The wheel is built from the source archive, so that is complete too.
    run(sys.executable, "hatchling", "build", "--target", "sdist", "--directory", tmp_path, cwd=PACKAGE)
    [archive] = tmp_path.glob("*.tar.gz")
    run(sys.executable, "pip", "wheel", "--no-index", "--no-deps", "--no-build-isolation", archive)
    [wheel] = tmp_path.glob("deedlog-*-py3-none-any.whl")
    names = zipfile.ZipFile(wheel).namelist()
    sources = {str(file.relative_to(PACKAGE / "src")) for file in (PACKAGE / "src").rglob("*.py")}
    assert {name for name in names if ".dist-info/" not in name} == sources | {"deedlog/py.typed"}
    assert any(name.endswith("/LICENSE") for name in names)

    run(sys.executable, "venv", "--system-site-packages", "--without-pip", "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "pip", "install", "--no-index", wheel)
    [readme] = code_blocks("sdk/python/README.md")
    output = run_python(owner, "-c", readme + "print(deedlog.__file__)", python=python, PYTHONPATH="")
    assert output.startswith(REFUNDED + str(tmp_path / "venv"))
    assert [(call["client"], call["outcome"]) for call in owner.calls()] == [("support-bot", "ok")]


def test_the_guide_shows_the_example_and_its_output(sole_owner):
    example = PACKAGE / "examples/refund.py"
    guide = "docs/guides/record-python.md"
    assert example.read_text().endswith(code_blocks(guide)[0])
    output = run_python(sole_owner, example)
    assert output == REFUNDED
    [console] = [block for block in code_blocks(guide, "console") if "/refund.py" in block]
    check_console(console, sole_owner.ledger, output)


def test_the_examples_of_the_reference_run(sole_owner):
    blocks = [block for block in code_blocks("docs/reference/python.md") if "graph" not in block and "Runner" not in block]
    assert len(blocks) == 5
    assert run_python(sole_owner, "-c", "\n".join(blocks)) == "refund bo@example.com\n"
    assert [(call["tool"], call["outcome"]) for call in sole_owner.ledger.json("calls")] == [("refund", "ok")] * 2 + [
        ("shell", "ok"),
        ("refund", "denied"),
    ]
