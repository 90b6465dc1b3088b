from pathlib import Path

import pytest

from failsig.report.insights.checkout import Checkout
from report_history import record, triage_with

FILES = (
    *("broker/src/test/java/com/example/broker/PoolTest.java", "client/src/test/java/com/example/client/PoolTest.java"),
    *("client/src/test/java/com/example/client/RetryTest.java", "api/tests/test_queue.py", "tools/client.py"),
    *("web/src/cart.test.ts", "node_modules/other/cart.test.ts", "core/src/pool/reaper.rs", "core/src/oven.c"),
    *("ws/dial_test.go", "ws/ping_test.go", "web/src/Profile.tsx"),
)


def checkout_with(owners, name="CODEOWNERS", encoding="utf-8"):
    for file in (*FILES, name):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text("func TestPing(t *testing.T) {}" * ("ping" in file))
    Path(name).write_bytes(owners.encode(encoding))
    return Checkout(Path.cwd())


@pytest.mark.parametrize(
    ("test", "file"),
    [
        ("com.example.client.PoolTest.reaps", FILES[1]),
        ("com.example.client.RetryTest$Nested.gives up at 3.5", FILES[2]),
        ("RetryTest.givesUp", FILES[2]),
        ("PoolTest.reaps", ""),
        ("com.example.client.RemovedTest.reaps", ""),
        ("tests/test_queue.py::TestDrain::test_twice", "api/tests/test_queue.py"),
        ("tests.test_queue.TestDrain.test_twice", "api/tests/test_queue.py"),
        ("tests/test_other.py::test_gone", "tests/test_other.py"),
        ("web src/cart.test.ts :: cart › adds up", "web/src/cart.test.ts"),
        ("pool::reaper::tests::stops", "core/src/pool/reaper.rs"),
        ("example.com/app/ws :: TestPing/idle", "ws/ping_test.go"),
        ("Profile page saves the nickname", ""),
        ("", ""),
    ],
)
def test_a_name_leads_to_its_file_unless_that_is_ambiguous(test, file):
    assert checkout_with("").file_of_test(test) == file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_last_rule_wins_in_a_file_as_people_save_it(encoding):
    rules = "* @all\r\n/client/ @ada dev@example.com # not @bob\r\n/client/**/Retry* \r\n"
    checkout = checkout_with(rules, ".github/CODEOWNERS", encoding)
    owners = [checkout.owners_of(file) for file in (*FILES[:3], "")]
    assert owners == [("@all",), ("@ada", "dev@example.com"), (), ("@all",)]


def test_gitlabs_sections_each_add_owners():
    checkout = checkout_with("[Java][2] @jvm\n*.java\n\n^[Teams]\n/client/ @ada\n", ".gitlab/CODEOWNERS")
    assert [checkout.owners_of(file) for file in (*FILES[:2], FILES[3])] == [("@jvm",), ("@jvm", "@ada"), ()]


def test_it_is_found_from_a_folder_below_but_not_above_the_repository():
    checkout_with("* @all\n")
    assert Checkout(Path("web/src").absolute()).owners_of("x") == ("@all",)
    Path("web/.git").mkdir()
    assert Checkout(Path("web/src").absolute()).owners_of("x") == ()


def test_a_broken_file_only_warns(caplog):
    assert checkout_with("src/[a @ada\n").owners_of("src/a") == ()
    assert "No owners are shown" in caplog.text


def test_a_signature_without_a_test_belongs_to_the_file_that_it_names(tmp_path):
    checkout_with("* @all\n*.c @bakers\n")
    errors = ("/home/ci/core/src/oven.c:12:3: error: 'heat' undeclared", "curl: (56) Connection reset by peer")
    triage = triage_with(tmp_path / ".failsig", [record(n, 1, error, pr=n) for n, error in enumerate(errors, 1)])
    assert [triage.signatures(error)[0].owners for error in errors] == [("@bakers",), ("@all",)]


def test_on_gitlab_a_relative_path_matches_at_any_depth_and_files_can_be_left_out():
    rules = "tests/test_queue.py @queues\n[Web] @web\n/web/\n!src/Profile.tsx\n"
    checkout = checkout_with(rules)
    found = [checkout.owners_of(file) for file in ("api/tests/test_queue.py", FILES[5], "web/src/Profile.tsx")]
    assert found == [("@queues",), ("@web",), ()]
    assert checkout_with(rules.partition("[")[0]).owners_of("api/tests/test_queue.py") == ()
