"""A failure's subject, place and tail: the same each time for one cause, and different for another."""

import pytest

from failsig.logs import (
    failure_from_line,
    failures_from_test,
    pick_from_text,
    with_subject_and_place,
    without_scope,
)
from failsig.logs.tails import MAX_TAIL_CHARS
from failsig.records import Failure
from logs.runner_logs import ONE_FAILURE

PLACES = {
    "pytest": "heat (oven.py) < test_heats (test_oven.py)",
    "unittest": "test_heats (test_oven.py)",
    "Surefire": "OvenTest.heats (OvenTest.java)",
    "Gradle": "OvenTest.heats (OvenTest.java)",
    "go test": "oven_test.go",
    "Ginkgo": "oven_test.go",
    "cargo test": "oven.rs",
    "Jest": "oven.test.js",
    "Vitest": "oven.spec.mjs",
    "Mocha": "oven.js",
    "Playwright": "oven.spec.ts",
    "node:test": "oven.mjs",
    "TAP": "oven.mjs",
    "bats": "oven.bats",
    "prove": "oven.t",
    "RSpec": "oven_spec.rb",
    "Minitest": "oven_test.rb",
    "PHPUnit": "OvenTest.php",
    "GoogleTest": "oven_test.cc",
    "dotnet test": "OvenTests.Heats (OvenTests.cs)",
    "xcodebuild": "OvenTests.swift",
}
RACE = """\
==================
WARNING: DATA RACE
Write at 0x00c0000a4010 by goroutine 8:
  example.com/shop/oven.(*Oven).{}()
      /srv/shop/oven/oven.go:52 +0x64

Previous read at 0x00c0000a4010 by goroutine 7:
  runtime.mapaccess1()
      /usr/local/go/src/runtime/map.go:9 +0x0
  example.com/shop/oven.(*Oven).{}()
      /srv/shop/oven/oven.go:31 +0x3c
==================
--- FAIL: TestHeats (0.41s)
    testing.go:1490: race detected during execution of test
"""
LEAK = """\
Direct leak of {} byte(s) in 1 object(s) allocated from:
    #0 0x7f2eeaeb89cf in __interceptor_malloc ../../../../src/libsanitizer/asan/asan_malloc_linux.cpp:69
    #1 0x556935707166 in {} /srv/shop/leak.c:2
    #2 0x556935707171 in main /srv/shop/leak.c:7
    #3 0x7f2eeac45249 in __libc_start_call_main ../sysdeps/nptl/libc_start_call_main.h:58

"""
LIBRARY_FRAMES = "".join(f"\tat java.util.Stream.step{n}(Stream.java:{n})\n" for n in range(60))


def leaks(*sites):
    blocks = "".join(LEAK.format(8 * len(site), site) for site in sites)
    return f"==7==ERROR: LeakSanitizer: detected memory leaks\n\n{blocks}SUMMARY: AddressSanitizer: 8 byte(s) leaked\n"


@pytest.mark.parametrize("runner", PLACES)
def test_the_place_is_in_the_projects_own_code_and_in_the_tail(runner):
    (failure,) = pick_from_text(ONE_FAILURE[runner])
    assert failure.place == PLACES[runner]
    assert PLACES[runner].partition(" < ")[0].rpartition("(")[2].rstrip(")") in failure.tail


@pytest.mark.parametrize("runner", PLACES)
def test_another_checkout_or_line_is_the_same_place(runner):
    moved = ONE_FAILURE[runner].replace("/srv/shop", "/w/7").replace(":1", ":71").replace("$0", "$4")
    assert pick_from_text(moved)[0].place == PLACES[runner]


def test_the_place_is_that_of_the_root_cause_in_the_tests_own_organisation():
    body = (
        "a.WrapException: x\n\tat com.shop.Outer.run(Outer.java:1)\nCaused by: java.io.IOException: y\n"
        "\tat org.vendor.Pool.take(Pool.java:2)\n\tat com.shop.Oven$2.heat(Oven.java:3)\n"
    )
    assert (
        failures_from_test("com.shop.OvenTest.heats", "", body)[0].place
        == "Oven.heat (Oven.java) < Outer.run (Outer.java)"
    )


def test_neither_a_thread_dump_nor_an_assertion_helper_is_the_place():
    log = (
        "[ERROR] com.shop.OvenTest.heats  Time elapsed: 1 s  <<< ERROR!\njava.lang.AssertionError: late\n"
        + "detail\n" * 20
        + '"fan" tid=7\njava.lang.Thread.State: WAITING\n\tat com.shop.Fan.spin(Fan.java:3)\n\n'
        + "\tat com.shop.Checks.assertHot(Checks.java:3)\n\tat com.shop.OvenTest.heats(OvenTest.java:9)\n"
    )
    assert pick_from_text(log)[0].place == "OvenTest.heats (OvenTest.java)"


def test_a_watchdogs_trace_gives_no_place():
    body = "org.junit.TestTimedOutException: test timed out after 5 seconds\n\tat com.shop.Oven.poll(Oven.java:3)\n"
    assert failures_from_test("t", "", body)[0].place == ""


@pytest.mark.parametrize(
    "body",
    [
        f"java.io.IOException: {'y' * 200}\n{LIBRARY_FRAMES}\tat com.shop.Oven.heat(Oven.java:3)\n",
        'Traceback (most recent call last):\n  File "/srv/Oven.py", line 3, in heat\n'
        + f'  File "/x/site-packages/a.py", line 1, in f\n    {"z" * 290}\n' * 30
        + f"OSError: {'y' * 200}\n",
    ],
    ids=["below", "above"],
)
def test_the_tail_reaches_the_first_own_frame_however_far_it_is(body):
    for failure in (failures_from_test("t", "", body)[0], pick_from_text(body)[0]):
        assert "Oven." in failure.tail
        assert "yyy" in failure.tail
        assert len(failure.tail) <= MAX_TAIL_CHARS


def test_a_traceback_without_its_heading_still_gives_a_place():
    log = '  File "check-oven", line *, in testHeats\n    b.wait("#door")\n*\n'
    log += 'lib.Error: timeout\nwait_js(is_open("#door"))'
    (failure,) = pick_from_text(log)
    assert (failure.place, failure.subject) == ("testHeats (check-oven)", 'is_open("#door")')


@pytest.mark.parametrize(
    ("line", "subject"),
    [
        ("curl: (6) Could not resolve host: mirror.example.com", "mirror.example.com"),
        ("Error: getaddrinfo ENOTFOUND api.example.com", "api.example.com"),
        ("fatal: unable to access 'https://bot:pw@git.example.com/a.git/': reset", "git.example.com"),
        ("java.net.UnknownHostException: runner-4f2a", "runner-N"),
        ("HTTPConnectionPool(host='minio1', port=80)", "minioN"),
        ("Error -2 connecting to auth.corp.internal:6379.", "auth.corp.internal"),
        ("Get http://localhost:4312/health: refused", ""),
        ("Get http://10.0.0.7:4312/health: refused", ""),
        ("ModuleNotFoundError: No module named 'scipy'", "scipy"),
        ("Module not found: Can't resolve 'left-pad' in 'src'", "left-pad"),
        ("E: Unable to locate package libvips7", "libvips7"),
        ("Could not find artifact com.shop:oven:jar:2 in central", "com.shop:oven"),
        ("a.c:(.text+0x9): undefined reference to `zlib_open'", "zlib_open"),
        ("Oven.java:[7,5] cannot find symbol: class Tray", "Tray"),
        ("AttributeError: 'Oven' object has no attribute 'door'", "door"),
        ("NameError: name 'colum' is not defined", "colum"),
        ("ci.sh: line 3: jq: command not found", "jq"),
        ("OSError: No space left on device: '/tmp/a'", ""),
    ],
)
def test_the_subject_of_a_line(line, subject):
    assert failure_from_line(line).subject == subject


@pytest.mark.parametrize(
    ("body", "subject"),
    [
        ("Error: expect(locator).toBeVisible() failed\n\nLocator: getByText('Hot')\n", "getByText('Hot')"),
        ("Error: click: Timeout\nCall log:\n  - waiting for locator('#row-81234') to be visible", "locator('#row-N')"),
        ("AssertionError: Timed out: Expected to find element: `.door img`, but never found it.", ".door img"),
        ('NoSuchElementException: {"method":"css selector","selector":"#door"}', "#door"),
    ],
)
def test_the_subject_of_a_browser_test_is_its_locator(body, subject):
    assert failures_from_test("t", "", body)[0].subject == subject


def test_a_race_is_known_by_its_two_sides_in_either_order():
    (one,), (same,), (other,) = (pick_from_text(RACE.format(*pair)) for pair in ("ab", "ba", "ac"))
    assert (one.test, one.subject) == ("TestHeats", "oven.(*Oven).a and oven.(*Oven).b")
    assert (one.message, one.subject, one.place) == (same.message, same.subject, same.place)
    assert one.subject != other.subject
    assert failures_from_test("TestHeats", "Failed", RACE.format(*"ab"))[0].subject == one.subject


def test_each_leak_is_a_failure_with_its_own_place():
    known, new = pick_from_text(leaks("tray", "rack_open"))
    assert (known.place, new.place) == ("tray (leak.c) < main (leak.c)", "rack_open (leak.c) < main (leak.c)")
    assert pick_from_text(leaks("tray"))[0].message == known.message


def test_a_failure_from_elsewhere_gets_its_subject_and_place():
    tail = "java.net.UnknownHostException: a.example.com\n\tat com.shop.Oven.heat(Oven.java:3)"
    failure = with_subject_and_place(Failure("text", tail.partition("\n")[0], tail=tail))
    assert (failure.subject, failure.place) == ("a.example.com", "Oven.heat (Oven.java)")


@pytest.mark.parametrize(
    ("runner", "test", "alone"),
    [
        ("Jest", "oven.test.js :: oven › heats", "oven › heats"),
        ("go test", "example.com/shop/oven :: TestHeats", "TestHeats"),
        ("nextest", "shop :: oven::heats", "oven::heats"),
        ("Karma", "Chrome Headless :: oven heats", "oven heats"),
        ("Playwright", "[firefox] › oven.spec.ts › heats", "[firefox] › oven.spec.ts › heats"),
        ("Robot Framework", "Heats", "Heats"),
    ],
)
def test_a_tests_name_holds_its_file_or_project(runner, test, alone):
    (failure,) = pick_from_text(ONE_FAILURE[runner])
    assert (failure.test, without_scope(failure.test)) == (test, alone)
