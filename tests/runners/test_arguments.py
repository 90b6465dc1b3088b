"""Which runner a command is, and the arguments that are built for it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from failsig import InputError, RunSettings
from failsig.runners.base import CannotSelect
from failsig.runners.known import RUNNERS, quarantine_arguments, runner_of
from failsig.trials.executor import refuse_names_for_cmd


def runner(command, **settings):
    return runner_of(shlex.split(command), RunSettings(**settings))


def alone(command, *tests, **settings):
    found = runner(command, **settings)
    (out := Path("run")).mkdir(exist_ok=True)
    return list(found.alone(out, [found.name(test) for test in tests], 1).words)


def skip(name, *tests):
    return quarantine_arguments(name, tests, only=False)


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.mark.parametrize(
    ("command", "kind", "arguments"),
    [
        ("uv run --with pytest pytest -q", "Pytest", ("-q",)),
        ("coverage run -m pytest", "Pytest", ()),
        ("timeout 5m /opt/go/bin/go test ./...", "GoTest", ("./...",)),
        ("cargo +nightly nextest run -p shop", "Nextest", ("-p", "shop")),
        ("yarn jest src", "Jest", ("src",)),
        ("npx playwright test", "Playwright", ()),
        ("./mvnw verify", "Maven", ("verify",)),
        ("bundle exec rspec", "RSpec", ()),
        ("dotnet test -c Release", "DotnetTest", ("-c", "Release")),
        *((command, "Runner", ()) for command in ("go vet", "make pytest", "tox -e pytest", "npm run jest")),
    ],
)
def test_the_runner_is_found_behind_other_programs(command, kind, arguments):
    found = runner(command)
    assert (type(found).__name__, found.arguments) == (kind, arguments)


def test_pytest_keeps_the_paths_that_are_values():
    for folder in ("src", "tests", "more", "out"):
        Path(folder).mkdir()
    words = alone("pytest --cov src --alluredir out -v more -k tests tests", "tests/a.py::test_b[c::d]")
    assert " ".join(words) == "pytest --cov src --alluredir out -v -k tests -- tests/a.py"


def test_go_keeps_the_tests_own_arguments():
    words = alone("go test -coverprofile c.out ./... -args -live", "a :: TestA/b", "a :: TestA/c", "d :: TestD")
    assert words == shlex.split("go test a d -json -failfast=false -count=1 '-run=^TestA$|^TestD$' -args -live")
    assert runner("go test").name("example.com/b").titles == ()


@pytest.mark.parametrize(
    ("test", "pattern"),
    [
        ("shop.QueueTest.drains(String)[2]", "shop.QueueTest#drains+drains[*]"),
        ("shop.QueueTest$Full.drains", "shop.QueueTest$Full#drains+drains[*]"),
        ("shop.QueueTest.initializationError", "shop.QueueTest"),
        ("shop.QueueTest.drains, when full", "shop.QueueTest"),
    ],
)
def test_surefire_s_names(test, pattern):
    assert f"-Dtest={pattern}" in alone("mvn test", test)


def test_a_trial_of_maven_neither_cleans_nor_installs_and_knows_failsafe_s_tests():
    write("queue/target/failsafe-reports/TEST-shop.QueueIT.xml")
    words = alone("mvn clean install", "shop.QueueIT.drains")
    assert words[:3] == ["mvn", "verify", "-Dtest=None"]
    assert "-Dit.test=shop.QueueIT#drains+drains[*],None" in words


@pytest.mark.parametrize(
    ("command", "deploys"),
    [
        ("mvn deploy", True),
        ("mvn verify -Prelease", False),
        ("gradle check :app:publish", True),
        ("pytest deploy", False),
    ],
)
def test_a_command_that_may_deploy_is_known(command, deploys):
    assert runner(command).may_deploy(Path("log")) == deploys


def test_a_name_does_not_reach_the_shell_of_a_cmd_file():
    refuse_names_for_cmd(["npx.cmd", "a(b)", "src/a.js"], ["npx.cmd", "a(b)"])
    refuse_names_for_cmd(["npx", "a&b"], ["npx"])
    with pytest.raises(CannotSelect, match=r"npx\.cmd"):
        refuse_names_for_cmd(["npx.cmd", "a&b"], ["npx.cmd"])


def test_pytest_skips_exactly_these_tests_also_below_its_rootdir(monkeypatch):
    write("pytest.ini", "[pytest]")
    functions = "".join(f"def test_{name}(): pass\n" for name in ("drain", "drain_twice"))
    others = (
        "class TestPool:\n  def test_drain(self): pass\n@pytest.mark.parametrize('n', [1, 12])\ndef test_fill(n): pass"
    )
    write("web/test_q.py", f"import pytest\n{functions}{others}")
    monkeypatch.chdir("web")

    def collected(arguments):
        listed = subprocess.check_output([sys.executable, "-m", "pytest", "--co", "-q", *arguments], text=True)
        return re.findall(r"py::(\S+)", listed)

    tests = ("test_q.py::test_fill[1]", "test_q.py::test_drain", "test_q.py::test_deleted")
    assert collected(skip("pytest", *tests)) == ["test_drain_twice", "TestPool::test_drain", "test_fill[12]"]
    assert collected(quarantine_arguments("pytest", tests[1:], only=True)) == ["test_drain"]


@pytest.mark.parametrize(
    ("name", "test", "own", "other", "text"),
    [
        ("go", "shop/a :: TestPool/idle", "a/pool_test.go", "b/pool_test.go", "func TestPool(t *testing.T) {}"),
        ("jest", "a.test.js :: cart › adds", "a.test.js", "b.test.js", "describe('cart', () => it('adds'))"),
        ("cargo", "pool::drain", "a/src/pool.rs", "b/src/pool.rs", "#[test] fn drain() {}"),
    ],
)
def test_a_test_with_a_namesake_is_not_skipped_by_a_runner_that_takes_no_file(name, test, own, other, text, caplog):
    write("go.mod", "module shop\n")
    write(own, text)
    assert skip(name, test)
    write(other, text)
    assert (skip(name, test), "Left out" in caplog.text) == ([], True)


def test_dotnet_s_filter():
    assert skip("dotnet", "Shop.Pool.Reaps", "Drains", "Shop.Pool.Fills(n: 1)") == [
        "--filter",
        "FullyQualifiedName!=Shop.Pool.Reaps&Name!=Drains",
    ]
    assert alone("dotnet test --filter Fast", "Shop.Pool.Fills(n: 1)")[2:] == [
        "--filter",
        "FullyQualifiedName=Shop.Pool.Fills",
    ]


@pytest.mark.parametrize("name", RUNNERS)
def test_a_name_cannot_become_an_option_or_a_wildcard(name, caplog):
    assert (
        quarantine_arguments(name, ["-pplugin.py::test_a", "--all now", "Pool.*", "@file.py::test_a"], only=True) == []
    )
    assert caplog.text.count("no name of a test") == 4


def test_a_template_s_placeholders():
    words = alone("unit -v", "a.b", "c {regex} d", template="{command} --only={test} '--match=^{regex}$'")
    assert words == ["unit", "-v", "--only=a.b", "--only=c {regex} d", r"--match=^(a\.b|c \{regex\} d)$"]
    with pytest.raises(CannotSelect, match="option"):
        alone("unit", "--delete", template="unit {test}")


@pytest.mark.parametrize(
    "template",
    ["unit {tests}", "unit 'open", "bash -ec 'unit {test}'", "sh -e -c 'unit {regex}'", "{test}", "x{command}"],
)
def test_a_bad_template_is_refused(template):
    with pytest.raises(InputError, match=r"run\.template"):
        runner("unit", template=template)
