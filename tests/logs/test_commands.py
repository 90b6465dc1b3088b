"""What a job began, and what it left out."""

import pytest

from failsig.inputs import job_from_github
from failsig.logs import read_log_text, read_passing_log
from failsig.settings import Patterns
from logs.runner_logs import ONE_FAILURE

JEST, GO, GRADLE = (ONE_FAILURE[name] for name in ("Jest", "go test", "Gradle"))
FLAKE = "FAILED tests/test_ws.py::test_ping - TimeoutError: no pong\n=== 1 failed, 3 passed in 1.00s ===\n"
NESTED = "make[1]: *** [Makefile:3: one] Error 1\nmake: *** [Makefile:9: ci] Error 2\n"


def step(script, output=FLAKE, shell="/usr/bin/bash -e {0}"):
    head = f"##[group]Run {script.splitlines()[0]}\n{script}\nshell: {shell}\n##[endgroup]\n"
    return f"{head}{output}##[error]Process completed with exit code 1.\nPost job cleanup.\n"


@pytest.mark.parametrize(
    ("log", "missed"),
    [
        (step("pip install .\npytest\nmypy app"), "`mypy app`"),
        (step("pytest unit && pytest e2e"), "`pytest e2e`"),
        (step("./ci/test.sh; ./ci/lint.sh"), "`./ci/lint.sh`"),
        (step("pytest && mypy", shell="bash {0}"), "`mypy`"),
        (step("curl -O example.com/a\nmake", "curl: (56) Connection reset\n"), "`make`"),
        (step("make -j 4 unit lint"), "`lint`"),
        (step("make check", FLAKE + "make: *** [Makefile:3: unit] Error 1\n"), "`check`"),
        (step("npm test\nnpm run test:e2e", JEST), "`npm run test:e2e`"),
        (step("go test ./...\ngo test -race ./...", "ok  \texample.com/a\t0.1s\n" + GO), "-race"),
        (step("pytest || exit 1\nmypy", shell="bash {0}"), "`mypy`"),
        (step("docker run ci bash -c 'pytest && mypy'"), "`mypy`"),
        (step("(cd web && pytest)\n(cd api && pytest -q)"), "`pytest -q`"),
        (step("pytest\neslint --cache ."), "`eslint --cache .`"),
        (step("for part in web api; do\n  pytest $part\ndone"), "loop over `pytest $part`"),
        (step("just test lint", FLAKE + "error: Recipe `test` failed on line 4 with exit code 1\n"), "`lint`"),
        (step("./gradlew test spotlessCheck", GRADLE), "`spotlessCheck`"),
        (step("mvn -B test checkstyle:check"), "`checkstyle:check`"),
        (step("npm test", "\n> shop@1.0.0 test\n> jest && tsc\n\n" + JEST), "`tsc`"),
        ("$ pip install .\n$ pytest && mypy\n" + FLAKE, "`mypy`"),
        ("+ make first second\n" + FLAKE + "make: *** [Makefile:3: first] Error 1\n", "`second`"),
        ("#!/bin/bash -eo pipefail\npytest\nmypy\n\n" + FLAKE + "Exited with code exit status 1\n", "`mypy`"),
        (step("pytest\n. ci/lint.sh"), "`. ci/lint.sh`"),
        ("$ pytest # collapsed multi-line command\n" + FLAKE, "before its command"),
        (step("make", "cd web && pytest && mypy\n" + FLAKE + "make: *** [Makefile:3: all] Error 1\n"), "`mypy`"),
        (step("make ci", "make -C api one two\n" + FLAKE + NESTED), "`two`"),
        (step("if [ $OS = linux ]; then\n  pytest\n  mypy\nfi"), "`mypy`"),
        (step("if [ $OS = linux ]; then pytest; else pytest -q; fi\nmypy"), "`mypy`"),
        (step("case $SUITE in\n  unit) pytest && mypy ;;\nesac"), "`mypy`"),
        (step("pytest\nfor file in examples/*; do python $file; done"), "`python $file`"),
        (step("while read part; do\n  pytest $part\ndone < parts"), "loop"),
        (step("pytest\ncat out.json | jq -e .ok"), "jq"),
        (step("pytest\ncoverage xml --fail-under=90"), "fail-under"),
        (step("ssh ci '\n  pytest\n  mypy\n'"), "`mypy`"),
        (step("bash -e <<END\npytest\nmypy\nEND"), "`mypy`"),
        (step("pytest\nif ($LASTEXITCODE) { exit 1 }\nmypy", shell="pwsh -command {0}"), "`mypy`"),
        (step("task ci", "task: [ci] pytest && mypy\n" + FLAKE), "`mypy`"),
        (step("npm run ci", "\n> ci\n> run-s test lint\n\n" + JEST), "`lint`"),
        ("Script contents:\npytest && mypy\n" + FLAKE, "`mypy`"),
        (step("pytest", FLAKE + "Test run failed to complete. Process crashed.\n"), "failed to complete"),
    ],
)
def test_what_the_failure_kept_from_running_is_named(log, missed):
    assert missed in read_log_text(log).account.unfinished


@pytest.mark.parametrize(
    "log",
    [
        step("pip install pytest\nmypy app\nA=1 pytest \\\n  -k 'a; b' | tee log\necho done\nrm -r tmp\ncodecov"),
        step("pytest unit\npytest e2e", "=== 2 passed in 1.00s ===\n" + FLAKE),
        step("pytest\nif [ -n $X ]; then\n  mypy\nfi\nflake8 || true"),
        step("cat <<EOF > conf\npytest\nEOF\n./run.sh"),
        step("pytest\nmypy", shell="bash {0}"),
        step("make lint unit", FLAKE + "make: *** [Makefile:3: unit] Error 1\n"),
        step("make -k unit lint"),
        step("make build\nmake check", FLAKE + "make: *** [Makefile:3: check] Error 1\n"),
        step("./ci/setup.sh\n./ci/all.sh"),
        step("npm run build:test\nyarn jest", JEST),
        step("./gradlew clean test jacocoTestReport -x lint", GRADLE),
        step("./gradlew test lint --continue", GRADLE),
        step("./gradlew check", GRADLE),
        step("source .venv/bin/activate\n. ci/common.sh\n./ci/all.sh"),
        step("make ci", "make -C api two one\n" + FLAKE + NESTED),
        "$ pytest \\ # collapsed multi-line command\n" + FLAKE,
        "$ cd web # collapsed multi-line command\n" + FLAKE,
        step("if [ $OS = linux ]; then\n  pytest\nelse\n  pytest -q\n  mypy\nfi"),
        step("case $SUITE in\n  unit)\n    pytest ;;\n  *) mypy ;;\nesac"),
        step("bash -e <<END\npytest\nEND"),
        step("docker compose -f test.yml up -d\ndocker compose exec app pytest\ndocker compose -f test.yml down"),
        step(". ci/versions.sh\n./ci/all.sh\ncat log | sort | tail\ndeactivate"),
        "$ mypy && pytest\n" + FLAKE,
        "$ pytest a && mypy\n=== 2 passed in 1.00s ===\n$ pytest b\n" + FLAKE,
        "> shop@1.0.0 build\n> tsc && webpack\n\n" + JEST,
        step("npm ci\ncurl -O example.com/a", "curl: (56) Connection reset\n"),
    ],
)
def test_a_step_whose_last_command_failed_is_whole(log):
    assert read_log_text(log).account.unfinished == ""


def test_commands_are_spelled_alike_in_every_run():
    def log(number):
        return (
            f"##[group]Run actions/checkout@v{number}\n##[endgroup]\n+ cd /tmp/x{number}\n"
            f"+ TOKEN=x ./deploy --token hunter2{number} --build {number}\n$ cargo test\npy311: commands[0]> pytest\n"
            f"\n> shop@1.{number}.0 lint\nmypy app\npytest: error\n> Task :app:test\n> Task :app:jar\n"
            "##[group]Run actions/upload-artifact@v4\n##[endgroup]\n"
        )

    expected = (
        *("actions/checkout", "./deploy --token *** --build N", "cargo test", "py311: commands[N]> pytest"),
        *("lint", "mypy app", ":app:test"),
    )
    assert read_passing_log([log(4)]).account.commands == read_log_text(log(57)).account.commands == expected


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("+ source ci/lint.sh", "source ci/lint.sh"),
        ("make -C docs html", "make -C docs html"),
        ("make[1]: Entering directory '/builds/x7Kq/shop/docs'", "Entering directory 'docs'"),
        (".venv/bin/mypy app", ".venv/bin/mypy app"),
        ("python scripts/check.py", "python scripts/check.py"),
        ("cmd [2] | sphinx-build docs", "sphinx-build docs"),
        ("#9 [5/5] RUN mypy app", "mypy app"),
        ('Executing "step_script" stage of the job script', "step_script"),
        ("Success: no issues found in 12 source files", "no issues"),
        ("31 files inspected, no offenses detected", "N files inspected"),
    ],
)
def test_a_passing_run_shows_the_work_that_no_script_names(line, command):
    assert read_passing_log([f"3 passed in 1.00s\n{line}\n"]).account.commands == (command,)


def test_never_excuse_is_searched_for_in_the_whole_log():
    log = "samplelib 1.0 CVE-2099-1\n" + "Collecting\n" * 60_000 + FLAKE
    assert "CVE-2099-1" in read_log_text(log, Patterns(never_excuse=(r"CVE-\d+",))).account.left_over[0]
    assert not read_log_text(log).account.left_over


@pytest.mark.parametrize(("later", "missed"), [("Type check", True), ("Post Run a/b", False), ("Upload logs", False)])
def test_a_step_that_github_skipped_after_the_failure_is_missed(later, missed):
    outcomes = {"Windows only": "skipped", "Test": "failure", later: "skipped"}
    steps = [{"name": name, "conclusion": outcome} for name, outcome in outcomes.items()]
    job = job_from_github({"id": 1, "name": "test", "conclusion": "failure", "steps": steps})
    assert (job.account and job.account.unfinished) == (f"its later step `{later}` was skipped" if missed else None)
