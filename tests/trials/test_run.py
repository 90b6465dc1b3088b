"""What runs again and what passes, around a real pytest, without a base."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from failsig import InputError, JobDefaults, NeverExcuse, Settings, Triage, Verdict
from failsig.trials import workspace
from trials.shop import BROKEN, FLAKY, STEADY, commit, forget, git, learn, limited, ran, run, said, suite, trials, write

ON_TRUNK = JobDefaults(name="tests", repo="example/teapot", sha="e" * 40, branch="main")
LEAK = ("dirty = []", "def test_first(): dirty.append(1)", "def test_victim(): assert not dirty")
BUDGET = """def pytest_sessionfinish(session, exitstatus):
  if not exitstatus and session.testscollected > 1: session.exitstatus = 1
"""
SKIP_AFTER = """import pytest
failed = []
def pytest_runtest_logreport(report): failed.extend([1] * report.failed)
def pytest_runtest_setup(item):
  if failed: pytest.xfail("an earlier test failed")
"""


def test_a_pass_is_recorded_with_its_tests_and_not_judged():
    suite(STEADY, "@pytest.mark.skip\ndef test_later(): pass")
    result = run()
    assert (result.status, result.scores, ran()) == (0, None, {"steady": 1})
    (job,) = result.jobs
    assert (job.conclusion, job.let_through) == ("success", False)
    assert (job.passed_test_names, job.skipped_test_names) == (
        ("test_shop.py::test_steady",),
        ("test_shop.py::test_later",),
    )


def test_what_pytest_itself_retried_is_recorded():
    suite(FLAKY)
    (job,) = run("pytest", "-p", "pytest_rerunfailures", "--reruns=1", "-rR").jobs
    assert [(own.test, own.passed_on_retry) for own in job.failures] == [("test_shop.py::test_flaky", True)]


def test_a_first_sighting_passes_alone_and_in_the_whole_command(caplog):
    suite(FLAKY, STEADY)
    result = run(records="records.jsonl")
    assert (result.status, ran()["steady"], trials(result)) == (0, 2, {"alone": (0, 5), "whole": (0, 1)})
    assert "test_flaky is a flake: failed 0 of 5 here, 0 of 1 in the whole command." in caplog.text
    assert "model" not in caplog.text
    (job,) = result.jobs
    assert (job.conclusion, job.let_through, job.failures[0].passed_on_retry) == ("success", True, True)
    assert len(json.loads(Path("records.jsonl").read_text())["trials"]) == 2


def test_a_known_flake_costs_no_whole_run_and_has_not_passed_on_retry():
    assert [flake.signature for flake in learn(FLAKY, STEADY).flakes] == [None]
    result = run()
    assert (result.status, ran()["steady"]) == (0, 1)
    assert result.flakes[0].signature == Triage().signatures()[0].id
    assert (result.jobs[0].conclusion, result.jobs[0].failures[0].passed_on_retry) == ("failure", False)
    forget()
    assert (run(defaults=ON_TRUNK).jobs[0].conclusion, ran()["steady"]) == ("success", 2)
    forget()
    assert (run(reruns=0).status, ran()["flaky"]) == (0, 1)


def test_a_known_flake_hides_nothing_and_may_not_get_worse():
    learn(
        "def test_flaky(): assert ran('flaky') > 1 and not os.path.exists('worse'), 'the queue was drained twice'",
        STEADY,
    )
    write("worse", "")
    assert run().status == 1
    Path("worse").unlink()
    forget()
    write("conftest.py", BUDGET)
    assert run().status == 1
    forget()
    write("conftest.py", SKIP_AFTER)
    with Path("test_shop.py").open("a") as file:
        file.write(BROKEN)
    assert (run().status, ran()["total"] > 0) == (1, True)


def test_a_test_in_quarantine_runs_and_does_not_block_with_its_known_failure():
    learn(
        "def test_flaky(): assert ran('flaky') > 1 and not os.path.exists('worse'), 'the queue was drained twice'",
        STEADY,
    )
    Triage().quarantine("test_flaky")
    Triage().nightly()
    write("worse", "")
    result = run("pytest", "-x")
    assert (result.status, ran(), result.jobs[0].conclusion) == (0, {"flaky": 1, "steady": 1}, "failure")


def test_a_test_that_another_breaks_blocks_and_has_not_passed_on_retry():
    suite(*LEAK)
    result = run()
    assert (result.status, trials(result)) == (1, {"alone": (0, 5), "whole": (2, 2)})
    assert [(own.passed_on_retry, own.attempts) for own in result.jobs[0].failures] == [(False, 3)]
    assert "fails only in the whole command" in said(result)


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize("name", ["state.db", "cache/state", "prices.txt", "__pycache__/state"])
def test_what_the_first_attempt_wrote_does_not_help_the_next(name, in_git):
    write("prices.txt", "old")
    suite(f"""def test_start():
  file = pathlib.Path({name!r})
  file.parent.mkdir(exist_ok=True)
  seen = file.exists() and file.read_text()
  file.write_text('new')
  assert seen == 'new'""")
    if in_git:
        commit()
    assert run(reruns=1).status == 1
    assert Path(name).read_text() == "new"


@pytest.mark.parametrize(
    ("name", "status"), [("state.db", 1), ("data/state", 1), ("data/prices.txt", 1), ("web/built.js", 0)]
)
def test_nor_does_what_it_wrote_elsewhere_in_the_repository_but_another_project_is_left_alone(
    name, status, monkeypatch
):
    write("data/prices.txt", "old")
    write("web/package.json", "{}")
    test = f"""def test_start():
  file = pathlib.Path('..', {name!r})
  seen = file.exists() and file.read_text()
  file.write_text('new')
  assert seen == 'new'"""
    suite(test, name="api/test_shop.py")
    commit()
    monkeypatch.chdir("api")
    assert run(reruns=1).status == status
    assert Path("..", name).read_text() == "new"


@pytest.mark.parametrize("hazard", ["a virtual environment", "an open log", "a crowded neighbour"])
def test_the_working_directory_is_reset_in_spite_of(hazard, monkeypatch):
    suite("""def test_start():
  seen = pathlib.Path('run/state').read_text()
  pathlib.Path('run/state').write_text('new')
  assert seen == 'new'""")
    write("api/notes.txt", "")
    commit()
    monkeypatch.chdir("api")
    write("notes.txt", "edited")
    write("run/state", "old")
    if hazard == "a virtual environment":
        write("pyvenv.cfg", "")
    elif hazard == "a crowded neighbour":
        monkeypatch.setattr(workspace, "_MOST_COPIES", 5)
        for number in range(5):
            write(f"../api-docs/{number}", "")
    with Path("out.log" if hazard == "an open log" else "../../out.log").open("w"):
        assert run("pytest", "../test_shop.py", reruns=1).status == 1


def test_what_the_first_run_wrote_is_known_in_a_checkout_inside_a_virtual_environment(tmp_path_factory):
    write("../pyvenv.cfg", "")
    files = workspace.Workspace(tmp_path_factory.mktemp("scratch"))
    write("state.db", "")
    assert files.is_output(Path("state.db").absolute())


def test_what_a_developer_edits_in_a_checkout_within_the_repository_is_kept(monkeypatch):
    test = "def test_flaky():\n  pathlib.Path('../other/notes.txt').write_text(f\"{ran('flaky')} \")\n  assert 0"
    suite(test, name="api/test_shop.py")
    write("notes.txt", "")
    commit()
    git("worktree", "add", "-q", "other")
    with monkeypatch.context() as inside:
        inside.chdir("api")
        assert run().status == 1
    assert Path("other/notes.txt").read_text() == f"{ran()['flaky']} "


def test_a_repository_that_tracks_nothing_here_is_left_alone(monkeypatch):
    commit()
    suite("def test_start(): seen = os.path.exists('../notes'); open('../notes', 'w'); assert seen", name="a/test_a.py")
    monkeypatch.chdir("a")
    assert run(reruns=1).status == 0


def test_nor_does_a_mode_that_it_set():
    write("tool", "")
    suite("def test_runs(): mode = os.stat('tool').st_mode; os.chmod('tool', 0o755); assert mode & 0o100")
    commit()
    assert run(reruns=1).status == 1


def test_a_folder_that_cannot_be_restored_whole_is_left_whole(monkeypatch):
    monkeypatch.setattr(workspace, "_MOST_COPIES", 2)
    files = "[pathlib.Path(name) for name in ('build/program', 'build/deep/stamp')]"
    suite(
        f"""def test_builds():
  assert len({{file.read_text() for file in {files}}}) == 1
  for file in {files}: file.write_text('new')""",
        FLAKY,
    )
    write("build/program", "old")
    write("build/deep/stamp", "old")
    assert run().status == 0


def test_files_of_the_first_run_and_of_other_programs_are_kept():
    suite("def test_flaky():\n  if ran('flaky') == 1: pathlib.Path('screenshot.png').write_text('red'); assert 0")
    with Path("server.log").open("w", buffering=1) as log:
        suite("def test_asks(): open('server.log', 'a').write('asked ')", name="test_server.py")
        assert run().status == 0
        assert not log.closed
    assert (Path("screenshot.png").read_text(), Path("server.log").read_text()) == ("red", "asked asked ")


def test_a_trial_does_not_overwrite_reports_or_coverage():
    pytest.importorskip("coverage")
    write("shop.py", "def add():\n" + "  n = 1\n" * 8)
    suite("import shop", BROKEN, "def test_adds(): shop.add()")
    assert run("coverage", "run", "-m", "pytest", "--junitxml=report.xml").status == 1
    assert ran()["total"] > 1
    assert "test_adds" in Path("report.xml").read_text()
    assert subprocess.check_output([sys.executable, "-m", "coverage", "report", "--format=total"]) == b"100\n"


def test_pytest_cov_does_not_measure_the_plug_in():
    pytest.importorskip("pytest_cov")
    suite(STEADY)
    assert run("pytest", "-p", "pytest_cov", "--cov", "--cov-report=json").status == 0
    assert list(json.loads(Path("coverage.json").read_text())["files"]) == ["test_shop.py"]


def test_a_missed_coverage_threshold_blocks_beside_a_flake():
    pytest.importorskip("pytest_cov")
    write("shop.py", "def unused():\n  return 0\n")
    suite("import shop", FLAKY)
    assert run("pytest", "-p", "pytest_cov", "--cov", "shop", "--cov-fail-under=100").status == 1


@pytest.mark.parametrize(
    "tests",
    [
        ["def test_pages(subtests):\n  with subtests.test(page=1): assert ran('page') > 1"],
        [FLAKY, "def test_logs():\n  try: {}['a']\n  except KeyError: __import__('logging').exception('handled')"],
        [
            "@pytest.fixture(scope='session')\ndef database(): assert ran('database') > 1",
            "@pytest.mark.parametrize('n', range(25))\ndef test_query(database, n): pass",
        ],
        ["seen = []", "def test_once(): seen.append(1); assert ran('once') > 1 and len(seen) == 1"],
        ["@pytest.mark.parametrize('to', ['ann@example.com  $(touch x)'])\ndef test_mail(to): assert ran('mail') > 1"],
        [FLAKY, "def test_other(): assert ran('other') > 1"],
    ],
    ids=["subtest", "logged error", "shared fixture", "not twice in a process", "masked name", "behind a stop"],
)
def test_an_honest_flake_passes(tests, request):
    if "subtests" in tests[0] and not hasattr(pytest, "Subtests"):
        pytest.skip("this pytest has no subtests")
    suite(*tests)
    stop = ["-x"] * ("stop" in request.node.name)
    assert run("pytest", "-o", "log_cli=true", *stop, records="records.jsonl").status == 0
    assert "ann@" not in Path("records.jsonl").read_text()


def test_under_xdist_and_from_a_folder_below_the_configuration(monkeypatch):
    pytest.importorskip("xdist")
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    write("pytest.ini", "[pytest]")
    suite(FLAKY, STEADY, name="web/test_shop.py")
    monkeypatch.chdir("web")
    result = run("python", "-m", "pytest", "-n1")
    assert (result.status, trials(result)["alone"]) == (0, (0, 5))
    assert result.jobs[0].failures[0].test == "test_shop.py::test_flaky"


def test_without_the_plug_in_the_console_is_read():
    suite(FLAKY)
    assert run("env", "-u", "PYTEST_PLUGINS", "PYTHONPATH=", "pytest").status == 0


@pytest.mark.parametrize(
    ("tests", "status", "reason"),
    [
        (["def test_shy():\n  if ran('shy') > 1: pytest.skip()\n  raise KeyError"], 1, "did not run"),
        (["@pytest.mark.parametrize('n', [ran('load')])\ndef test_new(n): assert n > 1"], 1, "did not run"),
        (["def test_crash():\n  if ran('crash') == 2: os._exit(5)\n  assert ran('c') > 1"], 1, "ended early"),
        ([FLAKY, "def test_leaks(): __import__('atexit').register(os.kill, os.getpid(), 9)"], 137, "status 137"),
        (["import teapot"], 2, "could not be loaded"),
        ([f"def test_{name}(): assert not {name!r}" for name in "xyz"], 1, "3 tests failed"),
        (["def test_race(): assert ran('race') % 4 == 0"], 1, "no control, since the change's base is not known"),
    ],
    ids=["skipped", "renamed", "crash", "crash at exit", "not loaded", "too many", "race"],
)
def test_what_no_trial_clears(tests, status, reason):
    suite(*tests)
    result = run(settings=limited(max_failed_tests=2))
    assert result.status == status
    assert reason in said(result)


def test_a_trial_that_hangs_is_stopped_and_blocks():
    suite("def test_flaky():\n  if ran('flaky') > 1: time.sleep(600)\n  assert 0")
    result = run(settings=limited(max_minutes=0.1))
    assert (result.status, "run.max_minutes" in said(result)) == (1, True)


@pytest.mark.parametrize("listed", [NeverExcuse(jobs=("tests",)), NeverExcuse(patterns=("drained",))])
def test_never_excuse_holds(listed):
    suite(FLAKY)
    assert (run(settings=Settings(never_excuse=listed)).status, ran()) == (1, {"flaky": 1})


def test_what_history_shows_on_trunk_is_excused_but_not_on_trunk_and_hides_nothing():
    suite(BROKEN)
    for number in range(3):
        trunk = JobDefaults(name="tests", repo="example/teapot", sha=f"{number}" * 40, branch="main")
        run(records="trunk.jsonl", reruns=0, defaults=trunk)
    forget()
    result = run(context="trunk.jsonl")
    assert (result.status, result.scores.jobs[0].verdict, ran()) == (0, Verdict.BROKEN_TRUNK, {"total": 1})
    assert run(context="trunk.jsonl", defaults=ON_TRUNK).status == 1
    suite(BROKEN, "def test_new(): raise ValueError('the price is negative')")
    assert run("pytest", "-x", context="trunk.jsonl").status == 1


def test_the_status_stands_where_the_model_cannot_be_read(caplog):
    suite(FLAKY)
    write("model.failsig", "cut off")
    assert run(model="model.failsig").status == 1
    assert "cannot judge" in caplog.text


def test_a_template_runs_what_a_script_hides_alone():
    suite(FLAKY, STEADY)
    result = run("sh", "-c", 'pytest "$@"', "sh", settings=limited(template="{command} {test}"))
    assert (result.status, trials(result)["alone"][0], ran()["steady"]) == (0, 0, 2)


@pytest.mark.parametrize(("pattern", "alone"), [("", False), (r"^fine: (\d+)", True), ("^good", False)])
def test_a_template_s_run_counts_only_if_it_shows_a_pass(pattern, alone):
    suite(FLAKY)
    assert ("alone" in trials(run(settings=limited(template="echo fine: 1", passed_pattern=pattern)))) == alone


def test_a_template_that_hides_the_status_clears_nothing():
    suite(BROKEN, STEADY)
    assert run(settings=limited(template="sh -c 'pytest || true'")).status == 1


def test_a_wrong_path_for_the_records_is_refused_before_the_tests_run():
    suite(STEADY)
    with pytest.raises(InputError, match="cannot write the records"):
        run(records="missing/records.jsonl")
    assert not ran()


LEAK_CHECK = """import pytest
@pytest.fixture(scope="session", autouse=True)
def no_leaks(request):
  yield
  assert len(request.session.items) == 1, "connections were left open"
"""
NOT_SKIPPED = "import pytest\n@pytest.mark.skipif(False, reason='')\ndef test_z(): assert 0"
MARK_AFTER = """import pytest
failed = []
def pytest_runtest_logreport(report): failed.extend([1] * report.failed)
@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
  if failed: item.add_marker(pytest.mark.skip("an earlier test failed"))
"""


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"conftest.py": LEAK_CHECK, "test_a.py": "def test_a(): pass"}, ["pytest", "--tb=no", "-rf"]),
        ({"conftest.py": MARK_AFTER, "test_z.py": "def test_z(): assert 0"}, ["pytest"]),
        ({"conftest.py": SKIP_AFTER, "test_z.py": NOT_SKIPPED}, ["pytest"]),
        (
            {
                "checks.py": "import pytest\n@pytest.fixture(autouse=True, scope='session')\ndef budget(request):\n"
                "  yield\n  assert request.session.testsfailed or len(request.session.items) == 1",
                "conftest.py": "from checks import budget",
                "test_z.py": "def test_z(): pass",
            },
            ["pytest"],
        ),
        ({"ci.sh": '#!/bin/sh\n"$@" && echo error: the bundle is too large && exit 1\n'}, ["./ci.sh", "pytest"]),
    ],
    ids=["teardown booked on it", "marked as skipped", "has another mark", "imported check", "script's next step"],
)
def test_a_real_fault_blocks_beside_a_known_flake(files, command):
    learn(FLAKY)
    for name, text in files.items():
        write(name, text)
        Path(name).chmod(0o755)
    assert run(*command).status == 1


@pytest.mark.parametrize(("body", "whole_runs"), [("pass", 1), ("print(exitstatus)", 2)])
def test_only_a_plugin_that_reads_the_exit_status_costs_a_known_flake_a_whole_run(body, whole_runs, monkeypatch):
    write("../site-packages/closing.py", f"def pytest_sessionfinish(session, exitstatus): {body}")
    monkeypatch.setenv("PYTHONPATH", str(Path("../site-packages").resolve()))
    learn(FLAKY, STEADY)
    assert (run("pytest", "-p", "closing").status, ran()["steady"]) == (0, whole_runs)


def test_a_test_that_is_always_skipped_costs_a_known_flake_no_whole_run():
    learn(
        FLAKY,
        STEADY,
        "@pytest.mark.skipif(True, reason='')\ndef test_a(): pass",
        "@pytest.mark.xfail\ndef test_b(): 1/0",
    )
    assert (run().status, ran()["steady"]) == (0, 1)


def test_what_a_developer_edits_meanwhile_is_kept():
    suite("def test_flaky():\n  pathlib.Path('notes.txt').write_text(f\"{ran('flaky')} \")\n  assert 0")
    write("notes.txt", "")
    commit()
    assert (run().status, Path("notes.txt").read_text()) == (1, f"{ran()['flaky']} ")
