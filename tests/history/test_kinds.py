import pytest

from failsig.history.changed_files import touched_file
from failsig.history.index import class_of
from failsig.history.jobs import summary_of_failure
from failsig.history.kinds import Kind, kind_of
from failsig.inputs.job_failures import fingerprint
from failsig.logs import failure_from_line


def summary(line, **parts):
    own = fingerprint(failure_from_line(line))
    return summary_of_failure(own, None, own.generic)._replace(**parts)


LINES = {
    Kind.OUTSIDE: [
        "curl: (56) Recv failure: Connection reset by peer",
        "fatal: unable to access 'https://git.example.com/app.git/': SSL certificate problem: certificate has expired",
        'error building image: Get "https://auth.example.com/token?scope=pull": EOF',
        "./ci/build.sh: line 9: 4711 Killed mvn -B install",
        "FAILED a.py::test_get - OSError: [Errno 28] No space left on device",
    ],
    Kind.ERROR: [
        "FAILED a.py::test_drain - TimeoutError: the pull request queue never emptied",
        "FAILED a.py::test_page - AssertionError: assert 'Bad Gateway' == 'Connection timed out'",
        "FAILED a.py::test_retry - KeyError: 'connection reset'",
        "FAILED a.py::test_retry - RuntimeError: test_connection_reset_by_peer left a thread behind",
        "FAILED a.py::test_own_server - ConnectionRefusedError: [Errno 111] Connection refused",
        "FAILED a.py::test_big - The forked VM terminated without properly saying goodbye",
        "FAILED a.py::test_page - Failed: message should be 'Bad Gateway'",
        "FAILED a.py::test_flags - RuntimeError: unknown option rate limit",
        "FAILED a.py::test_splinter - assert 1 == 2",
        "FAILED tests/test_licenses.py::test_flake8 - TimeoutError: no reply",
        "java.lang.OutOfMemoryError: Metaspace",
        "ConcurrentModificationException: the cache changed",
    ],
    Kind.MISTAKE: [
        "src/peer.py:12:1: F401 'os' imported but unused",
        "src/net.cc:9:3: error: use of undeclared identifier 'connection_reset'",
        "src/a.go:3:1: undefined: ErrConnectionRefused",
        "error[E0308]: mismatched types",
        "CONFLICT (content): Merge conflict in lib/cart.rb",
        "FAILED a.py::test_sum - NameError: name 'total' is not defined",
    ],
    Kind.POLICY: [
        "ERROR: this change adds no test. Ask a maintainer for the label no-test.",
        "ValueError: the PR needs two approvals",
        "ValueError: The title must follow our convention",
        "Error: Visual changes must be accepted at https://shots.example.com/build?id=1",
        "Error: the CLA is not signed",
    ],
    Kind.WRAPPER: [
        "ERROR: the smoke suite in /srv/app/smoke has FAILED!!!",
        "RuntimeError: the night run ended with 3 problems",
        "RuntimeError: some browser tests did not pass",
        "Process completed with exit code 1.",
    ],
    Kind.REMARK: ["ERROR: giving up", "Error: the kiln is cold", "/ci/checks/lint.sh: Not a directory"],
}


@pytest.mark.parametrize(("kind", "line"), [(kind, line) for kind, lines in LINES.items() for line in lines])
def test_each_line_has_its_kind(kind, line):
    assert kind_of(summary(line)) is kind


@pytest.mark.parametrize("part", ["subject", "place"])
def test_a_subject_or_a_place_makes_a_remark_recognisable(part):
    assert kind_of(summary("ERROR: giving up", **{part: "load (cache.c)"})) is Kind.ERROR


@pytest.mark.parametrize(
    ("test", "holder"),
    [
        ("tests/test_a.py::TestPad::test_edge", "tests/test_a.py::TestPad"),
        ("tests/test_a.py::test_edge[*]", "tests/test_a.py"),
        ("com.example.PadTest.testEdge", "com.example.PadTest"),
        ("com.example.PadTest", "com.example.PadTest"),
        ("PadTest#edge", "PadTest"),
        ("[firefox] › e2e/a.spec.ts › team › invites", "[firefox] › e2e/a.spec.ts › team"),
        ("example.com/app/ws :: TestDial", "example.com/app/ws "),
        ("Opens the till", "Opens the till"),
    ],
)
def test_a_tests_class_is_its_name_without_the_last_part(test, holder):
    assert class_of(test) == holder


@pytest.mark.parametrize(
    ("parts", "changed", "touched"),
    [
        ({"test": "tests/test_cart.py::test_total"}, "tests/test_cart.py", True),
        ({"test": "test_cart.py::test_total"}, "shop/tests/test_cart.py", True),
        ({"test": "web/test_cart.py::test_total"}, "shop/test_cart.py", False),
        ({"test": "tests/test_cart.py::test_total"}, "docs/tests.md", False),
        ({"test": "com.example.CartTest.total"}, "src/test/java/com/example/CartTest.java", True),
        ({"test": "com.example.CartTest.total"}, "src/main/java/com/example/Till.java", False),
        ({"test": "com.example.CartTest.total"}, "src/main/java/com/example/Cart.java", True),
        ({"test": "tests/test_cart.py::test_total"}, "shop/cart.py", True),
        ({"test": "tests/test_cart.py::test_total"}, "docs/cart.md", False),
        ({"test": "tests/test_cart.py::test_total"}, "shop/total.py", False),
        ({"test": "src/cart.test.ts › adds"}, "src/cart.ts", True),
        ({"test": "spec/cart_spec.rb[1:2]"}, "lib/cart.rb", True),
        ({"test": "tests.test_cart.Cart.test_total"}, "tests\\test_cart.py", True),
        ({"test": "example.com/app/ws :: TestDial"}, "ws/dial_test.go", True),
        ({"test": "example.com/app/ws :: TestDial"}, "store/disk_test.go", False),
        ({"test": "tests/test_cart.py::test_total"}, "shop/cart/__init__.py", True),
        ({"test": "tests/test_cart.py::test_total"}, "shop/__init__.py", False),
        ({"test": "src/rate-limiter.test.ts › waits"}, "src/RateLimiter.ts", True),
        ({"test": "CartTest#test_total"}, "lib/cart.rb", True),
        ({"test": "adds up", "place": "cart_spec.rb"}, "lib/cart.rb", True),
        ({"test": "adds up", "place": "add (cart.js)"}, "styles/cart.css", False),
        ({"place": "add (cart.js) < run (till.js)"}, "src/till.js", True),
        ({"message": "<path>/cart.c:<n>: heap overflow"}, "src/cart.c", True),
    ],
)
def test_a_changed_file_is_found_in_the_test_the_place_or_the_error(parts, changed, touched):
    found = touched_file(summary("TimeoutError: too slow", **parts), ("README.md", changed))
    assert found == (changed.replace("\\", "/") if touched else "")


@pytest.mark.parametrize(
    ("test", "changed", "touched"),
    [
        ("tests/unit/test_cart.py::test_total", "conftest.py", True),
        ("tests/unit/test_cart.py::test_total", "tests/conftest.py", True),
        ("tests/unit/test_cart.py::test_total", "shop/tests/unit/conftest.py", True),
        ("tests/unit/test_cart.py::test_total", "shop/conftest.py", True),
        ("tests/unit/test_cart.py::test_total", "tests/e2e/conftest.py", False),
        ("tests/unit/test_cart.py::test_total", "tests/unit/slow/conftest.py", False),
        ("tests/unit/test_cart.py::test_total", "jest.config.js", False),
        ("tests/unit/test_cart.py::test_total", "shop/cart/prices.py", True),
        ("tests/unit/test_cart.py::test_total", "docs/cart/prices.md", False),
        ("src/cart.test.tsx :: adds", "src/setupTests.ts", True),
        ("apps/web/cart.test.ts :: adds", "apps/web/vitest.config.mts", True),
        ("apps/web/cart.test.ts :: adds", "apps/admin/vitest.config.mts", False),
        ("spec/models/cart_spec.rb :: adds", "spec/rails_helper.rb", True),
    ],
)
def test_a_test_is_touched_with_its_set_up_and_with_the_package_that_it_is_named_after(test, changed, touched):
    assert touched_file(summary("TimeoutError: too slow", test=test), (changed,)) == changed * touched
