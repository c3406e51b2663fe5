"""Records a hand-written agent. Set DEEDLOG_SERVER and DEEDLOG_TOKEN."""

import deedlog


@deedlog.tool
def refund(order: str, cents: int) -> str:
    return f"Refunded {cents} cents for {order}."


with deedlog.Client().open_run(session="support-1", source="support-bot") as run:
    run.add(deedlog.Step("prompt", input="Order A-1042 arrived broken. Refund it."))
    run.decide("call-1", allowed=True, by="bo@example.com")
    with deedlog.call_id("call-1"):
        print(refund("A-1042", 1999))  # is durable in the ledger first, or does not run
