"""Which runner a command is, and the commands that are built for it."""

import json
import shlex
from pathlib import Path

import pytest

from failsig import Account, Failure, InputError, RunSettings
from failsig.trials.attempts import Attempt
from failsig.trials.process import Ending
from failsig.trials.runners import CannotSelect, runner_of


def runner(command, **settings):
    return runner_of(shlex.split(command), RunSettings(**settings))


def failed(command, *tests, output="", status=1):
    (log := Path(f"{status}.log")).write_text(output)
    failures = tuple(Failure(test, test=test) for test in tests)
    return Attempt(tuple(shlex.split(command)), Ending(status), None, None, log, failures, Account())


def rerun(command, *tests, output="", **settings):
    return runner(command, **settings).select(failed(command, *tests, output=output))


@pytest.mark.parametrize(
    ("command", "kind", "arguments"),
    [
        ("uv run --with pytest pytest -q", "Pytest", ("-q",)),
        ("coverage run -m pytest", "Pytest", ()),
        ("timeout 5m /opt/go/bin/go test ./...", "GoTest", ("./...",)),
        ("cargo +nightly nextest run -p shop", "Nextest", ("-p", "shop")),
        ("yarn jest src", "Jest", ("src",)),
        ("./mvnw verify", "Maven", ("verify",)),
        ("bundle exec rspec", "RSpec", ()),
        ("go vet ./...", "Runner", ()),
        ("make pytest", "Runner", ()),
        ("tox -e pytest", "Runner", ()),
        ("sh -c pytest", "Runner", ()),
    ],
)
def test_the_runner_is_found_behind_other_programs(command, kind, arguments):
    found = runner(command)
    assert (type(found).__name__, found.arguments) == (kind, arguments)


@pytest.mark.parametrize(
    ("command", "scripts", "kind"),
    [
        ("npm test", {"test": "cross-env CI=1 jest --ci"}, "Jest"),
        ("pnpm run unit", {"unit": "vitest run"}, "Vitest"),
        ("npm test", {"test": "jest && eslint ."}, "Runner"),
        ("npm test", {"test": "jest", "posttest": "eslint ."}, "Runner"),
        ("npm test --workspaces", {"test": "jest"}, "Runner"),
        ("npm test", {"test": "run-s jest lint"}, "Runner"),
        ("npm test", {"test": "mocha"}, "Runner"),
        ("npm test", {"test": 1}, "Runner"),
    ],
)
def test_a_script_counts_only_if_it_runs_nothing_after_the_tests(command, scripts, kind):
    Path("package.json").write_text(json.dumps({"scripts": scripts}), encoding="utf-8-sig")
    assert type(runner(command)).__name__ == kind


def test_pytest_keeps_the_paths_that_are_values():
    for folder in ("src", "tests", "more", "out"):
        Path(folder).mkdir()
    test = "tests/a.py::test_b"
    words = rerun("pytest --cov src --alluredir out -v more -k tests --splits 2 tests", test, output=f"FAILED {test}")
    assert " ".join(words).startswith("pytest --cov src --alluredir out -v -k tests --maxfail=0")
    assert words[-2:] == ["--", test]


def test_go_keeps_a_count_and_the_tests_own_arguments():
    words = rerun(
        "go test -count=5 -coverprofile c.out ./... -args -live", "a :: TestA/b", "a :: TestA/c", "d :: TestD"
    )
    assert words == shlex.split("go test -count=5 a d -failfast=false -v '-run=^(TestA|TestD)$' -args -live")


def test_a_go_package_that_failed_by_itself_is_not_rerun():
    with pytest.raises(CannotSelect, match="outside its tests"):
        rerun("go test ./...", "example.com/a :: TestA", "example.com/b")


def test_go_s_stop_is_seen_in_the_environment(monkeypatch):
    assert not runner("go test").unseen_stop(failed("go test"), None)
    monkeypatch.setenv("GOFLAGS", "-mod=mod -failfast")
    assert runner("go test").unseen_stop(failed("go test"), None)


@pytest.mark.parametrize(
    ("test", "pattern"),
    [
        ("shop.QueueTest.drains(String)[2]", "shop.QueueTest#drains+drains[*]"),
        ("shop.QueueTest$Full.drains", "shop.QueueTest$Full#drains+drains[*]"),
        ("shop.QueueTest", "shop.QueueTest"),
        ("shop.QueueTest.initializationError", "shop.QueueTest"),
        ("shop.QueueTest.drains, when full", "shop.QueueTest"),
    ],
)
def test_surefire_s_names(test, pattern):
    assert f"-Dtest={pattern}" in rerun("mvn test", test)


def test_failsafe_has_its_own_property():
    output = "[ERROR] Failed to execute goal org.apache.maven.plugins:maven-failsafe-plugin:3.2.5:verify (default)"
    assert "-Dit.test=shop.QueueIT" in rerun("mvn verify", "shop.QueueIT", output=output)


def test_maven_s_later_phases_count_as_run_only_after_a_rerun_that_passed():
    maven, whole = runner("mvn verify"), failed("mvn verify")
    assert maven.unseen_stop(whole, None)
    assert maven.unseen_stop(whole, whole)
    assert not maven.unseen_stop(whole, failed("mvn verify", status=0))
    assert not runner("mvn -pl :queue test").unseen_stop(failed("mvn -pl :queue test"), None)


def test_maven_does_not_deploy_what_was_not_tested():
    with pytest.raises(CannotSelect, match="deploy"):
        runner("mvn deploy").select(failed("mvn deploy", "shop.QueueTest"))


def test_gradle_reruns_the_failed_task_with_the_options_of_the_build():
    output = "Execution failed for task ':queue:test'."
    words = rerun("./gradlew clean build -p app -x lint -Pfast", "QueueTest > drains()", output=output)
    assert words[:6] + words[-3:] == shlex.split(
        "./gradlew -p app -x lint -Pfast :queue:test --tests *QueueTest.drains"
    )
    assert rerun("gradle test", "The queue > drains when full", output=output)[-1] == ":queue:test"


def test_gradle_does_not_clean_away_what_it_then_leaves_out():
    said = failed("gradle", output="failsig: :queue:test does not fail fast", status=0)
    assert runner("gradle clean check").finish([said]) == shlex.split(
        "gradle check --continue --exclude-task=:queue:test"
    )
    assert runner("gradle test --fail-fast").finish([said]) == ["gradle", "test", "--continue"]


def test_a_template_s_placeholders():
    words = rerun("unit -v", "a.b", "c {regex} d", template="{command} --only={test} '--match=^{regex}$'")
    assert words == ["unit", "-v", "--only=a.b", "--only=c {regex} d", r"--match=^(a\.b|c \{regex\} d)$"]


def test_a_name_is_not_passed_as_an_option():
    with pytest.raises(CannotSelect, match="option"):
        rerun("unit", "--delete", template="unit {test}")


@pytest.mark.parametrize(
    "template",
    ["unit {tests}", "unit 'open", "bash -ec 'unit {test}'", "sh -e -c 'unit {regex}'", "{test}", "x{command}"],
)
def test_a_bad_template_is_refused(template):
    with pytest.raises(InputError, match=r"run\.template"):
        runner("unit", template=template)
