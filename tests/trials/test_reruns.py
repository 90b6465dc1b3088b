"""What runs again and what passes, around a real pytest."""

import json
import logging
from datetime import timedelta
from pathlib import Path

import pytest

from failsig import InputError, JobDefaults, NeverExcuse, RunSettings, Settings, Triage, Verdict
from histories import job, write_jobs

HELPERS = """
import os, pathlib, pytest, time

def ran(name):
    with open("ran.txt", "a") as out:
        print(name, file=out)
    return pathlib.Path("ran.txt").read_text().split().count(name)
"""
FLAKY = "def test_flaky(): assert ran('flaky') > 1, 'the queue was drained twice'"
BROKEN = "def test_total(): ran('total'); raise KeyError('the column of totals')"
STEADY = "def test_steady(): ran('steady')"
ON_A_PR = JobDefaults(name="tests", repo="example/teapot", pr=900, sha="f" * 40, branch="topic")


@pytest.fixture(autouse=True)
def messages(caplog):
    caplog.set_level(logging.INFO, "failsig")


def suite(*tests, name="test_shop.py"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join([HELPERS, *tests]))


def ran():
    return Path("ran.txt").read_text().split()


def run(*command, settings=None, **options):
    return Triage(settings=settings).run(command or ["pytest"], **{"defaults": ON_A_PR} | options)


def limited(**limits):
    return Settings(run=RunSettings(**limits))


def learn(test, *, changes=6):
    """A history in which this test flaked on several PRs, as `run` itself records it."""
    suite(test)
    first = run(records="first.jsonl")
    assert first.status == 0
    (record,) = map(json.loads, Path("first.jsonl").read_text().splitlines())
    Path("ran.txt").unlink()
    now = first.jobs[0].time
    flakes = [
        record | job(n, time=(now - timedelta(hours=n)).isoformat()) | {"completed_at": None}
        for n in range(1, changes + 1)
    ]
    Triage().nightly(write_jobs(flakes))
    return first


def broken_trunk():
    """Records of the same suite on three trunk commits."""
    for number in range(3):
        run(records="trunk.jsonl", reruns=0, defaults=on_trunk(f"{number}" * 40))
    Path("ran.txt").unlink()
    return "trunk.jsonl"


def on_trunk(sha):
    return JobDefaults(name="tests", repo="example/teapot", sha=sha, branch="main")


def test_a_pass_is_recorded_and_not_judged():
    suite(STEADY)
    result = run()
    assert (result.status, result.scores, ran()) == (0, None, ["steady"])
    assert [job.conclusion for job in result.jobs] == ["success"]


def test_a_flake_is_new_until_its_records_are_in_the_history():
    assert [flake.signature for flake in learn(FLAKY).flakes] == [None]
    (flake,) = run().flakes
    assert flake.signature == Triage().signatures()[0].id


def test_the_gate_clears_a_known_flake_without_a_rerun():
    learn(FLAKY)
    assert run(reruns=0).status == 0
    assert ran() == ["flaky"]


def test_a_known_flake_that_fails_every_time_blocks():
    test = "def test_flaky(): assert ran('flaky') > 1 and not os.path.exists('worse'), 'the queue was drained twice'"
    learn(test)
    Path("worse").touch()
    assert run().status == 1
    assert ran() == ["flaky"] * 3


def test_a_known_flake_does_not_clear_a_command_that_may_have_more_to_run():
    learn(FLAKY)
    result = run("sh", "-c", "pytest && exit 9")
    assert (result.status, result.scores.jobs[0].verdict) == (1, Verdict.FLAKY)
    assert "cannot tell what else" in " ".join(result.scores.jobs[0].reasons)
    Path("ran.txt").unlink()
    assert run("sh", "-c", "pytest", settings=Settings(excuse_unfinished=True)).status == 0


def test_the_records_get_the_same_answer_from_score():
    suite(FLAKY, BROKEN)
    result = run(records="records.jsonl")
    scores = Triage().score("records.jsonl")
    assert [job.run_attempt for job in result.jobs] == [1, 2]
    assert (result.status, scores.blocking) == (1, True)
    assert [job.failures for job in scores.jobs] == [job.failures for job in result.scores.jobs]


def test_a_test_may_need_both_reruns():
    suite("def test_flaky(): assert ran('flaky') > 2", "def test_other(): assert ran('other') > 1")
    assert run().status == 0
    assert ran() == ["flaky", "other", "flaky", "other", "flaky"]


def test_a_test_that_is_skipped_on_the_rerun_has_not_passed(caplog):
    suite(FLAKY, "def test_shy():\n  if ran('shy') > 1: pytest.skip()\n  raise KeyError('the column of totals')")
    assert run().status == 1
    assert "2 tests had to pass, and the last one shows 1 that passed" in caplog.text


def test_a_test_whose_name_changes_has_not_passed():
    suite("@pytest.mark.parametrize('n', [ran('load')])\ndef test_new(n): assert n > 1")
    assert run().status == 1


def test_a_crash_in_the_rerun_blocks_even_a_known_flake():
    crash = "if os.path.exists('worse') and os.path.exists('ran.txt'): os._exit(5)"
    test = f"def test_flaky():\n  {crash}\n  assert ran('flaky') > 1, 'the queue was drained twice'"
    learn(test)
    Path("worse").touch()
    assert run().status == 1


def test_a_crash_after_the_tally_is_not_settled_by_the_flake_beside_it():
    suite(FLAKY, "def test_leaks(): __import__('atexit').register(os.kill, os.getpid(), 9)")
    assert (run().status, ran()) == (137, ["flaky"])


@pytest.mark.parametrize("flakes", [[], [FLAKY]])
def test_a_test_that_only_passes_alone_blocks_after_an_early_stop(flakes):
    suite("dirty = []", "def test_first(): dirty.append(1)", "def test_victim(): assert not dirty", *flakes)
    result = run("pytest", "-x")
    assert (result.status, len(result.flakes)) == (1, len(flakes))


@pytest.mark.parametrize(("cause", "status"), [("dirty.append(1)", 1), ("ran('first') == 1 and dirty.append(1)", 0)])
def test_many_tests_that_pass_apart_must_pass_together_too(cause, status):
    suite("dirty = []", f"def test_first(): {cause}", *(f"def test_{name}(): assert not dirty" for name in "abcd"))
    assert run().status == status


def test_a_template_that_hides_the_status_clears_nothing():
    suite(BROKEN, STEADY)
    assert run(settings=limited(template="sh -c 'pytest || true'")).status == 1


def test_a_second_flake_behind_an_early_stop_is_rerun_too():
    suite(FLAKY, "def test_other(): assert ran('other') > 1")
    result = run("pytest", "-x")
    assert (result.status, len(result.flakes)) == (0, 2)


def test_a_real_failure_under_an_early_stop_does_not_cost_the_whole_suite():
    suite(BROKEN, STEADY)
    assert run("pytest", "-x").status == 1
    assert "steady" not in ran()


def test_a_file_that_does_not_load_is_not_rerun():
    suite("ran('load')", "import teapot")
    assert run().status == 2
    assert ran() == ["load"]


def test_too_many_failures_are_not_rerun(caplog):
    suite(FLAKY, "def test_other(): assert ran('other') > 1")
    assert run(settings=limited(max_failed_tests=1)).status == 1
    assert ran() == ["flaky", "other"]
    assert "2 tests failed" in caplog.text


def test_a_rerun_that_hangs_is_stopped_and_blocks_even_a_known_flake(caplog):
    hang = "if os.path.exists('worse') and os.path.exists('ran.txt'): time.sleep(600)"
    learn(f"def test_flaky():\n  {hang}\n  assert ran('flaky') > 1, 'the queue was drained twice'")
    Path("worse").touch()
    assert run(settings=limited(max_minutes=0.05)).status == 1
    assert "run.max_minutes" in caplog.text


@pytest.mark.parametrize(
    "listed", [NeverExcuse(jobs=("tests",)), NeverExcuse(tests=("test_flaky",)), NeverExcuse(patterns=("drained",))]
)
def test_never_excuse_holds(listed):
    suite(FLAKY)
    assert run(settings=Settings(never_excuse=listed)).status == 1
    assert ran() == ["flaky"]


def test_what_trunk_has_too_is_excused_without_a_rerun_but_not_on_trunk():
    suite(BROKEN)
    trunk = broken_trunk()
    result = run(context=trunk)
    assert (result.status, result.scores.jobs[0].verdict, ran()) == (0, Verdict.BROKEN_TRUNK, ["total"])
    assert run(context=trunk, defaults=on_trunk("e" * 40)).status == 1


def test_trunk_s_failure_does_not_hide_what_an_early_stop_skipped():
    suite(BROKEN)
    trunk = broken_trunk()
    suite(BROKEN, STEADY)
    assert run("pytest", "-x", context=trunk).status == 0
    assert "steady" in ran()
    suite(BROKEN, "def test_new(): raise ValueError('the price is negative')")
    assert run("pytest", "-x", context=trunk).status == 1


def test_the_status_stands_where_the_model_cannot_be_read(caplog):
    suite(FLAKY)
    Path("model.failsig").write_text("cut off")
    assert run(model="model.failsig").status == 1
    assert "cannot judge" in caplog.text


@pytest.mark.parametrize("arguments", [["-rs"], ["-q"], ["--strict-markers", "tests"], ["--rootdir", "tests", "tests"]])
def test_other_ways_to_call_pytest(arguments):
    suite(FLAKY, STEADY, name="tests/test_shop.py")
    assert run("python", "-m", "pytest", *arguments).status == 0
    assert ran() == ["flaky", "steady", "flaky"]


@pytest.mark.parametrize("to", ["ann@example.com", "two  spaces"])
def test_a_name_that_is_not_kept_as_it_is_printed_is_still_rerun(to):
    suite(f"@pytest.mark.parametrize('to', [{to!r}])\ndef test_mail(to): assert ran('mail') > 1", STEADY)
    assert run(records="records.jsonl").status == 0
    assert ran() == ["mail", "steady", "mail"]
    assert "ann@" not in Path("records.jsonl").read_text()


def test_without_a_tally_the_whole_command_must_pass():
    suite(FLAKY, STEADY)
    assert run("pytest", "-qq").status == 0
    assert ran() == ["flaky", "steady", "flaky", "flaky", "steady"]


def test_the_first_run_s_report_is_kept():
    suite(FLAKY, STEADY)
    assert run("pytest", "--junitxml=report.xml").status == 0
    assert "test_steady" in Path("report.xml").read_text()


@pytest.mark.parametrize(("threshold", "status"), [(60, 0), (100, 1)])
def test_coverage_is_judged_on_the_whole_run(threshold, status):
    pytest.importorskip("pytest_cov")
    Path("shop.py").write_text("def add():\n" + "  n = 1\n" * 8 + "def unused():\n  return 0\n")
    suite("import shop", FLAKY, "def test_adds(): shop.add()")
    assert run("pytest", "-p", "pytest_cov", "--cov", "shop", f"--cov-fail-under={threshold}").status == status


def test_a_template_reruns_what_a_script_hides():
    suite(FLAKY, STEADY)
    settings = limited(template="{command} {test}")
    assert run("sh", "-c", 'pytest "$@"', "sh", settings=settings).status == 0
    assert ran() == ["flaky", "steady", "flaky"]


@pytest.mark.parametrize(("pattern", "status"), [("", 1), (r"^fine: (\d+)", 0), ("^fine", 0), ("^good", 1)])
def test_a_template_s_rerun_must_show_a_pass(pattern, status):
    suite(FLAKY)
    assert run(settings=limited(template="echo fine: 1", passed_pattern=pattern)).status == status


def test_a_wrong_path_for_the_records_is_refused_before_the_tests_run():
    suite(STEADY)
    with pytest.raises(InputError, match="cannot write the records"):
        run(records="missing/records.jsonl")
    assert not Path("ran.txt").exists()
