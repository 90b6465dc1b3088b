"""A cause is found under a wrapper's prefix, banner or closing line, and among lines that every run prints."""

import json

import pytest

from failsig.logs import failure_from_line, pick_from_text, read_log_text, read_passing_log
from logs.runner_logs import ONE_FAILURE
from logs.test_picking import EXIT, TRACE, step

JEST, GO = ONE_FAILURE["Jest"], ONE_FAILURE["go test"]
NOISE = "ERROR: could not open cache 17: permission denied\n"


def under(prefix, text):
    return [f"{prefix}{line}\n" for line in text.splitlines()]


def first(log, **options):
    return read_log_text(log, **options).failures[0].text


@pytest.mark.parametrize(
    "prefix",
    [
        "packages/oven test: ",
        "@shop/oven: ",
        "oven:test:unit: ",
        "oven_1   | ",
        "#12 3.045 ",
        "[oven] ",
        "    default: ",
        "7: ",
        "-- ",
        "[ci] web-1  | ",
        "OUT>",
        "> ",
        "STDOUT: ",
    ],
)
def test_a_prefix_is_found_and_taken_off(prefix):
    log = ONE_FAILURE["pytest"]
    assert pick_from_text("".join(under(prefix, log))) == pick_from_text(log)


def test_a_prefix_may_hold_a_clock():
    log = "".join(f"2026/01/02 10:00:{n:02} (ci) {line}" for n, line in enumerate(under("", ONE_FAILURE["pytest"])))
    assert read_log_text(log) == read_log_text(ONE_FAILURE["pytest"])


def test_interleaved_packages_are_read_apart_and_keep_their_line_numbers():
    pairs = zip(under("oven test: ", JEST), under("till test: ", JEST.replace("oven", "till")), strict=True)
    picked = read_log_text("".join(line for pair in pairs for line in pair))
    failures, account = picked.failures, picked.account
    assert [(failure.test, failure.message, failure.line_number) for failure in failures] == [
        ("oven.test.js :: oven › heats", "the oven stayed cold", 5),
        ("till.test.js :: till › heats", "the till stayed cold", 6),
    ]
    assert (account.failed_tests, account.picked_tests) == (2, 2)


def test_gos_events_are_read_as_its_text():
    def events(package):
        lines = GO.replace("oven\t", f"{package}\t").splitlines(keepends=True)
        return [json.dumps({"Action": "output", "Package": package, "Output": line}, separators=",:") for line in lines]

    picked = read_log_text("\n".join(e for pair in zip(events("a"), events("b"), strict=True) for e in pair))
    failures, account = picked.failures, picked.account
    assert [failure.test for failure in failures] == [f"example.com/shop/{name} :: TestHeats" for name in "ab"]
    assert account.passed_tests == 2


def test_a_tools_own_label_is_kept():
    assert first("".join(f"cp: cannot stat '{name}': No such file\n" for name in "abc") + EXIT).startswith("cp: ")


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (
            "FAIL a.test.js\n  ● Test suite failed to run\n\n    Jest is confused\n\n    SyntaxError: no export\n",
            "SyntaxError: no export",
        ),
        (
            "not ok 1 a\n  ---\n  stack: |-\n    node:run:107\n      run(\n      ^\n\n    TypeError: no f\n  ...\n",
            "TypeError: no f",
        ),
        ("not ok 1 a\n  ---\n  exitcode: 139\n  stack: |-\n  ...\n", "exitcode: 139"),
        ("╷\n│ Error: no bucket is named oven\n│ \n│   on a.tf line 4\n╵\n", "Error: no bucket is named oven"),
        (
            "Bot encountered '1' error(s) during execution\n+---+\n| Type | Error |\n+---+\n| npm | no_lock |\n+---+\n",
            "npm: no_lock",
        ),
        ("##[error]The request failed with these errors:\n - No board is named oven\n", "No board is named oven"),
        (TRACE.replace("KeyError: 'site'", "pool.ChildFailed:\n\n-- Worker 0 said:") + TRACE, "KeyError: 'site'"),
        ("____ test_a ____\nE   pool.ChildFailed:\n" + "".join(under("E   ", TRACE)), "KeyError: 'site'"),
        (
            "Warning: An error occurred: the image is damaged.\n+ docker compose down\nerror: no such network\n",
            "the image is damaged",
        ),
        ("Unknown switch 'j'\nUsage: run [options]\n   -t  Fail if a test cannot finish in time\n", "switch 'j'"),
        ("*****\n*** DEPLOY FAILED ***\n*****\nthe chart has an empty values file\n", "values file"),
        ("gh: set GH_TOKEN to use this tool\n", "GH_TOKEN"),
    ],
    ids=[
        "banner",
        "source",
        "exit code",
        "box",
        "table",
        "colon",
        "child",
        "pytest's child",
        "clean-up",
        "usage",
        "stars",
        "only",
    ],
)
def test_the_cause_behind_a_wrapper(output, cause):
    assert cause in first(step("./ci", output + EXIT))


def test_a_plugins_notice_is_no_cause():
    log = "ERROR: Step 'Publish results' failed: no workspace\n[Checks API] No publisher found.\nFinished: FAILURE\n"
    assert "no workspace" in first(log)


def test_a_travis_command_of_several_lines_is_not_output():
    command = 'make \\\n  || echo "Error: cannot build"\n  test -f out'
    assert (
        first(f'$ {command}\nno rule for the oven\nThe command "{command}" exited with 1.\n') == "no rule for the oven"
    )


def test_the_last_words_of_a_failed_job_are_its_cause_and_no_excuse():
    log = "checking\n" * 30 + "Unread field: Oven.door\n"
    assert read_log_text(log).failures == ()
    picked = read_log_text(log, failed=True)
    failures, account = picked.failures, picked.account
    assert [failure.text for failure in failures] == ["Unread field: Oven.door"]
    assert account.left_over == ("no line of its log says what went wrong",)


def test_a_line_that_passing_runs_print_is_no_cause():
    routine = read_passing_log([NOISE + TRACE + "packed 31 levels\n"]).routine_lines
    log = "level 9 has a missing door\n" + TRACE + NOISE.replace("17", "52")
    assert "door" not in first(log)
    assert [failure.text for failure in read_log_text(log, routine=routine).failures] == ["level 9 has a missing door"]


def test_a_routine_line_does_not_stand_beside_a_failed_test():
    log = NOISE + ONE_FAILURE["pytest"]
    assert [
        len(read_log_text(log, routine=known).failures) for known in ((), read_passing_log([NOISE]).routine_lines)
    ] == [2, 1]


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ("error: the lint found 0 faults", "error: the lint found 3 faults"),
        ("error: the server said 404", "error: the server said 503"),
        ("FAILED a.py::test_a - KeyError: 1", "FAILED a.py::test_a - KeyError: 1"),
    ],
)
def test_what_a_passing_run_does_not_make_routine(passing, failing):
    assert first(failing, routine=read_passing_log([passing]).routine_lines) == first(failing)


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace('"', "”").replace("'", "’").replace(" - ", " – ").replace(" -- ", " — "),
        lambda text: text.replace("é", "e\u0301").replace("...", "…"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r")[:-1] + "\n",
    ],
    ids=["no-break spaces", "typeset", "decomposed", "CR", "CR and a last LF"],
)
def test_pasted_text_gives_the_same_result(paste):
    line = "FAILED a.py::test_café - KeyError: 'thé'...\n"
    assert failure_from_line(paste(line)) == failure_from_line(line)
    for log in (line + TRACE, *ONE_FAILURE.values()):
        assert read_log_text(paste(log)) == read_log_text(log)
