import pytest

from failsig import Triage
from failsig.logs.failures import failures_from_test
from failsig.logs.tails import chain_of

HEADING = "[ERROR] org.acme.shop.CartTest.testCheckout  Time elapsed: 9.1 s  <<< ERROR!"
LIBRARY = ["\tat java.util.concurrent.FutureTask.run(FutureTask.java:266)"] * 30
IN_THE_TEST = "\tat org.acme.shop.CartTest.testCheckout(CartTest.java:40)"
THREAD = [
    '"worker-1" daemon prio=5 tid=71 timed_waiting',
    "java.lang.Thread.State: TIMED_WAITING",
    "        at java.lang.Thread.sleep(Native Method)",
    "        at org.acme.shop.Sweeper.run(Sweeper.java:12)",
]


def from_a_log(trace, tmp_path):
    (tmp_path / "job.log").write_text("\n".join([HEADING, *trace, "", "[INFO] Results:"]))
    return Triage().score(tmp_path / "job.log").jobs[0].failures[0]


def from_a_report(trace, _):
    return failures_from_test("org.acme.shop.CartTest.testCheckout", "", "\n".join(trace))[0]


@pytest.mark.parametrize("read", [from_a_log, from_a_report])
def test_the_place_is_found_after_a_long_thread_dump(read, tmp_path):
    error = ["java.util.concurrent.TimeoutException: Gave up waiting. Threads:", ""]
    failure = read([*error, *THREAD * 2000, "", "\tat org.acme.test.Waits.until(Waits.java:9)", IN_THE_TEST], tmp_path)
    assert failure.place == "Waits.until (Waits.java) < CartTest.testCheckout (CartTest.java)"
    assert "Sweeper" not in failure.tail


@pytest.mark.parametrize("read", [from_a_log, from_a_report])
def test_the_tail_keeps_the_chain_and_the_tests_own_frame(read, tmp_path):
    chain = [
        "org.acme.shop.CheckoutException: the order was not placed",
        "Caused by: java.util.concurrent.ExecutionException: the payment failed",
        "Caused by: java.lang.IllegalStateException: the till is closed",
    ]
    till = [f"\tat org.acme.shop.Till.{name}(Till.java:7)" for name in ("open", "ring")]
    failure = read([chain[0], *LIBRARY, IN_THE_TEST, chain[1], *LIBRARY, chain[2], *till, *LIBRARY], tmp_path)
    assert chain_of(failure.tail) == chain
    assert failure.tail.split("\n")[:3] == [chain[0], IN_THE_TEST, chain[1]]
    assert failure.message.endswith("the till is closed")


def test_a_python_chain_is_kept_too():
    frames = [f'  File "/app/shop/step{n}.py", line 3, in step{n}\n    step()' for n in range(20)]
    start, link = "Traceback (most recent call last):", "The above exception was the direct cause of the following"
    trace = [start, *frames, "KeyError: 'till'", "", link, "", start, *frames, "shop.CheckoutError: no order"]
    assert chain_of(from_a_report(trace, None).tail) == ["KeyError: 'till'", "shop.CheckoutError: no order"]
