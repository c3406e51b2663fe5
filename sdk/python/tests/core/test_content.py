import dataclasses
import enum
import os
import uuid
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import PurePosixPath

import pydantic
import pytest

import deedlog
from deedlog import DeedlogError, Step
from support import CHECKOUT
from support.proxy import PASS, Proxy

SECRET = "top-secret-words"


@dataclasses.dataclass
class Line:
    cents: int
    day: date


class Order(pydantic.BaseModel):
    id: uuid.UUID
    lines: list[Line]


class State(enum.Enum):
    PAID = "paid"


class Opaque:
    def __repr__(self):
        return "<opaque>"


class Hostile:
    def __repr__(self):
        raise RuntimeError


def recorded(owner, values):
    """Returns the bytes to which Go's verifier finds each value committed, and the attrs of its step."""
    with owner.client().open_run() as run:
        run.add(*[Step("other", input=value) for value in values])
    return [step["input"] for step in owner.ledger.disclosed(run.id)], [step.get("attrs", {}) for step in owner.steps()]


def test_values_commit_to_the_same_bytes_as_in_typescript(owner):
    shared = {"a": 1}
    cases = [
        ('say "é😀"\n', 'say "é😀"\n'.encode()),
        ("", b""),
        ("\ufeffa", b"\xef\xbb\xbfa"),
        ("\udc00😀\ud83d", b"\xed\xb0\x80\xf0\x9f\x98\x80\xed\xa0\xbd"),
        ("\ud83d" + "\ude00", "😀".encode()),
        (memoryview(b"\x09\x00\xff\x09")[1:3], b"\x00\xff"),
        ({"b": [1e21, -0.0, 0.5, True], "a": "é\n", "10": 1, "9": 2}, '{"10":1,"9":2,"a":"é\\n","b":[1e+21,0,0.5,true]}'.encode()),
        ([2**64, "\ud83d", b"hi", None], b'[18446744073709551616,"\\ud83d","aGk=",null]'),
        ((shared, shared), b'[{"a":1},{"a":1}]'),
        ("x" * 200_000, b"x" * 200_000),
    ]
    assert recorded(owner, [value for value, _ in cases]) == ([data for _, data in cases], [{}] * len(cases))


def test_pythons_own_types_have_exact_bytes(owner):
    cases = [
        (
            Order(id=uuid.UUID(int=1), lines=[Line(5, date(2026, 6, 2))]),
            b'{"id":"00000000-0000-0000-0000-000000000001","lines":[{"cents":5,"day":"2026-06-02"}]}',
        ),
        ([State.PAID, Decimal("1.10"), PurePosixPath("/a"), {2, 1}, 2.0], b'["paid","1.10","/a",[1,2],2]'),
        (datetime(2026, 6, 2, tzinfo=timezone.utc), b'"2026-06-02T00:00:00+00:00"'),
        (10**5000, b"1" + b"0" * 5000),
        (False, b"false"),
    ]
    assert recorded(owner, [value for value, _ in cases]) == ([data for _, data in cases], [{}] * len(cases))


def test_what_has_no_json_is_replaced_and_marked(owner):
    cycle = []
    cycle.append(cycle)
    cases = [
        ([float("nan"), float("inf")], b"[null,null]"),
        ({1: "a", (2, 3): "b"}, b'{"1":"a","[2,3]":"b"}'),
        ({"db": Opaque()}, b'{"db":"<opaque>"}'),
        (Hostile(), b'"<Hostile>"'),
        (cycle, b'["<cycle>"]'),
    ]
    assert recorded(owner, [value for value, _ in cases]) == ([data for _, data in cases], [{"stringified": True}] * len(cases))


def test_a_value_too_deep_for_the_stack_keeps_its_step(owner):
    deep = []
    for _ in range(5000):
        deep = [deep]
    owner.client().open_run().add(Step("other", input=deep))
    assert [step["attrs"] for step in owner.steps()] == [{"uncommitted": "not-json"}]


@pytest.mark.parametrize("value", [float("nan"), 2**53, "\ud83d", Opaque(), {1: 2}], ids=["nan", "big", "surrogate", "object", "key"])
def test_what_cannot_be_stored_in_clear_is_refused(owner, proxy, value):
    run = owner.client(proxy.url).run(1)
    with pytest.raises(DeedlogError, match="cannot be stored in clear"):
        run.add(Step("other", attrs={"value": value}))
    assert proxy.seen == []


def test_content_too_large_for_the_vault_is_still_committed_to(owner):
    owner.client().open_run().add(Step("other", output=bytes((44 << 20) + 1)))
    [step] = owner.steps()
    assert step["attrs"] == {"unvaulted": "too-large"}
    assert list(step["content"]) == ["output"]


def test_where_a_proxy_refuses_the_size_only_a_tool_goes_without_its_entry(owner, proxy):
    proxy.rule = lambda request: (413, {}, b"") if len(request.body) > 5000 else PASS
    run = owner.client(proxy.url).open_run()
    with pytest.raises(DeedlogError) as failure:
        run.add(Step("other", output="x" * 5000))
    assert failure.value.code == "too-large"
    assert run.tool(lambda: "x" * 5000, name="read")() == "x" * 5000
    assert [step.get("attrs", {}).get("unvaulted") for step in owner.steps()] == [None, "too-large"]


def test_no_content_is_sent_in_clear_as_the_vault_changes(sole_owner):
    ledger = sole_owner.ledger
    proxy = Proxy(ledger.url)
    client = sole_owner.client(proxy.url)

    @deedlog.tool(details=lambda line: deedlog.Details(command=line))
    def shell(line):
        raise ValueError(line)

    def record(keep):
        ledger.cli("vault", "keep", keep)
        with client.open_run() as run, pytest.raises(ValueError, match=SECRET):
            shell(SECRET)
        return run.id

    record("nothing")
    assert not any(b"encrypted" in request.body for request in proxy.seen)
    assert len(ledger.json("steps", "--command", SECRET)) == 1
    command = {"command": SECRET.encode()}
    assert ledger.disclosed(record("commands"), "--role", "command") == [command]
    assert ledger.json("vault", "status")[0]["steps"] == 1
    assert ledger.disclosed(record("all")) == [
        {**command, "input": f'{{"line":"{SECRET}"}}'.encode()},
        {"output": f"ValueError: {SECRET}".encode()},
    ]
    assert not proxy.has_seen(SECRET)
    proxy.close()


def test_a_post_quantum_vault_needs_the_plugin_of_age(sole_owner, monkeypatch):
    tools = CHECKOUT / ".ci/tools/bin"
    if not (tools / "age-plugin-pq").exists():
        pytest.skip("age-plugin-pq is not installed")
    ledger = sole_owner.ledger
    ledger.cli("vault", "on", ledger.cli("vault", "keygen", "hybrid.key", "--post-quantum").strip())
    run = sole_owner.client().open_run()
    monkeypatch.setenv("PATH", os.defpath)
    with pytest.raises(DeedlogError, match="put age's program age-plugin-pq on the PATH"):
        run.add(Step("prompt", input=SECRET))
    monkeypatch.setenv("PATH", str(tools))
    run.add(Step("prompt", input=SECRET))
    run.seal()
    assert ledger.disclosed(run.id, "--identity", "hybrid.key", "--role", "input") == [{"input": SECRET.encode()}]
