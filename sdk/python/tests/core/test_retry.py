import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deedlog import DeedlogError, Step
from support.proxy import LOSE_REPLY, PASS, Proxy

SERVER = {"Deedlog-Request": "1"}


def in_turn(*actions):
    """Returns a rule that takes these actions, and then passes all."""
    left = list(actions)
    return lambda request: left.pop(0) if left else PASS


def failure_of(run):
    with pytest.raises(DeedlogError) as failure:
        run.add(Step("other"))
    return failure.value.code, failure.value.may_be_recorded


def test_a_write_whose_reply_is_lost_is_recorded_once(owner, proxy):
    def lose_each_first_reply(request):
        is_first = proxy.seen.count(request) == 1
        return LOSE_REPLY if is_first else PASS

    proxy.rule = lose_each_first_reply
    with owner.client(proxy.url).open_run() as run:
        assert run.tool(lambda: "done", name="refund")() == "done"
    assert [step["kind"] for step in owner.steps()] == ["tool_call", "tool_result"]
    assert owner.ends() == ["closed"]
    # Each request came twice, with the same key and the same bytes.
    assert proxy.seen[::2] == proxy.seen[1::2]


def test_a_busy_server_is_given_the_time_that_it_asks_for(owner, proxy):
    run = owner.client(proxy.url).open_run()
    proxy.rule = in_turn((502, {}, b""), (429, {**SERVER, "Retry-After": "1"}, b'{"code": "overloaded", "message": "full"}'))
    began = time.monotonic()
    run.add(Step("other"))
    assert time.monotonic() - began >= 1
    assert len(owner.steps()) == 1


def test_a_write_outlasts_a_restart_of_the_server(sole_owner):
    run = sole_owner.client().open_run()
    sole_owner.ledger.stop()
    restart = threading.Timer(0.2, sole_owner.ledger.serve)
    restart.start()
    run.add(Step("other"))
    restart.join()
    assert len(sole_owner.steps()) == 1


def test_a_server_that_is_down_has_recorded_nothing_and_is_waited_out_once(sole_owner):
    run = sole_owner.client(retry_for=0.5).open_run()
    sole_owner.ledger.stop()
    began = time.monotonic()
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(failure_of, [run] * 20)) == [("unavailable", False)] * 20
    assert 0.5 <= time.monotonic() - began < 20 * 0.5 / 2


def test_a_refusal_does_not_undo_an_earlier_doubt(owner, proxy):
    run = owner.client(proxy.url).open_run()
    refusal = (401, SERVER, b'{"code": "bad-token", "message": "revoked"}')
    proxy.rule = in_turn(refusal, LOSE_REPLY, refusal)
    assert failure_of(run) == ("bad-token", False)
    assert failure_of(run) == ("bad-token", True)


def test_a_server_that_hangs_is_given_up_on(owner, proxy):
    run_id = owner.client().open_run().id
    released = threading.Event()
    proxy.rule = lambda request: released.wait() and None
    assert failure_of(owner.client(proxy.url, timeout=0.1, retry_for=0).run(run_id)) == ("unavailable", True)
    released.set()


@pytest.mark.parametrize(
    "reply",
    [
        (200, {}, b"<html>Please sign in</html>"),
        (200, SERVER, b'{"receipts": []}'),
        (200, SERVER, b'{"receipts": [{"seq": 0, "hash": ""}]}'),
        (200, SERVER, b"\xff"),
        (404, SERVER, b"[]"),
    ],
)
def test_what_is_no_receipt_is_not_taken_for_one(owner, proxy, reply):
    proxy.rule = lambda request: reply
    assert failure_of(owner.client(proxy.url).run(1)) == ("not-deedlog", True)
    assert len(proxy.seen) == 1


def test_the_token_follows_no_redirect(owner, proxy):
    target = Proxy(owner.ledger.url)
    proxy.rule = lambda request: (307, {"Location": target.url + request.path}, b"")
    with pytest.raises(DeedlogError, match="redirect"):
        owner.client(proxy.url).open_run()
    target.close()
    assert target.seen == []
