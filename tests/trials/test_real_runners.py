"""Each runner for real, on the projects of `projects.py`."""

import subprocess
from pathlib import Path

import pytest

from failsig import Verdict
from failsig.runners.known import quarantine_arguments
from failsig.trials import deciding, odds
from trials.projects import PROJECTS, project_for
from trials.shop import branch, commit, forget, ran, run, said, trials, write


@pytest.fixture(autouse=True)
def one_pass_clears(quick_trials, monkeypatch):
    """Some of these take seconds to start."""
    monkeypatch.setattr(odds, "CLEAR", 0.45)
    monkeypatch.setattr(deciding, "REPEATS_OF_NEW_TESTS", 2)


@pytest.mark.parametrize("name", PROJECTS)
def test_a_flake_passes_once_all_that_its_stop_hid_has_run_and_a_quarantine_skips_just_it(name):
    project = project_for(name)
    result = run(*project.stopping)
    assert (result.status, trials(result)) == (0, {"alone": (0, 1), "whole": (0, 1)}), said(result)
    assert ran()["flaky"] == 3
    assert 1 <= ran()["steady"] <= 2
    assert ran()["last"] >= 1
    (job,) = result.jobs
    assert [failure.test for failure in job.failures] == [project.flaky]
    assert (project.flaky in job.passed_test_names) == (name not in ("go", "gradle"))
    assert not Path("injected").exists()
    forget()
    subprocess.run([*project.command, *quarantine_arguments(name, [project.flaky], only=False)], check=True)
    assert ran() == {"steady": 1, "last": 1}


@pytest.mark.parametrize("name", [name for name in PROJECTS if name not in ("maven", "gradle", "gtest")])
def test_only_the_quarantine_runs(name):
    project = project_for(name)
    command = project.command[:1] if name == "pytest" else project.command
    subprocess.run([*command, *quarantine_arguments(name, [project.flaky], only=True)], check=False)
    assert ran() == {"flaky": 1}


@pytest.mark.parametrize("name", ["go", "jest", "rspec", "ctest"])
def test_a_failure_that_an_early_stop_hid_keeps_the_status(name):
    project = project_for(name)
    write("broken", "")
    assert run(*project.stopping).status == {"ctest": 8}.get(name, 1)
    assert ran()["last"] >= 2


@pytest.mark.parametrize(("name", "script"), [("vitest", "vitest run --globals"), ("go", "go vet . && go test .")])
def test_a_script_of_package_json_runs_once(name, script):
    project_for(name)
    write("package.json", f'{{"scripts": {{"test": "echo lint >> $RAN && {script} && echo build >> $RAN"}}}}')
    result = run("npm", "test")
    assert (result.status, "alone" in trials(result), ran()["lint"], ran()["build"]) == (0, True, 1, 1)


# For each runner: the file of its flaky test, the condition on which that fails, and a place for a new test.
SOURCES = {
    "go": (
        "queue_test.go",
        'ran("flaky") == 1',
        "func TestLast(",
        'func TestNew(t *testing.T) {\n\tif %s { t.Fatal("lost") }\n}\n\n',
    ),
    "vitest": (
        "src/a.test.js",
        'ran("flaky") === 1',
        'describe("queue"',
        'test("is new", () => {\n  if (%s) throw new Error("lost");\n});\n',
    ),
    "maven": (
        "queue/src/test/java/shop/QueueTest.java",
        'ran("flaky") > 1',
        "    @Test public void drainsSlowly",
        '    @Test public void isNew() throws Exception {\n        Assert.assertFalse("lost", %s);\n    }\n',
    ),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("false", 'ran("flaky") != 3', Verdict.REAL),
        ("true", "true", Verdict.BROKEN_TRUNK),
        ("false", 'ran("steady") > 0 && ran("order") != 2', Verdict.REAL),
        ("false", "new", Verdict.REAL),
    ],
    ids=["race", "broken base", "fails only in the whole", "new flaky test"],
)
def test_kinds_of_change(name, before, after, verdict, monkeypatch):
    monkeypatch.setattr(odds, "BLAME", 0.85)
    project = project_for(name)
    file, condition, place, new_test = SOURCES[name]
    source = Path(file).read_text()

    def failing_if(fails):
        return source.replace(condition, f"!({fails})" if name == "maven" else fails)

    write(file, failing_if(before))
    branch()
    if after == "new":
        write(file, failing_if("false").replace(place, new_test % 'ran("new") == 2' + place))
    else:
        write(file, failing_if(after) + "// changed\n")
    commit()
    result = run(*project.stopping)
    assert (result.scores.jobs[0].verdict, result.status == 0) == (verdict, verdict.excused), said(result)
    assert ran()["last"] or not verdict.excused
