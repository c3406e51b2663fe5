import itertools
import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import CHECKOUT  # noqa: E402
from support.ledger import Ledger, Owner  # noqa: E402
from support.model import Model  # noqa: E402
from support.proxy import Proxy  # noqa: E402

# No test may reach a real provider, a tracing service or a proxy.
for variable in list(os.environ):
    if variable.upper().startswith(("OPENAI_", "LANGSMITH_", "LANGCHAIN_")) or variable.upper().endswith("_PROXY"):
        del os.environ[variable]
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")

_numbers = itertools.count(1)


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("DEEDLOG_TEST_NO_SKIPS"):
        print("\nA skipped test fails CI. Is ../shared/data there?")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    if os.environ.get("DEEDLOG_TEST_PROGRAMS"):
        return Path(os.environ["DEEDLOG_TEST_PROGRAMS"])
    folder = tmp_path_factory.mktemp("programs")
    subprocess.run(["go", "build", "-o", f"{folder}/", "./cmd/deedlog", "./cmd/deedlog-verify"], cwd=CHECKOUT, check=True)
    return folder


@pytest.fixture(scope="session")
def shared_ledger(programs, tmp_path_factory):
    ledger = Ledger(programs, tmp_path_factory.mktemp("ledger"), keep="all")
    yield ledger
    ledger.stop()


@pytest.fixture
def owner(shared_ledger):
    """A new token of the ledger that the tests share, whose vault keeps all."""
    return Owner(shared_ledger, f"owner-{next(_numbers)}")


@pytest.fixture
def sole_owner(programs, tmp_path):
    """The token of a ledger that the test may change or stop."""
    ledger = Ledger(programs, tmp_path, keep="all")
    yield Owner(ledger, "ana@example.com")
    ledger.stop()


@pytest.fixture
def proxy(shared_ledger):
    proxy = Proxy(shared_ledger.url)
    yield proxy
    proxy.close()


@pytest.fixture
def model():
    model = Model()
    yield model
    model.close()
