"""What the tests of both frameworks check, and how they run the manual's programs."""

import os
import re
import subprocess
import sys

from . import CHECKOUT, PACKAGE
from .model import call


def expected_summary(model, client, **counts):
    """Returns the summary of one session with one prompt, in which all that the model served has happened."""
    return {"client": client, "sessions": 1, "prompts": 1, "denied": 0, "failed": 0, "cache_creation_tokens": 0, **model.served, **counts}


def run_python(owner, *arguments, python=sys.executable, **variables):
    """Runs a program as a user would, and returns what it prints."""
    environment = {
        "PATH": os.defpath,
        "HOME": str(owner.ledger.folder),
        "PYTHONPATH": str(PACKAGE / "src"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "DEEDLOG_SERVER": owner.ledger.url,
        "DEEDLOG_TOKEN": owner.token,
        **variables,
    }
    done = subprocess.run([python, *arguments], cwd=owner.ledger.folder, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def code_blocks(page, language="python"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (CHECKOUT / page).read_text())


def check_example(name, client, owner, model):
    """Runs a framework's example, and compares the ledger and its verified export with what the model has served."""
    model.will_say(
        [call("c1", "find_order", order="A-1042"), call("c2", "find_order", order="B-7")],
        [call("c3", "refund", order="A-1042", cents=1999)],
        "I have refunded 19.99.",
    )
    output = run_python(owner, PACKAGE / "examples" / name, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="made-up")
    assert output == "I have refunded 19.99.\n"
    expected = expected_summary(model, client, failed=1)
    assert owner.summary() == expected
    assert owner.outcomes() == [("c1", "find_order", "ok"), ("c2", "find_order", "error"), ("c3", "refund", "ok")]

    ledger = owner.ledger
    ledger.cli("export", "evidence")
    assert ledger.verify("evidence").startswith("VERIFIED")
    assert ledger.json("summary", "--by", "client", "--evidence", "evidence", "--trust", "trust.json") == [expected]
    [run] = owner.runs()
    assert ledger.disclosed(run["run"], "--role", "input")[0] == {"input": b"Order A-1042 arrived broken. Refund it."}

    # The guide shows lines of this example, and what the ledger then says.
    guide = "docs/guides/record-python.md"
    [shown] = [block for block in code_blocks(guide) if f"deedlog.{client.replace('-', '_')}.record(" in block]
    assert set(shown.splitlines()) <= set((PACKAGE / "examples" / name).read_text().splitlines())
    [console] = [block for block in code_blocks(guide, "console") if name in block]
    check_console(console, ledger, output)


def check_console(block, ledger, program_output):
    """Compares a `console` block with the output of its program and of its `deedlog` commands. Times may differ."""

    def words(text):
        text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "*", text)
        return [line.split() for line in text.splitlines()]

    _, *examples = re.split(r"(?m)^\$ ", block)
    assert len(examples) > 1
    for example in examples:
        command, shown = example.split("\n", 1)
        printed = ledger.cli(*command.split()[1:]) if command.startswith("deedlog ") else program_output
        assert words(printed) == words(shown), printed
