"""Records an agent of the OpenAI Agents SDK. Its arguments, if any, are the prompt.

Set DEEDLOG_SERVER and DEEDLOG_TOKEN, OPENAI_API_KEY, and for another provider of the Responses API OPENAI_BASE_URL.
"""

import sys

from agents import Agent, Runner, function_tool, set_tracing_disabled

import deedlog.openai_agents


@function_tool
def find_order(order: str) -> dict[str, object]:
    """Looks an order up."""
    if not order.startswith("A-"):
        raise ValueError("there is no such order")
    return {"order": order, "cents": 1999, "state": "delivered"}


@function_tool
def refund(order: str, cents: int) -> str:
    """Refunds an order."""
    return f"Refunded {cents} cents for {order}."


set_tracing_disabled(True)  # the SDK's own traces go to OpenAI, and deedlog does not need them
deedlog.openai_agents.record()

agent = Agent(name="Support", instructions="Help with orders.", model="gpt-4.1", tools=[find_order, refund])
prompt = " ".join(sys.argv[1:]) or "Order A-1042 arrived broken. Refund it."
print(Runner.run_sync(agent, prompt).final_output)
