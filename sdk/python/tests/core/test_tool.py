import asyncio
import inspect
import threading
import typing
from concurrent.futures import ThreadPoolExecutor

import pytest

import deedlog
from deedlog import DeedlogError, UnrecordedResultError
from support.proxy import PASS


def statuses(owner):
    return [(step["kind"], step.get("status")) for step in owner.steps()]


def four_forms(ran):
    """Returns a function for each form of tool, which calls that tool and gives what it returns or yields."""

    @deedlog.tool
    def plain(order):
        ran.append(order)
        return order

    @deedlog.tool
    async def coroutine(order):
        return plain.__wrapped__(order)

    @deedlog.tool
    def generator(order):
        yield plain.__wrapped__(order)

    @deedlog.tool
    async def async_generator(order):
        yield plain.__wrapped__(order)

    async def read(order):
        return [value async for value in async_generator(order)].pop()

    return [
        plain,
        lambda order: asyncio.run(coroutine(order)),
        lambda order: [*generator(order)].pop(),
        lambda order: asyncio.run(read(order)),
    ]


def test_a_call_is_durable_before_it_runs(owner):
    @deedlog.tool
    def refund(order, cents=100, *notes, **tags):
        assert statuses(owner) == [("tool_call", None)]
        return {"refunded": cents}

    with owner.client().open_run() as run:
        assert refund("A-1", urgent=True) == {"refunded": 100}
    assert owner.ledger.disclosed(run.id) == [
        {"input": b'{"cents":100,"notes":[],"order":"A-1","tags":{"urgent":true}}'},
        {"output": b'{"refunded":100}'},
    ]
    assert [(call["tool"], call["outcome"]) for call in owner.calls()] == [("refund", "ok")]


def test_no_form_of_tool_runs_while_the_server_is_down(sole_owner):
    ran = []
    with sole_owner.client(retry_for=0).open_run():
        sole_owner.ledger.stop()
        for tool in four_forms(ran):
            with pytest.raises(DeedlogError, match="did not run") as failure:
                tool("A-1")
            assert (type(failure.value), failure.value.code) == (DeedlogError, "unavailable")
    assert ran == []


def test_each_form_of_tool_says_that_it_ran_if_its_result_is_lost(owner, proxy):
    ran = []
    proxy.refuse("tool_result")
    with owner.client(proxy.url, retry_for=0).open_run():
        for tool in four_forms(ran):
            with pytest.raises(UnrecordedResultError, match="do not repeat it") as failure:
                tool("order-one")
            assert failure.value.output == "order-one"
            assert "order-one" not in repr(failure.value)
    assert len(ran) == 4
    assert [call["outcome"] for call in owner.calls()] == ["unknown"] * 4


def test_on_unrecorded_takes_that_error(owner, proxy):
    proxy.refuse("tool_result")
    run = owner.client(proxy.url, retry_for=0).open_run()
    errors = []
    assert run.tool(lambda: "done", on_unrecorded=errors.append)() == "done"
    with pytest.raises(ZeroDivisionError):
        run.tool(lambda: 1 / 0, on_unrecorded=errors.append)()
    assert [(error.output, type(error.error)) for error in errors] == [("done", type(None)), (None, ZeroDivisionError)]
    with pytest.raises(UnrecordedResultError) as failure:
        run.tool(lambda: "done", on_unrecorded=lambda error: 1 / 0)()
    assert (failure.value.output, type(failure.value.__cause__)) == ("done", ZeroDivisionError)


def test_a_tool_does_not_run_outside_a_run(owner):
    ran = []
    tool = deedlog.tool(lambda: ran.append(1))
    with owner.client().open_run(), ThreadPoolExecutor() as pool:
        in_another_thread = pool.submit(tool).exception()
    with pytest.raises(DeedlogError) as afterwards:
        tool()
    assert (in_another_thread.code, afterwards.value.code, ran) == ("no-run", "no-run", [])


def test_the_function_keeps_what_frameworks_look_at():
    async def refund(order: typing.Annotated[str, "an id"], *, cents: int = 5) -> bool:
        """Refunds an order."""

    tool = deedlog.tool(name="other")(refund)
    assert inspect.signature(tool) == inspect.signature(refund)
    assert typing.get_type_hints(tool, include_extras=True) == typing.get_type_hints(refund, include_extras=True)
    assert (tool.__name__, tool.__doc__, inspect.iscoroutinefunction(tool)) == ("refund", "Refunds an order.", True)


def test_methods_and_ignored_parameters(owner):
    class Shop:
        @deedlog.tool(ignore=["database"])
        def find(self, database, order):
            return None

        @classmethod
        @deedlog.tool
        def count(cls):
            return 0

        async def __call__(self, order):
            return order

    with owner.client().open_run() as run:
        Shop().find(object(), "A-1")
        Shop.count()
        assert asyncio.run(deedlog.tool(name="shop")(Shop())("A-2")) == "A-2"
        with pytest.raises(TypeError):
            Shop().find()
    assert owner.content("tool_call", "input") == ['{"order":"A-1"}', "{}", '{"order":"A-2"}']
    assert owner.content("tool_result", "output") == ["0", "A-2"]
    with pytest.raises(DeedlogError, match="ignore must list"):
        run.tool(ignore=["databse"])(Shop.find)


def test_details_name_the_command_and_the_files(owner):
    def details(line):
        return deedlog.Details(command=line, attrs={"program": "rm", "paths": ["/srv/build"]}, agent="cleaner", user="cy")

    run = owner.client().open_run()
    run.tool(lambda line: 0, name="shell", details=details)("rm -r /srv/build")
    [call] = owner.ledger.json("calls", "--person", owner.name, "--grep", "RM -R")
    assert (call["command"], call["programs"], call["paths"]) == ("rm -r /srv/build", ["rm"], ["/srv/build"])
    assert (call["agent"], call["on_behalf_of"]) == ("cleaner", "cy")
    with pytest.raises(DeedlogError, match=r"did not run.*raised KeyError$"):
        run.tool(lambda line: pytest.fail(line), details=lambda *_: {}["hush"])("ran")


def test_an_id_is_for_one_call_and_may_come_again(owner):
    inner = deedlog.tool(lambda: 1, name="inner")
    outer = deedlog.tool(lambda: inner(), name="outer")
    with owner.client().open_run():
        for _ in range(2):
            with deedlog.call_id("c1"):
                outer()
    assert [(call["tool"], call["call_id"] == "c1") for call in owner.calls()] == [("outer", True), ("inner", False)] * 2


def test_a_tool_does_not_run_on_input_that_changed_while_it_was_recorded(owner, proxy):
    orders = ["A-1"]
    run = owner.client(proxy.url).open_run()
    proxy.rule = lambda request: orders.append("A-2") or PASS
    with run, pytest.raises(DeedlogError, match="changed meanwhile"):
        deedlog.tool(lambda orders: pytest.fail("ran"))(orders)
    assert statuses(owner) == [("tool_call", None), ("tool_result", "interrupted")]


def test_a_generator_is_recorded_as_it_is_read(owner):
    @deedlog.tool
    def count():
        values = []
        try:
            values.append((yield values))
            yield values
        except KeyError:
            raise ValueError("thrown") from None
        return "end"

    with owner.client().open_run():
        count()  # is never read
        whole, stopped, failed = count(), count(), count()
        assert (next(whole), whole.send(7)) == ([7], [7])
        with pytest.raises(StopIteration, match="end"):
            next(whole)
        next(stopped)
        stopped.close()
        next(failed)
        with pytest.raises(ValueError, match="thrown"):
            failed.throw(KeyError())
    assert [call["outcome"] for call in owner.calls()] == ["ok", "interrupted", "error"]
    assert owner.content("tool_result", "output") == [
        '{"values":[[],[7]]}',
        '{"values":[[]]}',
        '{"error":"ValueError: thrown","values":[[]]}',
    ]


def test_an_async_generator_that_is_left_early_is_closed_and_interrupted(owner):
    closed = []

    @deedlog.tool
    async def count():
        try:
            yield 1
        finally:
            closed.append(True)

    async def read_one():
        values = count()
        await anext(values)
        await values.aclose()
        assert closed == [True]

    with owner.client().open_run():
        asyncio.run(read_one())
    assert [call["outcome"] for call in owner.calls()] == ["interrupted"]


def test_a_generator_that_a_function_returns_is_passed_on_unread(owner):
    with owner.client().open_run():
        assert list(deedlog.tool(lambda: (letter for letter in "ab"))()) == ["a", "b"]
    assert statuses(owner) == [("tool_call", None), ("tool_result", None)]


@pytest.mark.parametrize(
    ("held", "ran", "status"), [("tool_call", [], "interrupted"), ("the tool", [1], "interrupted"), ("tool_result", [1], "ok")]
)
def test_a_cancelled_call_gets_its_result_and_does_not_block_the_loop(owner, proxy, held, ran, status):
    reached, released = threading.Event(), threading.Event()
    runs = []

    def hold(request):
        if held.encode() in request.body and b"encrypted" in request.body:
            reached.set()
            released.wait()
        return PASS

    @deedlog.tool
    async def refund():
        runs.append(1)
        if held == "the tool":
            reached.set()
            await asyncio.Future()
        return "done"

    async def cancel():
        task = asyncio.create_task(refund())
        await asyncio.to_thread(reached.wait)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        released.set()

    proxy.rule = hold
    with owner.client(proxy.url).open_run():
        asyncio.run(cancel())
    assert (runs, statuses(owner)) == (ran, [("tool_call", None), ("tool_result", status)])
