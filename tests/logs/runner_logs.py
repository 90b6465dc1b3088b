"""For each test runner, a short whole log in which one test fails and nothing else is wrong.

The layout of each is the tool's own. The failed test is always the one that heats the oven.
"""

RULE = "-" * 78
DOUBLE_RULE = "=" * 78

ONE_FAILURE = {
    "pytest": """\
============================= test session starts ==============================
collected 2 items

test_oven.py F.                                                          [100%]

=================================== FAILURES ===================================
__________________________________ test_heats __________________________________

    def test_heats():
>       heat()

test_oven.py:4:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def heat():
>       raise TimeoutError("the oven stayed cold")
E       TimeoutError: the oven stayed cold

oven.py:3: TimeoutError
=========================== short test summary info ============================
FAILED test_oven.py::test_heats - TimeoutError: the oven stayed cold
========================= 1 failed, 1 passed in 0.05s ==========================
""",
    "unittest": """\
.E
======================================================================
ERROR: test_heats (test_oven.OvenTest.test_heats)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/shop/test_oven.py", line 5, in test_heats
    heat()
  File "/usr/lib/python3.11/socket.py", line 9, in wait
    raise TimeoutError
TimeoutError: the oven stayed cold

----------------------------------------------------------------------
Ran 2 tests in 0.001s

FAILED (errors=1)
""",
    "Surefire": """\
[INFO] Scanning for projects...
[INFO]  T E S T S
[INFO] Running com.shop.OvenTest
[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE! -- in com.shop.OvenTest
[ERROR] com.shop.OvenTest.heats -- Time elapsed: 0.02 s <<< FAILURE!
java.lang.AssertionError: the oven stayed cold
\tat org.junit.Assert.fail(Assert.java:89)
\tat com.shop.OvenTest.lambda$heats$0(OvenTest.java:15)

[INFO] Results:
[ERROR] Failures:
[ERROR]   OvenTest.heats:15 the oven stayed cold
[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:3.2.5:test (default-test) on project \
shop: There are test failures.
""",
    "Gradle": """\
> Task :oven:test

OvenTest > heats FAILED
    java.lang.AssertionError: the oven stayed cold
        at com.shop.OvenTest.heats(OvenTest.java:13)

2 tests completed, 1 failed

> Task :oven:test FAILED

FAILURE: Build failed with an exception.

* What went wrong:
Execution failed for task ':oven:test'.
> There were failing tests. See the report at: file:///srv/shop/build/reports/tests/test/index.html

BUILD FAILED in 21s
""",
    "go test": """\
=== RUN   TestCools
--- PASS: TestCools (0.00s)
=== RUN   TestHeats
    oven_test.go:13: the oven stayed cold
--- FAIL: TestHeats (0.00s)
FAIL
FAIL\texample.com/shop/oven\t0.004s
""",
    "Ginkgo": """\
Running Suite: Oven Suite - /srv/shop/oven
==========================================
Will run 2 of 2 specs
•
------------------------------
• [FAILED] [0.001 seconds]
Oven [It] heats
/srv/shop/oven/oven_test.go:12

  [FAILED] the oven stayed cold
  In [It] at: /srv/shop/oven/oven_test.go:13 @ 01/02/26 03:04:05.6
------------------------------

Summarizing 1 Failure:
  [FAIL] Oven [It] heats
  /srv/shop/oven/oven_test.go:13

Ran 2 of 2 Specs in 0.002 seconds
FAIL! -- 1 Passed | 1 Failed | 0 Pending | 0 Skipped
--- FAIL: TestOven (0.00s)
FAIL
""",
    "cargo test": """\
running 2 tests
test oven::cools ... ok
test oven::heats ... FAILED

failures:

---- oven::heats stdout ----

thread 'oven::heats' (18337) panicked at src/oven.rs:10:27:
the oven stayed cold

failures:
    oven::heats

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.09s
""",
    "nextest": """\
    Starting 2 tests across 1 binary
        PASS [   0.011s] (1/2) shop oven::cools
        FAIL [   0.081s] (2/2) shop oven::heats
  stdout ───

    running 1 test
    test oven::heats ... FAILED

    test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 1 filtered out; finished in 0.07s

  stderr ───

    thread 'oven::heats' (18542) panicked at src/oven.rs:10:27:
    the oven stayed cold

────────────
     Summary [   0.084s] 2 tests run: 1 passed, 1 failed, 0 skipped
        FAIL [   0.081s] (2/2) shop oven::heats
error: test run failed
""",
    "Jest": """\
PASS ./tray.test.js
FAIL ./oven.test.js
  ● oven › heats

    the oven stayed cold

      at Object.<anonymous> (oven.test.js:3:30)

Test Suites: 1 failed, 1 passed, 2 total
Tests:       1 failed, 1 passed, 2 total
""",
    "Vitest": """\
 RUN  v4.1.12 /srv/shop

 ❯ oven.spec.mjs (2 tests | 1 failed) 42ms
   ✓ cools 10ms
   × heats 7ms

⎯⎯⎯⎯⎯⎯⎯ Failed Tests 1 ⎯⎯⎯⎯⎯⎯⎯

 FAIL  oven.spec.mjs > heats
Error: the oven stayed cold
 ❯ oven.spec.mjs:3:30

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯[1/1]⎯

 Test Files  1 failed (1)
      Tests  1 failed | 1 passed (2)
""",
    "Mocha": """\
  oven
    ✔ cools
    1) heats

  1 passing (9ms)
  1 failing

  1) oven
       heats:
     Error: the oven stayed cold
      at Context.<anonymous> (test/oven.js:2:46)
      at process.processImmediate (node:internal/timers:483:21)
""",
    "Playwright": """\
Running 2 tests using 1 worker
·F

  1) [firefox] › oven.spec.ts:11:5 › heats ─────────────────────────

    Error: the oven stayed cold

        at /srv/shop/e2e/oven.spec.ts:12:45

  1 failed
    [firefox] › oven.spec.ts:11:5 › heats ──────────────────────────
  1 passed (1.8s)
""",
    "Karma": """\
Chrome Headless 120.0.0 (Linux x86_64) oven heats FAILED
\tError: the oven stayed cold
\t    at UserContext.apply (src/oven.spec.ts:9:20)
Chrome Headless 120.0.0 (Linux x86_64): Executed 2 of 2 (1 FAILED) (0.02 secs / 0.01 secs)
TOTAL: 1 FAILED, 1 SUCCESS
""",
    "node:test": """\
▶ oven
  ✔ cools (0.12ms)
  ✖ heats (1.56ms)
    Error: the oven stayed cold
        at TestContext.<anonymous> (file:///srv/shop/oven.mjs:2:46)
        at Test.run (node:internal/test_runner/test:796:25)

✖ oven (2.84ms)
ℹ tests 2
ℹ suites 1
ℹ pass 1
ℹ fail 1
""",
    "TAP": """\
TAP version 13
# Subtest: oven
    # Subtest: cools
    ok 1 - cools
    # Subtest: heats
    not ok 2 - heats
      ---
      duration_ms: 2.749682
      error: 'the oven stayed cold'
      name: 'RangeError'
      stack: |-
        TestContext.<anonymous> (file:///srv/shop/oven.mjs:2:46)
        Test.run (node:internal/test_runner/test:796:25)
      ...
    1..2
not ok 1 - oven
  ---
  type: 'suite'
  error: '1 subtest failed'
  ...
1..1
# tests 2
# pass 1
# fail 1
""",
    "bats": """\
1..2
not ok 1 heats
# (in test file test/oven.bats, line 3)
#   `[ "$status" -eq 0 ]' failed
# error: the oven stayed cold
ok 2 cools
""",
    "prove": """\

#   Failed test 'heats'
#   at t/oven.t line 4.
#          got: 'the oven stayed cold'
#     expected: 'hot'
# Looks like you failed 1 test of 2.
t/oven.t ..
Dubious, test returned 1 (wstat 256, 0x100)
Failed 1/2 subtests

Test Summary Report
-------------------
t/oven.t (Wstat: 256 (exited 1) Tests: 2 Failed: 1)
  Failed test:  1
  Non-zero exit status: 1
Files=1, Tests=2,  0 wallclock secs ( 0.02 usr  0.00 sys +  0.05 cusr  0.01 csys =  0.08 CPU)
Result: FAIL
""",
    "RSpec": """\
.F

Failures:

  1) Oven heats
     Failure/Error: raise "the oven stayed cold"
     # ./spec/oven_spec.rb:8:in `block (2 levels) in <top (required)>'

Finished in 0.01635 seconds (files took 0.1329 seconds to load)
2 examples, 1 failure
""",
    "Minitest": """\
# Running:

.F

Finished in 0.001s, 2000.0 runs/s, 2000.0 assertions/s.

  1) Failure:
OvenTest#test_heats [test/oven_test.rb:4]:
the oven stayed cold

2 runs, 2 assertions, 1 failures, 0 errors, 0 skips
""",
    "PHPUnit": """\
.F                                                                  2 / 2 (100%)

There was 1 failure:

1) OvenTest::testHeats
the oven stayed cold

/srv/shop/tests/OvenTest.php:12

FAILURES!
Tests: 2, Assertions: 2, Failures: 1.
""",
    "GoogleTest": """\
[==========] Running 2 tests from 1 test suite.
[ RUN      ] Oven.Cools
[       OK ] Oven.Cools (0 ms)
[ RUN      ] Oven.Heats
oven_test.cc:7: Failure
the oven stayed cold
[  FAILED  ] Oven.Heats (0 ms)
[==========] 2 tests from 1 test suite ran. (0 ms total)
[  PASSED  ] 1 test.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Oven.Heats
""",
    "CTest": """\
Test project /srv/shop/build
    Start 1: oven.heats
1/2 Test #1: oven.heats .......................***Failed    0.00 sec
error: the oven stayed cold

    Start 2: oven.cools
2/2 Test #2: oven.cools .......................   Passed    0.00 sec

50% tests passed, 1 tests failed out of 2

The following tests FAILED:
\t  1 - oven.heats (Failed)
Errors while running CTest
""",
    "Bazel": """\
FAIL: //oven:oven_test (see /srv/shop/bazel-testlogs/oven/oven_test/test.log)
==================== Test output for //oven:oven_test:
[ RUN      ] Oven.Heats
oven/oven_test.cc:7: Failure
the oven stayed cold
[  FAILED  ] Oven.Heats (0 ms)
================================================================================
//oven:tray_test                                                         PASSED in 0.1s
//oven:oven_test                                                         FAILED in 0.1s

Executed 2 out of 2 tests: 1 test passes and 1 fails locally.
""",
    "dotnet test": """\
Starting test execution, please wait...
  Failed Shop.OvenTests.Heats [12 ms]
  Error Message:
   System.TimeoutException : the oven stayed cold
  Stack Trace:
     at System.Threading.Tasks.Task.Wait() in /_/src/Task.cs:line 9
     at Shop.OvenTests.Heats() in /srv/shop/OvenTests.cs:line 48

Failed!  - Failed:     1, Passed:     1, Skipped:     0, Total:     2, Duration: 18 ms - Shop.dll (net8.0)
""",
    "xcodebuild": """\
Test Case '-[Shop.OvenTests testCools]' started.
Test Case '-[Shop.OvenTests testCools]' passed (0.001 seconds).
Test Case '-[Shop.OvenTests testHeats]' started.
/srv/shop/OvenTests.swift:9: error: -[Shop.OvenTests testHeats] : failed - the oven stayed cold
Test Case '-[Shop.OvenTests testHeats]' failed (0.004 seconds).
\t Executed 2 tests, with 1 failure (0 unexpected) in 0.005 (0.006) seconds

Failing tests:
\tOvenTests.testHeats()

** TEST FAILED **
""",
    "Robot Framework": f"""\
{DOUBLE_RULE}
Oven
{DOUBLE_RULE}
Heats :: The light comes on                                           | FAIL |
the oven stayed cold
{RULE}
Cools                                                                 | PASS |
{RULE}
Oven                                                                  | FAIL |
2 tests, 1 passed, 1 failed
{DOUBLE_RULE}
""",
}
