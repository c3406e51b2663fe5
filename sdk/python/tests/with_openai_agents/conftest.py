import pytest
from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel
from agents.run import set_default_agent_runner
from openai import AsyncOpenAI

import deedlog.openai_agents


@pytest.fixture(autouse=True)
def recorded(owner):
    deedlog.openai_agents.record(owner.client())
    yield
    set_default_agent_runner(None)


@pytest.fixture
def agent(model):
    """Returns what makes an agent of the scripted model."""
    client = AsyncOpenAI(base_url=model.url, api_key="made-up", max_retries=0)

    def new(*tools, name="Support", chat=False, **options):
        api = OpenAIChatCompletionsModel if chat else OpenAIResponsesModel
        return Agent(name=name, model=api("gpt-4.1", client), tools=list(tools), **options)

    return new
