"""Each tool's output, as it prints it, and the failures that a reader would list."""

import pytest

from failsig.logs import pick_from_text

EXIT = "##[error]Process completed with exit code 1.\n"

PYTEST = """\
tests/test_cart.py::TestCart::test_total FAILED [ 50%]
=================================== FAILURES ===================================
_____________________________ TestCart.test_total ______________________________
    def test_total(self):
>       assert total([1, 2]) == 4
E       AssertionError: the total of the cart is not what was expected
tests/test_cart.py:9: AssertionError
----------------------------- Captured log call --------------------------------
ERROR    cart:cart.py:3 Error: this is only logged
_______________________________ test_load[a - b] _______________________________
E   KeyError: 'price'
The above exception was the direct cause of the following exception:
E   cart.LoadError: cannot load the cart
=========================== short test summary info ============================
FAILED tests/test_cart.py::TestCart::test_total - AssertionError: the total o...
FAILED tests/test_io.py::test_load[a - b] - cart.LoadError: cannot load the cart
========================= 2 failed, 8 passed in 0.31s ==========================
"""
UNITTEST = """\
test_add (tests.test_sum.SumTest.test_add) ... FAIL
======================================================================
FAIL: test_add (tests.test_sum.SumTest.test_add)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "tests/test_sum.py", line 5, in test_add
    self.assertEqual(add(1, 2), 4)
AssertionError: 3 != 4
----------------------------------------------------------------------
Ran 3 tests in 0.001s
FAILED (failures=1)
"""
TRACEBACK = """\
[rank1]: Traceback (most recent call last):
[rank1]:   File "net.py", line 3, in fetch
[rank1]: socket.gaierror: [Errno -2] Name or service not known
[rank1]:
[rank1]: The above exception was the direct cause of the following exception:
[rank1]:
[rank1]: Traceback (most recent call last):
[rank1]:   File "main.py", line 9, in <module>
[rank1]: RuntimeError: the download did not work
"""
HANDLED = """\
Traceback (most recent call last):
  File "a.py", line 2, in <module>
KeyError: 'x'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "a.py", line 4, in <module>
NameError: name 'fallback' is not defined
"""
GO = """\
=== RUN   TestSplit
=== RUN   TestSplit/empty
    split_test.go:20: starting
    split_test.go:21: got 2 parts, want 0
--- FAIL: TestSplit (0.00s)
    --- FAIL: TestSplit/empty (0.00s)
--- FAIL: TestJoin (0.00s)
    join_test.go:9:
        \tError Trace:\tjoin_test.go:9
        \tError:      \tShould be true
FAIL
FAIL\texample.com/text\t0.004s
"""
GO_TIMEOUT = "panic: test timed out after 10m0s\n\ngoroutine 7 [running]:\nmain.wait()\nFAIL\texample.com/a\t600.1s\n"
CARGO = """\
test sums::adds ... FAILED
test sums::panics_on_overflow - should panic ... ok

failures:

---- sums::adds stdout ----
thread 'sums::adds' panicked at src/lib.rs:9:5:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace

failures:
    sums::adds

test result: FAILED. 1 passed; 1 failed; 0 ignored
error: test failed, to rerun pass `--lib`
"""
RUSTC = """\
warning: unused import: `std::fmt`
 --> src/a.rs:1:5

error[E0425]: cannot find value `count` in this scope
 --> src/main.rs:4:13
  |
4 |     let n = count;
  |             ^^^^^ not found in this scope

error: could not compile `app` (bin "app") due to 1 previous error
"""
CARGO_CHAIN = """\
error: failed to get `serde` as a dependency of package `app v0.1.0`

Caused by:
  failed to fetch the index

Caused by:
  SSL error: received early EOF
"""
JEST = """\
FAIL src/sum.test.js
  ● Console

    console.error
      Error: only logged

  ● sum › adds

    expect(received).toBe(expected)

    Expected: 4
    Received: 3

      at Object.<anonymous> (src/sum.test.js:4:21)

Tests:       1 failed, 4 passed, 5 total
"""
VITEST = """\
 FAIL  test/a.test.ts > api > gets
 FAIL  test/a.test.ts > api > puts
TypeError: fetch is not a function
 ❯ test/a.test.ts:5:3
⎯⎯⎯⎯⎯⎯⎯[1/2]⎯
"""
MOCHA = """\
  Array
    1) finds the index
    ✓ is empty
  1 passing (9ms)
  1 failing

  1) Array
       finds the index:
     AssertionError: expected -1 to equal 0
      at Context.<anonymous> (test/a.js:5:14)
"""
RSPEC = """\
Pending: (Failures listed here are expected and do not affect your suite's status)

  1) Cart ships
     # Not yet implemented

Failures:

  1) Cart sums
     Failure/Error: expect(total).to eq(4)

       expected: 4
            got: 3

2 examples, 1 failure, 1 pending
"""
SUREFIRE = """\
[ERROR] Tests run: 2, Failures: 0, Errors: 1, Skipped: 0, Time elapsed: 1.2 s <<< FAILURE! - in org.acme.PortTest
[ERROR] binds  Time elapsed: 0.4 s  <<< ERROR!
java.util.concurrent.CompletionException: java.lang.IllegalStateException: no server
\tat org.acme.PortTest.binds(PortTest.java:12)
\tSuppressed: java.io.IOException: close
\t\tat org.acme.Port.close(Port.java:3)
Caused by: java.net.BindException: Address already in use
\tat org.acme.Port.open(Port.java:8)
\t... 3 more

[ERROR] Errors:
[ERROR]   PortTest.binds:12 » Completion
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:3.0.0:test (default-test) on project \
app: There are test failures.
"""
JAVAC = """\
[ERROR] /w/src/Cart.java:[7,5] cannot find symbol
  symbol:   class Money
  location: class Cart
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-compiler-plugin:3.8.1:compile (default-compile) on \
project app: Compilation failure
[ERROR] /w/src/Cart.java:[7,5] cannot find symbol
[ERROR]   symbol:   class Money
"""
MAVEN_GOAL = """\
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal on project app: Could not resolve dependencies for project a:app:jar:1: b:lib:jar:2 \
was not found -> [Help 1]
[ERROR] Re-run Maven using the -X switch to enable full debug logging.
"""
ENFORCER = """\
[WARNING] Rule 0: org.apache.maven.plugins.enforcer.BannedDependencies failed with message:
Found Banned Dependency: log4j:log4j:jar:1.2.17
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-enforcer-plugin:3.0.0:enforce (ban) on project app: \
Some Enforcer rules have failed. Look above for specific messages explaining why the rule failed. -> [Help 1]
"""
GRADLE_TEST = """\
CartTest > sums() FAILED
    org.opentest4j.AssertionFailedError: expected: <4> but was: <3>
        at CartTest.sums(CartTest.java:9)
> Task :test FAILED
* What went wrong:
Execution failed for task ':test'.
> There were failing tests. See the report at: file:///w/build/index.html
* Try:
"""
GRADLE_BUILD = """\
* What went wrong:
Could not determine the dependencies of task ':app:jar'.
> Could not resolve all files.
   > Could not find acme:lib:2.

* Try:
"""
GTEST = """\
1/2 Test #1: sum_test .......***Failed    0.01 sec
[ RUN      ] Sum.Logs
Error: expected by this test
[       OK ] Sum.Logs (0 ms)
[ RUN      ] Sum.Adds
sum_test.cc:7: Failure
Value of: ok
  Actual: false
[  FAILED  ] Sum.Adds (0 ms)
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Sum.Adds
2/2 Test #2: io_test ........***Exception: SegFault  0.01 sec
The following tests FAILED:
\t  1 - sum_test (Failed)
\t  2 - io_test (SEGFAULT)
"""
GCC = """\
a.c:3:9: warning: unused variable 'n' [-Wunused-variable]
a.c:4:5: error: 'count' undeclared (first use in this function)
a.c:4:5: note: each undeclared identifier is reported only once
make: *** [Makefile:3: a.o] Error 1
"""
DOTNET = "  Failed Acme.CartTests.Sums [12 ms]\n  Error Message:\n   Assert.Equal() Failure\n  Stack Trace:\n"

CASES = {
    "pytest": (
        PYTEST,
        [
            (
                "tests/test_cart.py::TestCart::test_total",
                "AssertionError: the total of the cart is not what was expected",
            ),
            ("tests/test_io.py::test_load[a - b]", "KeyError: 'price'"),
        ],
    ),
    "unittest": (UNITTEST, [("tests.test_sum.SumTest.test_add", "AssertionError: 3 != 4")]),
    "root cause": (TRACEBACK, [("", "socket.gaierror: [Errno -2] Name or service not known")]),
    "error in a handler": (HANDLED, [("", "KeyError: 'x'; then NameError: name 'fallback' is not defined")]),
    "go": (
        GO,
        [
            ("example.com/text :: TestSplit/empty", "got 2 parts, want 0"),
            ("example.com/text :: TestJoin", "Should be true"),
        ],
    ),
    "go timeout": (GO_TIMEOUT, [("", "panic: test timed out after 10m0s")]),
    "cargo test": (CARGO, [("sums::adds", "assertion `left == right` failed left: 3 right: 4")]),
    "rustc": (RUSTC, [("", "src/main.rs:4:13: error[E0425]: cannot find value `count` in this scope")]),
    "cargo": (
        CARGO_CHAIN,
        [("", "error: failed to get `serde` as a dependency of package `app v0.1.0`: SSL error: received early EOF")],
    ),
    "jest": (JEST, [("src/sum.test.js :: sum › adds", "expect(received).toBe(expected) Expected: 4 Received: 3")]),
    "vitest": (
        VITEST,
        [(f"test/a.test.ts > api > {name}", "TypeError: fetch is not a function") for name in ("gets", "puts")],
    ),
    "mocha": (MOCHA, [("Array finds the index", "AssertionError: expected -1 to equal 0")]),
    "rspec": (RSPEC, [("Cart sums", "Failure/Error: expect(total).to eq(4) expected: 4 got: 3")]),
    "minitest": ("Failure:\nCartTest#test_sum [a.rb:4]:\nExpected 4\n\n", [("CartTest#test_sum", "Expected 4")]),
    "phpunit": (
        "There was 1 failure:\n\n1) CartTest::testSum\nFailed asserting that 3 is 4.\n\nFAILURES!\n",
        [("CartTest::testSum", "Failed asserting that 3 is 4.")],
    ),
    "surefire": (SUREFIRE, [("org.acme.PortTest.binds", "java.net.BindException: Address already in use")]),
    "surefire 3.5": (
        SUREFIRE.replace("There are test failures.", "\n[ERROR] See /w/target for the individual test results."),
        [("org.acme.PortTest.binds", "java.net.BindException: Address already in use")],
    ),
    "a crashed fork": (
        SUREFIRE
        + "[ERROR] The forked VM terminated without saying goodbye.\n[ERROR] Crashed tests:\n[ERROR] a.BTest\n",
        [
            ("org.acme.PortTest.binds", "java.net.BindException: Address already in use"),
            ("a.BTest", "The forked VM terminated without saying goodbye"),
        ],
    ),
    "javac": (JAVAC, [("", "/w/src/Cart.java:[7,5] cannot find symbol: class Money")]),
    "maven": (MAVEN_GOAL, [("", "Could not resolve dependencies for project a:app:jar:1: b:lib:jar:2 was not found")]),
    "enforcer": (ENFORCER, [("", "BannedDependencies failed: Found Banned Dependency: log4j:log4j:jar:1.2.17")]),
    "gradle test": (
        GRADLE_TEST,
        [("CartTest > sums()", "org.opentest4j.AssertionFailedError: expected: <4> but was: <3>")],
    ),
    "gradle": (
        GRADLE_BUILD,
        [("", "Could not determine the dependencies of task ':app:jar'. Could not find acme:lib:2.")],
    ),
    "gtest and ctest": (GTEST, [("Sum.Adds", "Value of: ok Actual: false"), ("io_test", "Exception: SegFault")]),
    "gcc": (GCC, [("", "a.c:4:5: error: 'count' undeclared (first use in this function)")]),
    "msvc": (
        "C:\\w\\a.cpp(9,3): error C2065: 'n': undeclared identifier [C:\\w\\a.vcxproj]\n",
        [("", "C:\\w\\a.cpp(9,3): error C2065: 'n': undeclared identifier")],
    ),
    "linker": (
        "a.o: in function `main':\na.c:(.text+0x9): undefined reference to `sum'\n"
        "collect2: error: ld returned 1 exit status\n",
        [("", "undefined reference to `sum'")],
    ),
    "cmake": (
        "CMake Error at CMakeLists.txt:4 (find_package):\n  Could NOT find ZLIB\n\n",
        [("", "CMake Error: Could NOT find ZLIB")],
    ),
    "eslint": (
        "/w/a.js\n  1:1  warning  Unexpected console  no-console\n  3:7  error  'n' is unused  no-unused-vars\n",
        [("", "/w/a.js:3:7: 'n' is unused no-unused-vars")],
    ),
    "ruff": (
        "F401 `os` imported but unused\n --> a.py:1:8\n  |\n\nFound 1 error.\n",
        [("", "a.py:1:8: F401 `os` imported but unused")],
    ),
    "shellcheck": (
        "In a.sh line 3:\necho $x\n     ^-- SC2086 (info): Double quote it.\n",
        [("", "a.sh:3: SC2086 (info): Double quote it.")],
    ),
    "diff": (
        "diff --git a/go.sum b/go.sum\n--- a/go.sum\n+++ b/go.sum\n@@ -1 +1 @@\n-error: old\n+error: new\n",
        [("", "Unexpected changes in go.sum")],
    ),
    "sanitizer": (
        "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6\n    #0 0x4 in f a.c:3\n"
        "SUMMARY: AddressSanitizer: heap-use-after-free a.c:3 in f\n",
        [("", "AddressSanitizer: heap-use-after-free a.c:3 in f")],
    ),
    "npm": (
        "npm error code ECONNRESET\nnpm error errno ECONNRESET\nnpm error network aborted\n",
        [("", "npm ECONNRESET: network aborted")],
    ),
    "msbuild": ("a.csproj : error NU1101: No package Foo\n", [("", "a.csproj : error NU1101: No package Foo")]),
    "prettier": (
        "[warn] a.ts\n[warn] Code style issues found in the above file. Run Prettier with --write to fix.\n",
        [("", "Prettier: Code style issues found in a.ts")],
    ),
    "pre-commit": (
        "black.....Failed\n- hook id: black\n- files were modified by this hook\n",
        [("", "pre-commit: files were modified by black")],
    ),
    "node:test": ("✖ adds (1.2ms)\n  AssertionError: 3 == 4\n", [("adds", "AssertionError: 3 == 4")]),
    "surefire, copied from GitHub": (
        SUREFIRE.replace("[ERROR] ", "Error:  "),
        [("org.acme.PortTest.binds", "java.net.BindException: Address already in use")],
    ),
    "dotnet": (DOTNET, [("Acme.CartTests.Sums", "Assert.Equal() Failure")]),
    "tap": (
        "ok 1 - a\nnot ok 2 - later # TODO\nnot ok 3 - sums\n  ---\n  error: 3 is not 4\n  ...\n1..3\n",
        [("sums", "3 is not 4")],
    ),
    "xctest": (
        "/w/T.swift:9: error: -[AppTests testSum] : XCTAssertTrue failed\n",
        [("AppTests testSum", "XCTAssertTrue failed")],
    ),
    "ruby": ("a.rb:3:in 'sum': divided by 0 (ZeroDivisionError)\n", [("", "ZeroDivisionError: divided by 0")]),
    "old surefire": (
        "Failed tests:\n  adds(org.acme.SumTest): 3 is not 4\n\n",
        [("org.acme.SumTest.adds", "3 is not 4")],
    ),
    "surefire 2": (
        "adds(org.acme.SumTest)  Time elapsed: 0.1 sec  <<< FAILURE!\njava.lang.AssertionError: 3\n",
        [("org.acme.SumTest.adds", "java.lang.AssertionError: 3")],
    ),
    "lucene": (
        "FAILURE 0.1s J1 | SumTest.testAdds <<<\n   > Throwable #1: java.lang.AssertionError: 3\n",
        [("SumTest.testAdds", "java.lang.AssertionError: 3")],
    ),
    "go build": (
        "# example.com/a\na.go:3:1: undefined: b\nFAIL\texample.com/a [build failed]\n",
        [("", "a.go:3:1: undefined: b")],
    ),
    "go download": (
        'a.go:3:2: example.com/b@v1.0.0: Get "https://example.com/b": EOF\n',
        [("", 'example.com/b@v1.0.0: Get "https://example.com/b": EOF')],
    ),
    "xcpretty": (
        "    ✗ testAdds, XCTAssertTrue failed\n\nApp.SumTests\n  testAdds, XCTAssertTrue failed\n  /w/Sum.swift:9\n",
        [("SumTests :: testAdds", "XCTAssertTrue failed")],
    ),
    "ctest --verbose": (
        "1: Test command: /w/sum\n1: error: no input\n1/1 Test #1: sum ......***Failed  0.1 sec\n",
        [("sum", "1: error: no input")],
    ),
    "pester": (
        "[+] adds 3ms\n[-] subtracts 4ms\n  Expected 1, but got 2.\n",
        [("subtracts", "Expected 1, but got 2.")],
    ),
    "clojure": ("FAIL in (adds) (sum.clj:4)\nexpected: 4\n  actual: 3\n\n", [("adds", "expected: 4 actual: 3")]),
    "a crashed xdist worker": (
        "..Fatal Python error: Segmentation fault\n\nCurrent thread 0x00007f (most recent call first):\n"
        '  File "/w/test_a.py", line 2 in test_rises\n[gw0] node down: Not properly terminated\n'
        "____ test_a.py ____\nworker 'gw0' crashed while running 'test_a.py::test_rises'\n"
        "=== short test summary info ===\nFAILED test_a.py::test_rises\n",
        [("test_a.py::test_rises", "Fatal Python error: Segmentation fault")],
    ),
    "pytest's parameter with colons": (
        "____ T.test_a[a::b] ____\nE   assert 0\n=== short test summary info ===\n"
        "FAILED a.py::T::test_a[a::b] - assert 0\n",
        [("a.py::T::test_a[a::b]", "assert 0")],
    ),
    "pytest's usage error": (
        "==================== test session starts ====================\nERROR: not found: a.py::b\n",
        [("", "ERROR: not found: a.py::b")],
    ),
    "pytest's own error": ("INTERNALERROR> KeyError: 'hook'\n", [("", "INTERNALERROR> KeyError: 'hook'")]),
    "undefined behaviour": (
        "a.c:2:6: runtime error: division by zero\n",
        [("", "a.c:2:6: runtime error: division by zero")],
    ),
    "thread sanitizer": (
        "WARNING: ThreadSanitizer: data race (pid=9)\n  Write of size 4 at 0x7b by thread T1:\n    #0 heat /w/a.c:4\n\n"
        "  Previous read of size 4 at 0x7b by main thread:\n    #0 cool /w/a.c:9\n\n"
        "SUMMARY: ThreadSanitizer: data race\n",
        [("", "ThreadSanitizer: data race between cool and heat")],
    ),
    "a crash": ("Segmentation fault (core dumped)\n", [("", "Segmentation fault (core dumped)")]),
    "c++": (
        "terminate called after throwing 'std::bad_alloc'\n  what():  no room\n",
        [("", "terminate called after throwing 'std::bad_alloc' what(): no room")],
    ),
    "coverage": (
        "Coverage failure: total of 9 is less than 90\n",
        [("", "Coverage failure: total of 9 is less than 90")],
    ),
    "lintrunner": (">>> Lint for a.py:\n  Error (RUFF) F401\n", [("", ">>> Lint for a.py: Error (RUFF) F401")]),
    "black": ("would reformat a.py\n", [("", "would reformat a.py")]),
    "cargo-audit": (
        "Crate:     oven\nTitle:     Too hot\nID:        RUSTSEC-2000-0001\n\n",
        [("", "RUSTSEC-2000-0001 in oven: Too hot")],
    ),
    "a table of errors": ("| Errors  |\n+---------+\n| no_lock |\n+---------+\n", [("", "no_lock")]),
    "a time limit": ("Build timed out (after 9 minutes).\n", [("", "Build timed out (after 9 minutes).")]),
    "an unknown runner": (
        "PASS alpha\nFAIL bravo: wrong sum\nPASS cedar\nFAIL delta: wrong sign\n",
        [("bravo", "wrong sum"), ("delta", "wrong sign")],
    ),
}


@pytest.mark.parametrize(("log", "expected"), CASES.values(), ids=CASES)
def test_a_tools_failures(log, expected):
    assert [(failure.test, failure.message) for failure in pick_from_text(log + EXIT)] == expected


def test_type_line_number_and_tail():
    (failure,) = pick_from_text(SUREFIRE + EXIT)
    assert (failure.error_type, failure.line_number) == ("java.net.BindException", 2)
    assert "Port.open" in failure.tail


@pytest.mark.parametrize(("log", "expected"), CASES.values(), ids=CASES)
def test_a_log_cut_off_anywhere_is_read(log, expected):
    lines = log.split("\n")
    for cut in range(len(lines)):
        for part in (lines[:cut], lines[cut:]):
            assert all(1 <= failure.line_number <= len(part) for failure in pick_from_text("\n".join(part)))
