"""JUnit XML."""

from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.logs import is_generic
from failsig.readers import JobDefaults, read_jobs
from failsig.readers.formats import junit
from failsig.support.problems import Problems

FAILURE = '<failure message="expected 1 but was 2"/>'
COUNTED_ONLY = '<testsuite tests="3" errors="1"/>'


def case(name, children="", owner="a.Cart"):
    return f'<testcase classname="{owner}" name="{name}">{children}</testcase>'


def suite(*cases, name="suite"):
    return f'<testsuite name="{name}" failures="9" timestamp="2026-03-14T22:38:01">{"".join(cases)}</testsuite>'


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
        (suite(case("t", FAILURE), case("t")), False),
        (suite(case("t", FAILURE + "<rerunFailure/>")), False),
        (suite(case("t", FAILURE + "<flakyFailure/>")), False),
        (gradle(case("t"), case("t", FAILURE)), False),
        (gradle(case("t", FAILURE), case("t"), case("t", FAILURE)), False),
        (gradle(case("t", FAILURE), case("t", "<skipped/>")), False),
        (f"<testsuites>{suite(case('t', FAILURE))}{suite(case('t'))}</testsuites>", False),
        (f'<testsuites name="jest tests">{suite(case("t", FAILURE), case("t"))}</testsuites>', False),
    ],
    ids=range(11),
)
def test_only_a_later_pass_of_the_same_test_is_a_retry(xml, passed_on_retry):
    job = read(xml)
    assert [failure.passed_on_retry for failure in job.failures] == [passed_on_retry]
    assert job.conclusion == ("success" if passed_on_retry else "failure")


def test_each_row_of_a_data_driven_test_is_a_failure():
    job = read(suite(case("sum[a]", FAILURE), case("sum[b]", FAILURE)))
    assert [failure.test for failure in job.failures] == ["a.Cart.sum[a]", "a.Cart.sum[b]"]
    assert len(read(suite(case("sum", FAILURE), case("sum", '<error message="no rows"/>'))).failures) == 2


def test_a_suite_that_counts_failures_and_lists_no_test_failed():
    job = read(COUNTED_ONLY)
    assert (job.conclusion, job.failures) == ("failure", ())


def test_listed_failures_do_not_hide_those_that_are_only_counted():
    job = read(f"<testsuites>{suite(case('t', '<flakyError/>'))}{COUNTED_ONLY}</testsuites>")
    assert (job.conclusion, job.failures[0].test, is_generic(job.failures[0].message)) == ("failure", "", True)
    Path("a.xml").write_text(suite(case("t", FAILURE)))
    Path("b.xml").write_text(COUNTED_ONLY)
    [job] = read_jobs(["a.xml", "b.xml"], Problems(), defaults=JobDefaults(sha="abc"))
    assert [is_generic(failure.message) for failure in job.failures] == [False, True]


@pytest.mark.parametrize(("given", "conclusions"), [(None, []), ("failure", ["failure"])])
def test_an_empty_report_is_a_job_only_if_it_is_said_to_have_failed(given, conclusions):
    Path("a.xml").write_text('<testsuite tests="0" errors="0"/>')
    jobs = read_jobs(["a.xml"], Problems(), defaults=JobDefaults(conclusion=given))
    assert [job.conclusion for job in jobs] == conclusions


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
    assert failure.test == "TestA/empty"
    assert "got 3 items" in failure.message


@pytest.mark.parametrize(
    ("owner", "name", "test"),
    [
        ("example.com/cart", "TestSum", "TestSum"),
        ("cart::basic", "sums_up", "sums_up"),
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


def test_xml_may_declare_its_encoding():
    xml = '<?xml version="1.0" encoding="UTF-16"?>' + suite(case("é", FAILURE))
    assert read(xml.encode("utf-16")).failures[0].test == "a.Cart.é"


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
        ("<project/>", "not a JUnit report: its root is <project>"),
        ("<testsuite>" * 101, "limit of 100 levels"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><testsuite name="&e;"/>', "declares entities"),
        ('<?xml version="1.0" encoding="klingon"?><testsuite/>', "encoding"),
        (suite(" " * 1_000_001), "limit of 1 MB"),
    ],
    ids=range(7),
)
def test_reports_that_are_refused(xml, cause, monkeypatch):
    monkeypatch.setattr(junit, "MAX_XML_MEGABYTES", 1)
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
