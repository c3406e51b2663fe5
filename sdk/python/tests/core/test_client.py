import asyncio
import pickle
import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

import deedlog
from deedlog import DeedlogError, Event, Step
from support.checks import run_python


def test_a_run_gives_its_account_and_a_capsule_that_verifies(owner):
    client = owner.client()
    with client.open_run(session=owner.name, source="support-bot", user="cy") as run:
        run.add(Step("prompt", input="Refund it"), Step("llm_call", name="m", attrs={"input_tokens": 7, "output_tokens": 2}))
        run.decide("c1", allowed=False, tool="refund", by="bo")
        run.decide("c2", allowed=True, how="config")
        run.add(Step("tool_call", name="read", call_id="c2"), Step("tool_result", call_id="c2", status="ok"))

    [summary] = client.summary("client", session=owner.name)
    assert summary == owner.summary()
    assert (summary["client"], summary["prompts"], summary["tool_calls"], summary["input_tokens"]) == ("support-bot", 1, 2, 7)
    assert owner.approvals() == {"c1": ("deny", "bo"), "c2": ("allow", "config")}
    recently = datetime.now(timezone.utc) - timedelta(hours=1)
    assert [call["on_behalf_of"] for call in client.calls(person=owner.name, outcome="ok", since=recently)] == ["cy"]
    assert [session["session"] for session in client.sessions(person=owner.name, min_denied=1)] == [owner.name]
    assert [row["kind"] for row in client.timeline(owner.name)] == ["prompt", "llm_call", "tool_call", "tool_call"]

    (owner.ledger.folder / "run.json").write_bytes(client.capsule(run.id).file)
    (owner.ledger.folder / "own.json").write_bytes(client.trust())
    assert owner.ledger.cli("run.json", "--trust", "own.json", program="deedlog-verify").startswith("VERIFIED")


def test_the_async_client_does_the_same_on_several_loops(owner):
    client = deedlog.AsyncClient(owner.ledger.url, owner.token)

    @deedlog.tool
    async def refund():
        return "done"

    async def write():
        await client.append(Event(actor="ci", actor_kind="system", action="deploy"))
        async with await client.open_run(session=owner.name) as run:
            await asyncio.gather(*[run.add(Step("prompt", name=str(number))) for number in range(20)])
            await run.decide("c1", allowed=True, by="bo")
            with deedlog.call_id("c1"):
                await refund()
        return run.id

    async def read(run_id):
        async with client:
            assert await client.summary("client", person=owner.name) == [owner.summary()]
            assert [call["approval"]["by"] async for call in client.calls(session=owner.name)] == ["bo"]
            assert [session["prompts"] async for session in client.sessions(session=owner.name)] == [20]
            assert len([row async for row in client.timeline(owner.name)]) == 21
            assert b"deedlog.capsule.v1" in (await client.capsule(run_id)).file
            assert b"deedlog.trust.v1" in await client.trust()
            with pytest.raises(DeedlogError) as failure:
                await client.run(run_id).seal()
            assert failure.value.code == "run-sealed"

    asyncio.run(read(asyncio.run(write())))
    assert [step["name"] for step in owner.steps()[:20]] == [str(number) for number in range(20)]


def test_a_listing_follows_its_pages(owner, proxy):
    client = owner.client(proxy.url)
    client.open_run(session=owner.name).add(*[Step("tool_call", name="t", call_id=str(number)) for number in range(1100)])
    assert len({call["call_id"] for call in client.calls(session=owner.name)}) == 1100
    assert any("cursor=" in request.path for request in proxy.seen)


def test_keys_let_a_caller_repeat_a_write(owner):
    client = owner.client()
    event = Event(actor="ci", actor_kind="system", action="deploy", meta={"b": 1, "a": 2})
    assert client.append(event, idempotency_key="k1") == client.append(event, idempotency_key="k1")
    run = client.open_run(idempotency_key="k2")
    assert client.open_run(idempotency_key="k2").id == run.id
    first, second = run.add(Step("other", key="s")), run.add(Step("other", key="s"))
    assert (first[0].seq, second) == (run.id + 1, [None])
    assert run.seal(idempotency_key="k3") == run.seal(idempotency_key="k3")
    with pytest.raises(DeedlogError) as failure:
        client.open_run(session="another", idempotency_key="k2")
    assert (failure.value.code, failure.value.status) == ("key-reused", 422)


def test_a_block_seals_its_run_as_it_ends(owner):
    client = owner.client()
    with client.open_run():
        pass  # an empty run cannot be sealed
    with client.open_run() as run:
        run.add(Step("other"))
        run.seal("finished")
    for error in (ValueError, KeyboardInterrupt):
        run = client.open_run()
        run.add(Step("other"))
        with pytest.raises(error), run:
            raise error
    assert owner.ends() == ["finished", "error", "interrupted"]


def test_threads_share_a_run(owner):
    run = owner.client().open_run()
    double = run.tool(lambda number: number * 2, name="double")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(double, range(40))) == list(range(0, 80, 2))
    assert [call["outcome"] for call in owner.calls()] == ["ok"] * 40


def test_a_forked_child_and_an_exit_handler_can_record(owner):
    program = """
import atexit, os, sys, deedlog
client = deedlog.Client()
with client.open_run() as run:
    run.add(deedlog.Step("other", name="parent"))
    if os.fork() == 0:
        run.add(deedlog.Step("other", name="child"))
        sys.exit()
    os.wait()
    run.add(deedlog.Step("other", name="parent"))
atexit.register(client.open_run().add, deedlog.Step("other", name="exit"))
"""
    run_python(owner, "-W", "ignore", "-c", program)
    assert [step["name"] for step in owner.steps()] == ["parent", "child", "parent", "exit"]


def test_a_process_exits_with_generators_that_are_half_read(owner):
    program = """
import atexit, logging, deedlog
logging.disable()  # while Python takes its modules down, a write may fail
@deedlog.Client().open_run().tool
def count():
    yield 1
closed_at_exit, never_closed = count(), count()
next(closed_at_exit), next(never_closed)
atexit.register(closed_at_exit.close)
"""
    run_python(owner, "-c", program)
    assert owner.calls()[0]["outcome"] == "interrupted"


@pytest.mark.parametrize(
    "misuse",
    [
        lambda client: client.run(0),
        lambda client: client.open_run(sesion="s"),
        lambda client: client.open_run(idempotency_key="a\nb"),
        lambda client: client.run(1).add(),
        lambda client: client.run(1).add({"kind": "prompt"}),
        lambda client: client.run(1).add(Step("other", time=datetime.fromisoformat("2026-06-02"))),
        lambda client: client.run(1).decide("c1", allowed="false"),
        lambda client: client.calls(persn="ana"),
        lambda client: client.timeline(""),
        lambda client: client.capsule(1, only=""),
    ],
)
def test_a_misuse_sends_nothing(owner, proxy, misuse):
    with pytest.raises(DeedlogError) as failure:
        misuse(owner.client(proxy.url))
    assert (failure.value.code, proxy.seen) == ("invalid", [])


@pytest.mark.parametrize(
    "server",
    ["http://example.com", "http://127.0.0.1.example.com", "https://ana:pw@example.com", "https://example.com?a", "example.com", ""],
)
def test_an_unsafe_url_is_refused_before_any_request(server):
    with pytest.raises(DeedlogError, match=r"in clear|not given as a URL"):
        deedlog.Client(server, "token")


def test_plain_http_is_for_this_host_or_on_request():
    clients = [deedlog.Client(server, "token") for server in ("http://localhost:1", "http://[::1]:1/")]
    clients.append(deedlog.Client("http://example.com", "token", allow_http=True))
    assert [repr(client).split()[-1] for client in clients] == ["http://localhost:1>", "http://[::1]:1>", "http://example.com>"]


def test_a_proxy_in_the_environment_gets_no_plain_http(owner, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert owner.client().open_run().id > 0
    assert proxy.seen == []


def test_the_token_is_in_no_repr_and_no_error(owner, proxy):
    client = owner.client(proxy.url, retry_for=0)
    run = client.open_run()
    texts = [repr(client), repr(run), repr(vars(client))]
    echo = f'{{"code": "bad-token", "message": "{owner.token} is wrong"}}'.encode()
    for reply in ((401, {"Deedlog-Request": "1"}, echo), None):
        proxy.rule = lambda request, reply=reply: reply
        with pytest.raises(DeedlogError) as failure:
            run.add(Step("other"))
        assert failure.value.__context__ is None
        texts += traceback.format_exception(failure.value)
    with pytest.raises(DeedlogError) as swapped:
        deedlog.Client(owner.token, proxy.url)
    assert "[token] is wrong" in "".join(texts)
    assert owner.token not in "".join([*texts, str(swapped.value)])


def test_a_step_does_not_print_its_content_and_an_error_can_be_pickled():
    assert "hush" not in repr(Step("prompt", input="hush", output="hush", command="hush", source="hush"))
    error = pickle.loads(pickle.dumps(DeedlogError("no", "forbidden", 403, True)))
    assert (str(error), error.code, error.status, error.may_be_recorded) == ("no", "forbidden", 403, True)


def test_another_tenant_is_refused(owner):
    with pytest.raises(DeedlogError) as failure:
        owner.client(tenant="other").open_run()
    assert 400 <= failure.value.status < 500


def test_a_certificate_is_trusted_only_from_its_authority(sole_owner):
    ledger = sole_owner.ledger
    with pytest.raises(DeedlogError) as without_tls:
        sole_owner.client(ledger.url.replace("http:", "https:")).open_run()
    request = "req -x509 -newkey ed25519 -nodes -keyout tls.key -out tls.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split()], cwd=ledger.folder, check=True, capture_output=True)
    ledger.stop()
    ledger.serve("--tls-cert", "tls.pem", "--tls-key", "tls.key")
    with pytest.raises(DeedlogError) as unknown:
        sole_owner.client().open_run()
    assert (without_tls.value.code, unknown.value.code) == ("untrusted", "untrusted")
    assert sole_owner.client(ca_file=ledger.folder / "tls.pem").open_run().id > 0
