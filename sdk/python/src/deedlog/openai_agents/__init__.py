"""Records the runs of the OpenAI Agents SDK.

deedlog.openai_agents.record()
"""

from agents.run import get_default_agent_runner, set_default_agent_runner

from .._client import AsyncClient, Client
from . import _watch
from ._runner import RecordingRunner

__all__ = ["record"]


def record(client: Client | AsyncClient | None = None) -> None:
    """Records each later `Runner.run`, `run_sync` and `run_streamed` of this process.

    A tool runs only once its call is durable, and otherwise the run raises `DeedlogError`.
    The client is by default that of DEEDLOG_SERVER and DEEDLOG_TOKEN. Calling this again replaces it.
    """
    client = client or Client()
    _watch.install()
    runner = get_default_agent_runner()
    if isinstance(runner, RecordingRunner):
        runner = runner.inner
    set_default_agent_runner(RecordingRunner(client, runner))
