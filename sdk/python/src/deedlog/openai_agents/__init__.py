"""Records the runs of the OpenAI Agents SDK.

deedlog.openai_agents.record()
"""

import agents

from .._client import AsyncClient, Client
from .._errors import DeedlogError

__all__ = ["record"]

# In another version, a tool might start by a way that the adapter does not watch.
_SDK_VERSION = "0.10.5"


def record(client: Client | AsyncClient | None = None) -> None:
    """Records each later `Runner.run`, `run_sync` and `run_streamed` of this process.

    A tool runs only once its call is durable, and otherwise the run raises `DeedlogError`.
    The client is by default that of DEEDLOG_SERVER and DEEDLOG_TOKEN. Calling this again replaces it.
    """
    if agents.__version__ != _SDK_VERSION:
        raise DeedlogError(f"deedlog cannot record openai-agents {agents.__version__}; install openai-agents=={_SDK_VERSION}")
    from ._runner import install  # which imports the insides of that version

    install(client or Client())
