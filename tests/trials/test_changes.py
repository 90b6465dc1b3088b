"""What the change's base and its edits decide, around a real pytest and a real git."""

import shutil
from pathlib import Path

import pytest

from failsig import InputError, JobDefaults, Settings, Verdict
from failsig.runners.pytest import Pytest
from failsig.trials.change import Change
from trials.shop import BROKEN, FLAKY, STEADY, branch, commit, git, ran, run, said, suite, trials, write

USES_THE_CART = ("from shop import cart", "def test_cart(): assert cart.total(ran('cart')) == 100")


def shop(total):
    write("src/shop/__init__.py", "")
    write("src/shop/cart.py", f"def total(n): return {total}\n")
    write("pytest.ini", "[pytest]\npythonpath = src\n")
    suite(*USES_THE_CART)


def test_a_race_that_the_change_brought_blocks_and_the_checkout_is_as_it_was():
    shop(100)
    base = branch()
    shop("100 * (n % 2 == 0)")
    before = git("status", "--porcelain"), git("worktree", "list")
    result = run()
    assert (result.status, trials(result)["base"][0]) == (1, 0)
    assert "is the change's: failed" in said(result)
    assert (result.jobs[0].base_sha, result.jobs[0].changed_files) == (base, ("src/shop/cart.py",))
    assert (git("status", "--porcelain"), git("worktree", "list")) == before


def test_a_frequent_flake_in_a_touched_file_passes_since_the_base_has_it():
    shop("100 * (n % 3 != 1)")
    branch()
    shop("100 * (n % 3 != 1)  # tidied")
    result = run()
    assert (result.status, trials(result)["base"][0] > 0) == (0, True)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("src/shop/tax.py", "", "fails at the base too"),
        ("src/shop/cart.py", "def total(n): return 0\n", "never passed|the change's|too often"),
        ("requirements.txt", "kettle==2\n", "an earlier step may have used the change's requirements.txt"),
        ("server/app.py", "", "loaded nothing of the package of server/app.py"),
    ],
    ids=["harmless", "another value", "dependency", "not loaded"],
)
def test_a_broken_base_excuses_only_its_own_failure_and_only_if_its_code_ran(name, text, reason):
    shop(99)
    branch()
    write(name, text)
    commit()
    result = run()
    assert any(own in said(result) for own in reason.split("|"))
    assert (result.scores.jobs[0].verdict == Verdict.BROKEN_TRUNK) == (result.status == 0) == (name.endswith("tax.py"))
    assert result.jobs[0].conclusion == "failure"


def test_trunk_does_not_excuse_itself():
    suite(BROKEN)
    commit()
    write("test_more.py", "")
    git("add", "-A")
    assert run().status == 1


def test_installed_code_does_not_stand_in_for_the_base(tmp_path, monkeypatch):
    shop(100)
    write("pytest.ini", "[pytest]\n")
    branch()
    write("src/shop/cart.py", "def total(n): return 0\n")
    shutil.copytree("src/shop", tmp_path / "installed/shop")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    result = run()
    assert (result.status, trials(result)["base"][0]) == (1, 0)


def test_a_lone_module_that_is_installed_voids_the_control(tmp_path, monkeypatch):
    write("lib/cart.py", "TOTAL = 100\n")
    suite("import cart", "def test_cart(): assert cart.TOTAL == 100")
    branch()
    write("lib/cart.py", "TOTAL = 0\n")
    monkeypatch.setenv("PYTHONPATH", str(shutil.copytree("lib", tmp_path / "installed")))
    result = run()
    assert (result.status, "it loaded " in said(result)) == (1, True)


def test_a_test_whose_company_the_change_removed_is_not_broken_at_the_base():
    needy = "def test_reads(): assert filled"
    suite("filled = []", "def test_fills(): filled.append(1)", needy)
    branch()
    suite("filled = []", needy)
    assert run().status == 1


@pytest.mark.parametrize(
    ("body", "status", "line"),
    [
        ("ran('new')", 0, "1 new or edited test passed 4 more runs."),
        ("assert ran('new') != 2", 1, "is new in this change, and flaky: failed 1 of 4 here."),
        ("assert ran('new') > 1", 1, "is new in this change, and failed."),
        ("assert ran('new') == 1", 0, "cannot run alone, or twice"),
    ],
)
def test_a_new_test_is_repeated_and_its_neighbours_are_not(body, status, line, caplog):
    suite(STEADY)
    branch()
    suite(STEADY, f"def test_new(): {body}")
    result = run()
    assert (result.status, result.jobs[0].failed, ran()["steady"]) == (status, bool(status), 1)
    assert line in caplog.text


@pytest.mark.parametrize(("before", "status"), [("ran('old') % 2", 0), ("True", 1)])
def test_an_edited_test_blocks_only_if_the_edit_made_it_flaky(before, status):
    suite(f"def test_old():\n  assert {before}")
    branch()
    suite("def test_old():\n  time.time()\n  assert ran('old') % 2")
    assert run().status == status


def test_which_tests_an_edit_touches():
    tests = "@mark\ndef test_a():\n    one\n\n\ndef test_b(\n    x,\n):\n    one\n    two\n\n\ndef helper():\n    one\n"
    write("test_shop.py", tests)
    change = Change(Path.cwd(), ("test_shop.py",), commit())

    def edited(text):
        write("test_shop.py", text)
        return {own.title: own.is_new for own in change.edited_tests(Pytest())}

    assert edited(tests.replace("@mark", "@other")) == {"test_a": False}
    assert edited(tests.replace("two", "three")) == {"test_b": False}
    assert edited(tests.replace("    one\n    two", "    two")) == {"test_b": False}
    assert edited(tests.replace("test_a()", "test_a(x)")) == {"test_a": False}
    assert edited(tests + "    two\n\n\ndef test_c():\n    one\n") == {"test_c": True}


def test_a_change_cannot_excuse_itself():
    suite(STEADY)
    branch()
    suite(STEADY, BROKEN)
    write("failsig.toml", 'unstable_jobs = ["tests"]\n')
    commit()
    assert run(settings=Settings.load()).status == 1
    assert run(settings=Settings.load(), base="HEAD").status == 0


def test_a_change_cannot_lift_never_excuse():
    suite(FLAKY)
    write("failsig.toml", 'never_excuse = ["test_flaky"]\n')
    branch()
    git("rm", "failsig.toml")
    assert run().status == 1


@pytest.mark.parametrize("merged", [False, True])
def test_the_base_of_a_shallow_clone_is_fetched(merged, tmp_path, monkeypatch):
    suite(STEADY)
    base = branch()
    write("README.md", "Tea")
    head = commit()
    git("checkout", "-q", "main")
    write("NEWS.md", "Trunk moved on")
    tip = commit()
    git("checkout", "-q", "-b", "merge")
    git("merge", "-q", "--no-edit", "topic")
    git("checkout", "-q", "main")
    git("clone", "-q", "--depth=1", "-b", "merge" if merged else "topic", Path.cwd().as_uri(), tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    (job,) = run(defaults=JobDefaults(pr=9, sha=head)).jobs
    assert (job.base_sha, job.changed_files) == (tip if merged else base, ("README.md",))


def test_a_base_that_git_does_not_know_is_refused():
    commit()
    with pytest.raises(InputError, match="no commit 'v9'"):
        run(base="v9")


@pytest.mark.parametrize("fault", ["assert ran('new') != 5", "ran('new') == 3 and os._exit(1)"], ids=["last", "crash"])
def test_no_failure_of_a_new_test_is_overlooked(fault):
    commit()
    branch()
    suite(f"def test_new(): {fault}")
    commit()
    assert run().status == 1


def test_a_program_that_was_installed_from_the_change_does_not_run_for_the_base(tmp_path, monkeypatch):
    write("cart.py", "TOTAL = 100\n")
    write("conftest.py", "")
    program = tmp_path / "total.py"
    program.write_text("import cart; assert cart.TOTAL == 100")
    suite("import subprocess", f"def test_total(): assert not subprocess.call(['python', {str(program)!r}])")
    branch()
    write("cart.py", "TOTAL = 0\n")
    write("../installed/cart.py", "TOTAL = 0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    assert run().status == 1


def test_a_container_gives_no_control(tmp_path, monkeypatch):
    suite(STEADY, name="tests/test_shop.py")
    branch()
    suite("def test_steady(): assert 0", name="tests/test_shop.py")
    image = shutil.copytree("tests", tmp_path / "image/tests").parent
    write("../docker", f'#!/bin/sh\ncd {image}; shift 2; exec env -i PATH="$PATH" "$@"')
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    result = run("docker", "run", "shop", "pytest")
    assert (result.status, "docker runs these tests" in said(result)) == (1, True)


def test_a_pull_request_without_a_base_is_told_so(caplog):
    suite(STEADY)
    assert (run().status, "git does not show this change's base" in caplog.text) == (0, True)
