"""The steps and commands that a job began, and those of a failed step's script that it never reached."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from failsig.logs.cleaning import abridge

MOST_COMMANDS = 200
_COMMAND_CHARS = 100

_TOOLS = (
    r"(?:pytest|mypy|pyright|ruff|flake8|pylint|black|tox|nox|jest|vitest|mocha|eslint|tsc|prettier|rspec|rubocop"
    r"|phpunit|ctest|golangci-lint|shellcheck|npx|(?:go|cargo|dotnet|npm|yarn|pnpm|uv|poetry|bundle|bazel)"
    r" (?:test|vet|build|run|exec|clippy|fmt|check|nextest)|python[\d.]* -m|\./[\w./-]+)"
)
_BEGAN = re.compile(
    rf"""\n(?![\s\[](?!Pipeline|INFO\]\ -))(?:
        (?:\#\#\[group\]Run|\#\#\[section\]Starting:)\ (.*)             # GitHub, Azure
      | \[Pipeline\]\ \{{\ \((.*)\)(?=\n)                               # a stage of Jenkins
      | (?:\$|\++)\ (?=[\w./])(.*)                                      # a shell
      | ([\w.-]+:\ commands\[\d+\]>\ .*) | nox\ >\ (?!Session|Command|Ran)(.*)
      | >\ (?:@?[\w/.-]+@\S+\ (\S+)|Task\ (\S*(?i:test|check|lint|verify)\w*)(?!.*(?:SKIPPED|NO-SOURCE)))  # npm, Gradle
      | \[INFO\]\ ---\ (\S+)\ \(                                        # a goal of Maven
      | ({_TOOLS}(?:\ [^\s:]\S*)*+)(?=\n)(?<![.:])                      # make shows a command without a mark
    )""",
    re.VERBOSE,
)
_VARIES = re.compile(r"@\S+|\S*/te?mp/\S+|\b(?=[a-f]*\d)[\da-f]{7,}\b|(?<![A-Za-z\d])\d+(?:[.-]\d+)*")
_ASSIGNMENTS = re.compile(r"(?:(?:\w+=(?:\"[^\"]*\"|'[^']*'|\$\([^)]*\)|\S*)|sudo|time|env|exec|xvfb-run)(?: +|$))*")
# What checks nothing, and so is not missed.
_HOUSEKEEPING = re.compile(
    r"$|(?:echo|printf|cd|pushd|popd|pwd|ls|cat|tee|head|tail|set|export|unset|source|shopt|trap|umask|ulimit|local|exit"
    r"|return|true|sleep|wait|date|rm|mkdir|touch|cp|mv|ln|chmod|chown|tar|zip|gzip|du|df|p?kill|ccache|sccache)(?: |$)"
    r"|[.:#\[{}()]+(?: |$)|git (?!diff)|docker[ -](?:compose )?(?:down|stop|rm|kill|logs)|.* --version$"
    r"|(?i:post\b|complete job|finalize job|stop containers|clean ?up|tear ?down|declarative:|.*\bcache\b)"
)
COLLECTS_RESULTS = re.compile(
    r"(?i)upload-artifact|codecov|coveralls|coverage (?:xml|html|combine)"
    r"|(?:junit|test|allure)[\w-]{0,12}(?:report|result|summary)"
    r"|\b(?:publish|upload|archive|collect|print|dump)[\w ./-]{0,30}(?:report|result|artifact|coverage|logs?\b|stats)"
)
_RUNS_TESTS = re.compile(
    r"(?:python[\d.]* -m |npx |(?:uv|poetry|coverage) run (?:-m )?|bundle exec )*"
    r"(?:pytest|jest|vitest|mocha|rspec|phpunit|ctest|(?:go|cargo|dotnet|playwright|npm|yarn|pnpm)(?: run)? test)\b"
)
_MAY_RUN_TESTS = re.compile(r"(?i)(?!.*\binstall\b).*(?:test|spec|e2e|\btox\b|\bnox\b|\bverify\b)")
_PIECE = re.compile(r"""(?:"[^"]*"|'[^']*'|\$\([^)]*\)|(?<!&)&(?!&)|[^;&\n])+""")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*['"]?(\w+)\b.*?\n\1$""", re.DOTALL | re.MULTILINE)
_OPENS = re.compile(r"(?:(?:then|do|else) +)?(?:if|case|for|while|until) |(?:function )?\w+ ?\(\) ?\{")
_CLOSES = re.compile(r"(?:fi|esac|done|\})(?: |$)")
_STOPS_AT_AN_ERROR = re.compile(r"shell: (?!.*(?:pwsh|powershell|cmd|python))(?:.* -\w*e\w* )")
_MAKE = re.compile(r"g?make((?: \S+)*)")
_MAKE_OPTION = re.compile(r" -[CfIoW] \S+| -j \d+| -\S+| \S+=\S*| \d*[|>].*")
_KEEPS_GOING = re.compile(r" (?:-[a-z]*[ki][a-z]*|--keep-going)\b")
_FAILED_TARGET = re.compile(r"g?make: \*\*\* \[(?:\S+:\d+: )?(\S+)\]")


def checks_something(command: str) -> bool:
    """Whether a job that leaves this step or command out has left something untested."""
    return not (_HOUSEKEEPING.match(command) or COLLECTS_RESULTS.search(command[:300]))


def commands_in(text: str) -> Iterator[str]:
    """Of a `joined` text, each spelled as it will be in the next run."""
    for began in dict.fromkeys(found[found.lastindex or 0] for found in _BEGAN.finditer(text)):
        if checks_something(command := _without_assignments(began)):
            yield command


@lru_cache(maxsize=4096)
def lasting(command: str) -> str:
    return _VARIES.sub(lambda found: "" if found[0][0] == "@" else "N", command)[:_COMMAND_CHARS].strip()


def not_reached(echoed: Sequence[str], output: Sequence[str], test_runs: int) -> str:
    """Why a failed step left part of its script out, as a clause. Empty if its last command ran.

    `echoed` is what GitHub prints before the step, and `test_runs` counts the tallies in its `output`.
    """
    shell = next((n for n, line in enumerate(echoed) if line.startswith("shell: ")), None)
    if shell is None:
        return ""
    commands = list(_sure_commands("\n".join(line.strip() for line in echoed[:shell])))
    if not commands:
        return ""
    failed = _failed_command(commands, output, test_runs)
    goes_on = not _STOPS_AT_AN_ERROR.match(echoed[shell]) and "set -e" not in "\n".join(echoed)
    is_chained = any("&&" in line and commands[failed] in line.partition("&&")[0] for line in echoed)
    if failed < len(commands) - 1 and (is_chained or not goes_on) and "set +e" not in echoed:
        return f"the step ended before its command `{abridge(commands[failed + 1], _COMMAND_CHARS)}`"
    return _later_target(commands[failed], output)


def _without_assignments(command: str) -> str:
    return _ASSIGNMENTS.sub("", command.strip(), count=1)


def _sure_commands(script: str) -> Iterator[str]:
    """Those that run whatever the conditions, and whose failure fails the step."""
    depth = 0
    for piece in _PIECE.findall(re.sub(r"(?m)^#.*|\\\n", "", _HERE_DOCUMENT.sub("", script))):
        command = _without_assignments(piece)
        depth = max(depth + bool(_OPENS.match(command)) - bool(_CLOSES.match(command)), 0)
        is_handled = "||" in command and not re.search(r"\|\|.*\bexit\b", command)
        if not (depth or is_handled or _CLOSES.match(command) or command.endswith("&")) and checks_something(command):
            yield command


def _failed_command(commands: Sequence[str], output: Sequence[str], test_runs: int) -> int:
    """The last one that the output shows to have begun."""
    tests = [n for n, command in enumerate(commands) if _RUNS_TESTS.match(command)]
    tests = tests or [n for n, command in enumerate(commands) if _MAY_RUN_TESTS.match(command)][:1]
    began = [tests[min(test_runs, len(tests)) - 1]] if tests and test_runs else [0]
    last_words = "\n".join(["", *output[-20:]])
    programs = [command.split()[0].rpartition("/")[2] for command in commands]
    for number, program in enumerate(programs):
        # A program signs its errors, as in "make: ***" and "npm error", and `set -x` shows each command.
        signed = programs.index(program) == number and re.search(rf"\n{re.escape(program)}(?::| ERR| err)", last_words)
        began += [number] * bool(signed or f"+ {commands[number]}" in output)
    return max(began)


def _later_target(command: str, output: Sequence[str]) -> str:
    if not (make := _MAKE.fullmatch(command)) or _KEEPS_GOING.search(command):
        return ""
    goals = _MAKE_OPTION.sub("", make[1]).split()
    failed = next((target[1] for target in map(_FAILED_TARGET.match, output[-20:]) if target), "")
    stopped = goals and (failed != goals[-1] if failed else len(goals) > 1)
    return f"make stopped before the end of its target `{goals[-1][:_COMMAND_CHARS]}`" if stopped else ""
