import json
from datetime import date
from pathlib import Path

import pytest

import report_history as made
from failsig import InputError
from histories import failsig
from report_history import add, failed_test, flakes, passes, record, triage_with

DRAIN, TAX = "tests/test_queue.py::test_drain", "tests/test_tax.py::test_rate"
RACE = failed_test(DRAIN)


@pytest.fixture
def queue(tmp_path):
    """A flake on ten PRs in ten days, and one PR's real failure."""
    Path("CODEOWNERS").write_text("* @example/all\n/tests/test_queue.py @example/queues\n")
    real = record(1, 9, failed_test(TAX, "KeyError: 'region'"), pr=700)
    return triage_with(tmp_path / ".failsig", [*flakes(RACE, range(10)), *passes(range(10)), real])


def one(triage, name=DRAIN):
    (test,) = triage.tests(name)
    return test


def quarantine(*arguments):
    return failsig("quarantine", *arguments).out.splitlines()


def test_a_test_has_its_history_rate_causes_source_and_owners(queue):
    test = one(queue)
    assert (test.state, test.failures, test.prs, test.minutes, test.quarantined) == ("flaky", 10, 10, 100, True)
    # The first day's ten passes came before its first failure.
    assert test.rate == 10 / 111
    assert test.causes == {made.signature_of(queue, RACE).id: 10}
    assert test.source_url == "https://github.com/example/shop/blob/HEAD/tests/test_queue.py"
    assert (test.owners, test.daily[date(2026, 1, 3)], test.latest[0].pr) == (("@example/queues",), 1, 109)
    assert (one(queue, TAX).state, one(queue, TAX).owners) == ("healthy", ("@example/all",))


def test_every_list_filters_by_owner(queue):
    assert [test.name for test in queue.tests(owner="EXAMPLE/all")] == [TAX]
    assert [found.owners for found in queue.signatures(owner="@example/queues")] == [("@example/queues",)]
    assert (quarantine("--owner", "@example/queues"), quarantine("--owner", "@example/all")) == ([DRAIN], [])
    assert queue.tests(owner="none") == queue.signatures(owner="none") == []
    assert "test_drain" not in failsig("signatures", "--owner", "@example/all").out


def test_a_fixed_test_leaves_the_quarantine_and_its_next_failure_is_news(queue):
    add(queue, passes(range(10, 13)))
    assert (one(queue).state, quarantine()) == ("flaky", [DRAIN])
    add(queue, passes(range(13, 22)))
    assert f"- test fixed: {DRAIN}" in queue.nightly().changes
    assert (one(queue).state, quarantine(), made.signature_of(queue, RACE).fixed) == ("fixed", [], True)
    assert "Fix first" not in (queue.folder / "digest.md").read_text()
    add(queue, passes([22]))
    assert not any("test fixed" in line for line in queue.nightly().changes)

    add(queue, [record(2, 23, RACE, pr=2000)])
    assert f"- test failed after a fix: {DRAIN}" in queue.nightly().changes
    assert (one(queue).state, one(queue).returned, quarantine()) == ("suspect", True, [])
    assert (made.signature_of(queue, RACE).trend, made.signature_of(queue, RACE).flaky) == ("back", False)
    add(queue, flakes(RACE, [24, 25]))
    assert quarantine() == [DRAIN]


def test_every_list_keeps_to_one_repository_and_in_ci_to_the_jobs(tmp_path, monkeypatch):
    app = [job | {"repo": "acme/app"} for job in flakes(RACE, range(10)) + passes(range(10))]
    other = [job | {"repo": "acme/other"} for job in (record(1, 8), record(2, 9, failed_test(TAX)))]
    triage = triage_with(tmp_path / ".failsig", app + other)
    assert [test.key for test in triage.tests()] == [("acme/other", TAX), ("acme/app", DRAIN)]
    assert (triage.trunk(repo="acme/app").state, triage.trunk(repo="ACME/other").state) == ("unknown", "red")
    assert "test_rate" not in failsig("signatures", "--repo", "acme/app").out
    assert "test_rate" not in triage.report("app.html", repo="acme/app").read_text()
    with pytest.raises(InputError, match="choose one of acme/app, acme/other with --repo"):
        triage.tests(quarantined=True)
    triage.quarantine(TAX, repo="acme/other")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    for repo, expected in [("acme/app", [DRAIN]), ("acme/other", [TAX]), ("acme/third", [])]:
        monkeypatch.setenv("GITHUB_REPOSITORY", repo)
        assert quarantine() == expected
        assert [test.name for test in triage.tests()] == (expected or [TAX, DRAIN])


def test_only_the_flaky_parameter_is_in_quarantine(tmp_path):
    triage = triage_with(tmp_path / ".failsig", flakes(failed_test(f"{DRAIN}[redis]"), range(5)) + passes(range(5)))
    assert one(triage).quarantined_names == (f"{DRAIN}[redis]",)


def test_passes_of_another_job_fix_nothing(queue):
    add(queue, passes(range(10, 22), name="lint"))
    assert one(queue).state == "flaky"


def test_a_flake_that_surefire_retried_is_listed(tmp_path):
    Path("report.xml").write_text(
        '<testsuite timestamp="2026-03-01T10:00:00"><testcase classname="com.example.PoolTest" name="reaps">'
        '<flakyFailure type="java.lang.AssertionError" message="the pool still has workers"/></testcase></testsuite>'
    )
    for pr in (1, 2):
        failsig("ingest", "report.xml", "--job", "unit", "--id", pr, "--pr", pr, "--sha", f"sha{pr}")
    failsig("nightly")
    (test,) = json.loads(failsig("tests", "--format", "json").out)["tests"]
    assert (test["name"], test["state"], test["passed_on_retry"]) == ("com.example.PoolTest.reaps", "flaky", 2)
    assert [job["passed_on_retry"] for job in test["latest"]] == [True, True]
    assert "PoolTest.reaps" in Path(".failsig/digest.md").read_text().partition("Tests in quarantine")[2]


@pytest.mark.parametrize(
    ("records", "state"),
    [
        pytest.param(flakes(RACE, [1]), "suspect", id="the one PR may have caused it"),
        pytest.param([record(n, n, RACE, pr=n) for n in range(1, 6)], "suspect", id="no passes to prove it"),
        pytest.param([record(n, n, RACE, pr=n) for n in range(1, 6)] + passes([1]), "healthy", id="never rerun"),
        pytest.param(flakes(RACE, [1, 2]) + passes([100], name="lint"), "healthy", id="long ago"),
        pytest.param(flakes(failed_test(DRAIN, made.DISK), [1, 2, 3]), "healthy", id="a full disk"),
        pytest.param(
            flakes(RACE, [1, 2]) + [record(n, n, RACE, pr=n, label="REAL") for n in (3, 4, 5)], "suspect", id="real"
        ),
        pytest.param(flakes(RACE, [1, 2]) + [record(n, n, RACE) for n in (3, 4, 5, 6)], "broken", id="always on trunk"),
        pytest.param([record(1, 1), record(2, 2, RACE), record(3, 3)], "suspect", id="perhaps reverted"),
        pytest.param(
            passes([1]) + [record(n, n, RACE, name="unit (unstable)") for n in range(2, 6)], "broken", id="aside"
        ),
        pytest.param([record(1, 1), record(2, 2, RACE)], "broken", id="new on trunk"),
    ],
)
def test_without_proof_of_a_flake_there_is_no_quarantine(tmp_path, records, state):
    test = one(triage_with(tmp_path / "store", records))
    assert (test.state, test.quarantined) == (state, False)


def test_a_reviewers_verdict_on_its_signature_counts(queue):
    queue.label(made.signature_of(queue, RACE).id, "REAL")
    assert (one(queue).state, quarantine()) == ("suspect", [])


def test_a_reviewer_adds_a_test_until_a_day(queue):
    done = failsig("quarantine", "add", "test_rate", "--ticket", "SHOP-7", "--expires", "2026-01-12", "--author", "ada")
    assert f"quarantined test {TAX}" in done.out
    assert (quarantine(), one(queue, TAX).ticket) == ([DRAIN, TAX], "SHOP-7")
    assert "ada put it in quarantine until 2026-01-12." in failsig("tests", "test_rate").out
    add(queue, passes([11], each=1))
    assert TAX in quarantine()
    add(queue, passes([12], each=1))
    assert (quarantine(), "which has passed" in one(queue, TAX).reason) == ([DRAIN], True)


def test_a_reviewer_releases_a_test_and_can_undo_that(queue):
    assert failsig("quarantine", "release", DRAIN).status == 0
    assert (quarantine(), one(queue).state) == ([], "flaky")
    queue.undo(1)
    assert quarantine() == [DRAIN]


def test_a_test_that_never_failed_can_be_added_with_a_warning(queue):
    assert "No stored failure" in failsig("quarantine", "add", "tests/test_slow.py::test_hang").err
    assert quarantine() == [DRAIN, "tests/test_slow.py::test_hang"]


def test_bad_decisions_are_refused(queue):
    add(queue, [record(3, 9, failed_test("tests/test_fees.py::test_rate"), pr=3)])
    for act, name, more, cause in [
        (queue.quarantine, "test_rate", {}, "2 tests end in"),
        (queue.quarantine, " ", {}, "give a test's name"),
        (queue.quarantine, TAX, {"expires": "soon"}, "must be a day"),
        (queue.quarantine, TAX, {"expires": "2025-01-01"}, "before the newest job"),
        (queue.quarantine, TAX, {"note": "x" * 3000}, "the limit is"),
        (queue.release, "test_nothing", {}, "no test"),
    ]:
        with pytest.raises(InputError, match=cause):
            act(name, **more)
    assert queue.corrections() == []


def test_the_commands_list_show_and_refuse(queue):
    listed = failsig("tests").out.splitlines()
    assert listed[1].split() == ["flaky", "yes", "10", "10/111", "0", "2026-01-10", "@example/queues", DRAIN]
    assert "No test matches" in failsig("tests", "--state", "fixed").out
    assert "drained twice" in failsig("tests", f"{DRAIN}[fast-2]").out
    assert [test["name"] for test in json.loads(failsig("quarantine", "--format", "json").out)["tests"]] == [DRAIN]
    assert quarantine("--format", "pytest") == [f"--deselect={DRAIN}"]
    for wrong in (("tests", "--state", "odd"), ("quarantine", "--format", "make"), ("quarantine", "--only")):
        assert failsig(*wrong).status == 2
