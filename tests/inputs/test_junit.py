"""JUnit XML."""

from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs import JobDefaults, read_jobs
from failsig.inputs.formats.reports import files
from failsig.support.problems import Problems

FAILURE = '<failure message="expected 1 but was 2"/>'
GO = '<properties><property name="go.version" value="go1.24"/></properties>'
COUNTED_ONLY = '<testsuite tests="3" errors="1"/>'


def case(name, children="", owner="a.Cart"):
    return f'<testcase classname="{owner}" name="{name}">{children}</testcase>'


def suite(*cases, name="suite"):
    return f'<testsuite name="{name}" timestamp="2026-03-14T22:38:01">{"".join(cases)}</testsuite>'


def gradle(*cases):
    counters = 'tests="2" skipped="0" failures="1" errors="0"'
    run = 'timestamp="2026-03-14T22:38:01" hostname="a" time="1"'
    return f'<testsuite name="a.Cart" {counters} {run}><properties/>{"".join(cases)}</testsuite>'


def read(xml, problems=None):
    Path("report.xml").write_bytes(xml if isinstance(xml, bytes) else xml.encode())
    [job] = read_jobs(["report.xml"], problems or Problems())
    return job


def test_failures_are_counted_from_the_cases():
    nested = suite(suite(case("deep", "<error/>")), case("ok"), case("off", "<skipped/>"), case("sum", FAILURE * 2))
    job = read(f'<testsuites xmlns="urn:junit">{nested}</testsuites>')
    assert [failure.test for failure in job.failures] == ["a.Cart.deep", "a.Cart.sum"]
    assert "expected 1 but was 2" in job.failures[1].message
    assert (job.name, job.conclusion, job.time.day) == ("report", "failure", 14)
    assert read(suite(case("ok"))).conclusion == "success"


@pytest.mark.parametrize(
    ("xml", "passed_on_retry"),
    [
        (suite(case("t", "<flakyFailure><stackTrace>java.io.IOException: x</stackTrace></flakyFailure>")), True),
        (gradle(case("t", FAILURE), case("t", FAILURE), case("t")), True),
        (gradle(case("[1] true", FAILURE), case("[1] true")), False),
        (suite(case("t", FAILURE), case("t")), True),
        (suite(case("t", FAILURE), case("t"), case("rows"), case("rows")), False),
        (suite(case("is empty", FAILURE), case("is empty")), False),
        (suite(case("t", FAILURE + "<rerunFailure/>")), False),
        (suite(case("t", FAILURE + "<flakyFailure/>")), False),
        (gradle(case("t"), case("t", FAILURE)), False),
        (gradle(case("t", FAILURE), case("t"), case("t", FAILURE)), False),
        (gradle(case("t", FAILURE), case("t", "<skipped/>")), False),
        (f"<testsuites>{suite(case('t', FAILURE))}{suite(case('t'))}</testsuites>", False),
        (f'<testsuites name="jest tests">{suite(case("t", FAILURE), case("t"))}</testsuites>', False),
        (suite(GO, case("TestA", FAILURE, "a/b"), case("TestA", owner="a/b")), True),
        (suite(GO, case("TestA", FAILURE, "a/b"), case("TestA", owner="a/c")), False),
        (
            suite(
                case("t", FAILURE), case("t", '<properties><property name="repetition" value="Retry 1"/></properties>')
            ),
            True,
        ),
    ],
    ids=range(16),
)
def test_only_a_later_pass_of_the_same_test_is_a_retry(xml, passed_on_retry):
    job = read(xml)
    assert [failure.passed_on_retry for failure in job.failures] == [passed_on_retry]
    assert job.conclusion == ("success" if passed_on_retry else "failure")


@pytest.mark.parametrize(
    ("xml", "attempts"),
    [
        (suite(case("adds", FAILURE)), 1),
        (suite(case("adds up", FAILURE), case("adds up", FAILURE)), 1),
        (gradle(case("adds", FAILURE), case("adds", FAILURE)), 2),
        (suite(case("adds"), case("adds", FAILURE), name="pytest"), 2),
        (suite(case("sums"), case("adds", FAILURE), name="pytest"), 1),
        (suite(case("adds", FAILURE + '<rerunFailure message="late"/>' * 5)), 6),
        (suite(case("adds", "<failure>Error: late\n    Retry #1 ───\nError: late</failure>")), 2),
    ],
)
def test_failed_attempts_are_counted(xml, attempts):
    assert read(xml).failures[0].attempts == attempts


def test_each_error_in_the_body_of_one_result_is_a_failure():
    body = "    a_test.go:3: timed out\n    a_test.go:4: Total() = 3, want 4"
    job = read(suite(case("TestAdds", f'<failure message="Failed">{body}</failure>')))
    assert [failure.message for failure in job.failures] == ["timed out", "Total() = 3, want 4"]
    assert (job.account.failed_tests, job.account.picked_tests) == (1, 1)


def test_each_row_of_a_data_driven_test_is_a_failure():
    job = read(suite(case("sum[a]", FAILURE), case("sum[b]", FAILURE)))
    assert [failure.test for failure in job.failures] == ["a.Cart.sum[a]", "a.Cart.sum[b]"]
    assert len(read(suite(case("sum", FAILURE), case("sum", '<error message="no rows"/>'))).failures) == 2


def test_each_subtest_that_fails_in_its_own_way_is_a_failure():
    job = read(suite(case("sum", FAILURE + '<failure message="no rows"/>' + FAILURE)))
    assert [failure.message for failure in job.failures] == ["expected 1 but was 2", "no rows"]


def test_a_suite_that_counts_failures_and_lists_no_test_failed():
    job = read(COUNTED_ONLY)
    assert (job.conclusion, job.failures) == ("failure", ())


def test_listed_failures_do_not_hide_those_that_are_only_counted():
    job = read(f"<testsuites>{suite(case('t', '<flakyError/>'))}{COUNTED_ONLY}</testsuites>")
    assert (job.conclusion, job.account.failed_tests, job.account.picked_tests) == ("failure", 1, 0)
    job = read(f'<testsuites failures="1" errors="1">{suite(case("t", FAILURE))}{COUNTED_ONLY}</testsuites>')
    assert (job.account.failed_tests, job.account.picked_tests) == (2, 1)


def test_counters_may_include_retries():
    job = read(f'<testsuite failures="2">{case("t", "<flakyFailure/>" * 2)}</testsuite>')
    assert (job.conclusion, job.account.failed_tests, job.account.passed_tests) == ("success", 0, 1)


@pytest.mark.parametrize(("given", "conclusions"), [(None, []), ("failure", ["failure"])])
def test_an_empty_report_shows_no_job_to_have_passed(given, conclusions):
    Path("a.xml").write_text('<testsuite tests="0" errors="0"/>')
    problems = Problems()
    jobs = read_jobs(["a.xml"], problems, defaults=JobDefaults(conclusion=given))
    assert [job.conclusion for job in jobs] == conclusions
    assert not problems.complete


def test_a_test_that_ctest_could_not_start_failed():
    assert read(suite(case("t", '<skipped message="Unable to find executable"/>'))).conclusion == "failure"


def test_a_go_subtest_that_passed_on_rerun_takes_its_parent_along():
    silent = '<failure message="Failed">=== RUN   TestA\n--- FAIL: TestA (0.01s)</failure>'
    results = [("TestA/x", FAILURE), ("TestA", silent), ("TestA/x", ""), ("TestA", "")]
    job = read(suite(GO, *(case(name, result, "example.com/pkg") for name, result in results)))
    assert [(failure.test, failure.passed_on_retry) for failure in job.failures] == [
        ("example.com/pkg :: TestA/x", True)
    ]


def test_playwright_tests_are_named_with_their_project():
    body = "  [firefox] › a.spec.ts:4:3 › cart › pays ──\n\n    TypeError: total is undefined"
    failed = case("cart › pays", f'<failure message="a.spec.ts:4:3 pays">{body}</failure>', "a.spec.ts")
    projects = {"firefox": failed, "webkit": case("cart › pays", owner="a.spec.ts")}
    suites = "".join(f'<testsuite name="a.spec.ts" hostname="{host}">{of}</testsuite>' for host, of in projects.items())
    [failure] = read(f'<testsuites id="">{suites}</testsuites>').failures
    assert failure.text == "[firefox] › a.spec.ts › cart › pays - TypeError: total is undefined"
    assert not failure.passed_on_retry


def test_colour_codes_do_not_spoil_the_xml():
    job = read(suite(case("t", "<failure>\x1b[31mKeyError:&#27;[0m total\x08</failure>")))
    assert job.failures[0].message == "KeyError: total"


def test_a_flake_does_not_hide_a_failure():
    job = read(suite(case("flake", "<flakyError/>"), case("broken", FAILURE)))
    assert (job.conclusion, job.failures[0].test) == ("failure", "a.Cart.broken")


def test_pytest_tests_are_named_as_in_its_log():
    job = read(suite(case("test_sum[1]", FAILURE, "tests.test_cart.TestCart"), name="pytest"))
    assert job.failures[0].test == "tests/test_cart.py::TestCart::test_sum[1]"


def test_go_keeps_the_error_in_the_body_and_fails_parents_too():
    parent = case("TestA", '<failure message="Failed"/>', "example.com/pkg")
    child = case("TestA/empty", '<failure message="Failed">    a_test.go:9: got 3 items</failure>', "example.com/pkg")
    [failure] = read(suite(parent, child)).failures
    assert failure.test == "example.com/pkg :: TestA/empty"
    assert "got 3 items" in failure.message


@pytest.mark.parametrize(
    ("owner", "name", "test"),
    [
        ("example.com/cart", "TestSum", "example.com/cart :: TestSum"),
        ("cart::basic", "sums_up", "cart::basic :: sums_up"),
        ("Cart", "Cart sums up", "Cart sums up"),
        ("Cart › totals", "sums up", "Cart › totals › sums up"),
        ("", "sums up", "sums up"),
    ],
)
def test_other_runners_tests_are_named_as_in_their_logs(owner, name, test):
    assert read(suite(case(name, FAILURE, owner))).failures[0].test == test


@pytest.mark.parametrize(
    "result",
    [
        '<failure message="Traceback (most recent call last):&#10;  File &quot;a.py&quot;, line 1, in f&#10;'
        'KeyError: total"/>',
        "<error>  ● Test suite failed to run\n\n    KeyError: total</error>",
        "<failure>Shop\\CartTest::testSum\nKeyError: total</failure>",
        '<failure message="The following error originated from x">The following error\n\n  > KeyError: total</failure>',
        '<failure message="self = 1 def test(self): E KeyError: total">self = 1\n  E KeyError: total</failure>',
    ],
    ids=["unittest", "Jest", "PHPUnit", "Cypress", "old pytest"],
)
def test_a_runners_own_words_are_not_the_error(result):
    assert read(suite(case("t", result))).failures[0].message == "KeyError: total"


def test_the_cause_of_a_bare_exit_code_is_taken_from_the_output():
    output = "<system-out>ModuleNotFoundError: No module named 'yaml'</system-out>"
    [failure] = read(suite(case("t", '<error message="exited with error code 1"/>'), output)).failures
    assert "No module named 'yaml'" in failure.message


@pytest.mark.parametrize(
    ("declared", "saved"), [("UTF-16", "utf-16"), ("ISO-8859-1", "latin-1"), ("UTF-8", "utf-16"), ("UTF-16", "utf-8")]
)
def test_xml_may_declare_its_encoding(declared, saved):
    xml = f'<?xml version="1.0" encoding="{declared}"?>' + suite(case("é", FAILURE))
    assert read(xml.encode(saved)).failures[0].test == "a.Cart.é"


def test_a_cut_off_report_keeps_its_failures():
    problems = Problems()
    assert len(read(suite(case("a", FAILURE), case("b"))[:-30], problems).failures) == 1
    assert "report.xml: the XML is cut off" in problems.messages[0]
    assert not problems.complete


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (suite(case("a"), case("b"))[:-30], "cut off"),
        ("<testsuite>\n<a></b>", "not well-formed: mismatched tag: line 2"),
        ("<project/>", "report: its root is <project>"),
        ("<testsuite>" * 101, "limit of 100 levels"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><testsuite name="&e;"/>', "declares entities"),
        ('<?xml version="1.0" encoding="klingon"?><testsuite/>', "encoding"),
        (suite(" " * 1_000_001), "limit of 1 MB"),
    ],
    ids=range(7),
)
def test_reports_that_are_refused(xml, cause, monkeypatch):
    monkeypatch.setattr(files, "MAX_REPORT_MEGABYTES", 1)
    with pytest.raises(InputError, match=cause):
        read(xml)


def test_the_reports_of_one_build_are_one_job():
    Path("a.xml").write_text(suite(case("ok")))
    Path("b.xml").write_text(suite(case("sum", FAILURE)))
    assert [job.conclusion for job in read_jobs(["."], Problems())] == ["success", "failure"]
    defaults = JobDefaults(name="unit", sha="abc")
    [job] = read_jobs(["."], Problems(), defaults=defaults)
    assert (job.name, job.conclusion, len(job.failures)) == ("unit", "failure", 1)
    assert list(read_jobs(["b.xml", "a.xml"], Problems(), defaults=defaults)) == [job]


@pytest.mark.parametrize(
    ("name", "failed", "flaky", "words"),
    [
        ("bazel-suite-logs", 1, 0, "non_existent_package"),
        ("edge-multiresult", 2, 0, "test that errors"),
        ("go-build-error", 3, 0, "undefined: x"),
        ("go-subtests", 2, 0, "error message"),
        ("jest-basic", 4, 0, "toBeTruthy"),
        ("nextest-flaky-rerun", 1, 1, "test_failure_assert"),
        ("pytest-xfail", 2, 0, "assert False"),
        ("surefire-flakyFailure", 0, 1, "obvious fail"),
        ("surefire-rerunFailure", 1, 0, "built to fail"),
    ],
)
def test_real_reports(shared_data, name, failed, flaky, words):
    [job] = read_jobs([shared_data / "formats" / "junit" / f"{name}.xml"], Problems())
    assert [failure.passed_on_retry for failure in job.failures] == [False] * failed + [True] * flaky
    assert words in job.failures[0].text
