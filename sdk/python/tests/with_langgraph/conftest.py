import pytest
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


@pytest.fixture
def chat(model):
    return ChatOpenAI(model="gpt-4.1", base_url=model.url, api_key="made-up", max_retries=0, stream_usage=True)


@pytest.fixture
def agent(chat):
    """Returns what compiles a loop of the scripted model and its tools, or of a `node` in their place."""

    def new(*tools, node=None, review=None, **options):
        builder = StateGraph(MessagesState)
        builder.add_node("agent", (lambda state: state["messages"]) | chat | (lambda reply: {"messages": [reply]}))
        builder.add_node("tools", node or ToolNode(tools, handle_tool_errors=True))
        if review:
            builder.add_node("review", review)
        builder.add_edge(START, "agent")
        builder.add_conditional_edges("agent", tools_condition, {"tools": "review" if review else "tools", "__end__": "__end__"})
        builder.add_edge("tools", "agent")
        return builder.compile(**options)

    return new
