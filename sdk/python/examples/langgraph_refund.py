"""Records a graph of LangGraph. Its arguments, if any, are the prompt.

Set DEEDLOG_SERVER and DEEDLOG_TOKEN, OPENAI_API_KEY, and for another provider of Chat Completions OPENAI_BASE_URL.
"""

import sys

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import deedlog.langgraph


@tool
def find_order(order: str) -> dict[str, object]:
    """Looks an order up."""
    if not order.startswith("A-"):
        raise ValueError("there is no such order")
    return {"order": order, "cents": 1999, "state": "delivered"}


@tool
def refund(order: str, cents: int) -> str:
    """Refunds an order."""
    return f"Refunded {cents} cents for {order}."


model = ChatOpenAI(model="gpt-4.1").bind_tools([find_order, refund])

builder = StateGraph(MessagesState)
builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([find_order, refund], handle_tool_errors=True))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)
builder.add_edge("tools", "agent")

graph = deedlog.langgraph.record(builder.compile())

prompt = " ".join(sys.argv[1:]) or "Order A-1042 arrived broken. Refund it."
print(graph.invoke({"messages": [("user", prompt)]})["messages"][-1].content)
