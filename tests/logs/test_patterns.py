"""Every pattern of the package has an example: a line of a tool's log in these tests, or one of `EXAMPLES`."""

import importlib
import pkgutil
import re

import pytest

import failsig.logs
import failsig.runners
from failsig.logs import is_generic, pick_from_text, tallies
from failsig.logs.generic import GENERIC_LINES
from failsig.logs.parsers import PARSERS
from failsig.support.lazy_patterns import LazyPattern
from logs.runner_logs import ONE_FAILURE
from logs.test_any_runner import FLAKY_COUNT, HUNG, OVERFLOW, UNKNOWN
from logs.test_cleaning import RAW
from logs.test_further_errors import TWO_ERRORS
from logs.test_parsers import CASES, EXIT
from logs.test_parts import RACE, leaks
from logs.test_retries import NOT_RETRIED, RETRIED

GENERIC_EXAMPLES = """\
Process completed with exit code 1.
Job failed: exit code 1
Terraform exited with code 1.
+ exit 1
Done. Your build exited with 1.
  make test" exited with 2.
Your build has been stopped.
The command "bundle install" failed 3 times.
Build step 'Execute shell' marked build as failure
Stage "Deploy" skipped due to earlier failure(s)
Failed in branch linux
Finished: FAILURE
The operation was canceled.
The job was canceled because "linux" failed.
test_oven 1/1 failed!
Command '['make']' returned non-zero exit status 2.
Command failed: yarn build
exit status 1
process didn't exit successfully: `target/oven` (exit status: 101)
process "/bin/sh -c make" did not complete successfully: exit code: 2
Got exit code 1
nox > Session lint failed.
[Canceled] Step cancelled by the scheduler
See the logs above.
Another step failed
Cleaning up project directory and file based variables
Executing the custom container implementation failed. Please contact your administrator.
failed to run script step: command terminated with exit code 1
make[2]: *** [all] Error 2
Makefile:3: recipe for target 'all' failed
ninja: build stopped: subcommand failed.
BUILD FAILED in 4s
FAILURE: Build failed with an exception.
FAILED: Build did NOT complete successfully
could not compile `oven` (lib) due to 1 previous error
aborting due to 2 previous errors
2 errors generated.
compilation terminated.
There were test failures: 2 failing
3 vulnerabilities found
[OSDC] Step script exited with code 1. This is a script error.
Bash exited with code '1'.
> Task :oven:test FAILED
Some Enforcer rules have failed. Look above for specific messages.
collect2: error: ld returned 1 exit status
clang: error: linker command failed with exit code 1 (use -v to see invocation)
✖ 3 problems (2 errors, 1 warning)
Found 2 errors in 1 file (checked 9 source files)
test failed, to rerun pass `--lib`
ELIFECYCLE  Command failed with exit code 1.
Failed at the oven@1.0.0 build script.
oven@1.0.0 build: `tsc`
Failing tests:
Test suite oven: FAIL
Result: FAIL
Error executing child process: Error: Process exited with code 1
Aborted due to warnings.
rake aborted!
docs: exit 1 (3.1 seconds) /w> sphinx-build
*** DEPLOY FAILED ***
Lifecycle script `build` failed with error:
py311: commands failed
oven.targets(3,5): error MSB3073: The command "make" exited with code 2.
-> [Help 1]
There are test failures.
2 targets failed:
3 failing
=== 1 failed, 2 passed in 0.1s ===
Tests run: 2, Failures: 1, Errors: 0
2 tests completed, 1 failed
Tests: 1 failed, 1 total
2 examples, 1 failure
FAIL example.com/shop 0.1s
test result: FAILED. 1 passed; 1 failed
Test Run Aborted.
2 tests, 1 passed, 1 failed
Executed 2 tests, with 1 failure (0 unexpected)
50% tests passed, 1 tests failed out of 2
The suite in /srv/shop has FAILED!!!
Dependabot encountered an error performing the update
Errors while running CTest
FAILED (failures=1)
An error occurred.
""".splitlines()
EXAMPLES = """\
2026-10-11T18:44:05.973571Z 01O+ the rest of a line
##[group]Run actions/upload-artifact@v4
No files were found with the provided path: out/
Exception ignored in: <function Pool.__del__>
Dependency convergence error for com.shop:oven:2
Execution default of goal com.shop:plugin:1:run failed: no input
db exited with code 0
    Retry #1 ───
    Locator: getByText('Hot')
XFAIL it is known to fail
!!!! stopping after 1 failures !!!!
!!!! Interrupted: 1 error during collection !!!!
Testing stopped early after 1 maximum allowed failures.
Failure occurred and exit-on-failure mode is in use.
Test Suites: 1 failed, 1 of 2 total
Bail out! no power
signal: killed
lerna ERR! npm run test exited 1 in 'oven'
Tasks not run because their dependencies failed:
Failed tasks:
- till:build
> Task :till:apiCheck FAILED
- exit code: 1
 Tasks:    2 successful, 9 total
Failed:    web#test
4 workers [212 items]
Running 7 items in this shard
pytest unit && pytest e2e
"before all" hook for "heats"
> Process 'command 'npm'' finished with non-zero exit value 1
FAIL! - Suite Timeout Elapsed -- 1 Passed | 1 Failed
++++ Timeout ++++
Timed out waiting 60s for the test suite to run
  4 did not run
//till:till_test      NO STATUS
# bats warning: Executed 1 instead of expected 2 tests
# Looks like you planned 3 tests but ran 1.
  Parse errors: No plan found in TAP output
warning: 2/3 tests were not run due to test failure
[INFO] shop-till 1.0 ........ SKIPPED
 ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  shop@1.0.0 test: `jest`
Process completed with exit code 137
     Errors  1 error
  1 error was not a part of any test, see above for details
OK (2 tests, 2 assertions)
Total tests: 2
     Passed: 2
Test summary: total: 2, failed: 0, succeeded: 2, skipped: 0, duration: 1.2s
No test matches the given testcase filter
[info] Tests: succeeded 2, failed 0, canceled 0, ignored 0, pending 0
Tests Passed: 2, Failed: 0, Skipped: 0
Ran 2 tests containing 2 assertions.
[ FAIL 0 | WARN 0 | SKIP 0 | PASS 2 ]
=== TEST EXECUTION SUMMARY ===
  Test Count: 2, Passed: 2, Failed: 0
[INFO] BUILD SUCCESS
..s.                  [100%]
test_oven.py:8: in test_oven
START heats
+ status=1
RR.RF                 [100%]
1 failed, 1 passed, 3 rerun in 0.10s
./check || status=1
ssh ci sh -c "pytest"
else
oven.c:9:heats:FAIL
[OK] heats (attempt 2)
  1) oven.spec.ts:3:1 › heats
"""
LOGS = [
    *ONE_FAILURE.values(),
    *(log for log, _ in CASES.values()),
    *RETRIED.values(),
    *NOT_RETRIED.values(),
    *RAW.values(),
    *(log for log, _ in TWO_ERRORS.values()),
    *UNKNOWN.values(),
    *HUNG,
    FLAKY_COUNT + OVERFLOW + "make -k helpers.py <<EOF\nEOF\n",
    "set +e\nfor part in a b; do pytest; done\n",
    RACE.format("a", "b"),
    leaks("tray"),
    "\n".join(GENERIC_EXAMPLES) + "\n" + EXAMPLES + EXIT,
]
TEXT = "\n" + "\n".join(LOGS) + "\n"
LINES = sorted({*TEXT.split("\n"), *TEXT.lower().split("\n"), *TEXT.split()})


def patterns_in(value):
    if isinstance(value, LazyPattern):
        yield value
    elif isinstance(value, tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(part)


def test_every_compiled_pattern_matches_an_example():
    packages = (failsig.logs, failsig.runners)
    names = (module.name for own in packages for module in pkgutil.walk_packages(own.__path__, f"{own.__name__}."))
    # Secrets have their own examples, in test_redaction.py.
    modules = [importlib.import_module(name) for name in names if "redaction" not in name and "secret" not in name]
    unmatched = {
        f"{module.__name__}.{name}: {pattern.pattern[:40]}"
        for module in modules
        for name, value in vars(module).items()
        for pattern in patterns_in(value)
        if not any(
            pattern.search(text.encode() if isinstance(pattern.pattern, bytes) else text) for text in (TEXT, *LINES)
        )
    }
    assert sorted(unmatched) == []


def test_every_parser_reads_an_example():
    lines = TEXT.split("\n")

    def reads_one(parser):
        return any(list(parser.read(lines, n, head)) for n, head in enumerate(map(parser.head.match, lines)) if head)

    assert [parser.read.__name__ for parser in PARSERS if not reads_one(parser)] == []


def test_every_way_to_speak_of_a_run_has_an_example():
    pattern, remarks = tallies._any_rule()
    found = {match.lastindex for match in pattern.finditer(TEXT)}
    ways = [way for rule, _ in tallies._RULES for way in tallies._alternatives(rule)]
    assert [way for way, group in zip(ways, remarks, strict=True) if group not in found] == []


@pytest.mark.parametrize("level", ["", "[INFO] "])
def test_the_quick_look_at_a_line_s_start_turns_no_remark_away(level):
    quick, _ = tallies._any_rule()
    thorough = re.compile(quick.pattern.replace(tallies._MAY_START, ""), quick.flags)
    text = TEXT.replace("\n", f"\n{level}")
    assert [found.span() for found in quick.finditer(text)] == [found.span() for found in thorough.finditer(text)]


def test_every_generic_pattern_has_an_example():
    examples = [line.lower().rstrip(" .!:") for line in GENERIC_EXAMPLES]
    assert [pattern for pattern in GENERIC_LINES if not any(re.fullmatch(pattern, line) for line in examples)] == []


@pytest.mark.parametrize("line", GENERIC_EXAMPLES)
def test_a_generic_line_is_never_the_cause(line):
    assert is_generic(line)
    assert pick_from_text(f"cp: cannot stat 'a': No such file\n{line}\n{EXIT}")[0].line_number == 1
