"""Reads the scripts that a log shows, to find the commands and targets that a failure kept from running."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from failsig.logs.cleaning import abridge
from failsig.logs.steps import COMMAND_CHARS, PROMPTS, TOOLS, checks_something, without_assignments
from failsig.support.lazy_patterns import regex

_BUILD_TOOL = r"(?:bundle exec |\./)?(?:g?make|just|task|rake|gradlew?|mvnw?|run-s|npm-run-all)"
_RUNNERS = "pytest|jest|vitest|mocha|rspec|phpunit|ctest"
_RUNNER = regex(rf"[\s/](?:{_RUNNERS})(?:\s|$)")
_RUNS_TESTS = regex(
    r"(?:python[\d.]* -m |npx |yarn |pnpm (?:exec )?|(?:uv|poetry|coverage) run (?:-m )?|bundle exec )*"
    rf"(?:{_RUNNERS}"
    r"|(?:go|cargo|dotnet|playwright|npm|yarn|pnpm)(?: run)? (?:test|unit))\b"
    rf"|{_BUILD_TOOL}(?: \S+)*? (?:test|unit)(?: |$)"
)
_MAY_RUN_TESTS = regex(r"(?i)(?!.*\binstall\b).*(?:test|spec|e2e|\bunit\b|\btox\b|\bnox\b|\bverify\b)")
_PREPARES = regex(
    r"(?i).*(?:set-?up|bootstrap|prepare|\bdeps\b)|(?:pip\d?|npm|yarn|pnpm|bundle) (?:ci|install)|(?:\.|source) "
)
_PIECE = regex(r"""(?:"[^"]*"|'[^']*'|\$\([^()]*+\)|(?<!&)&(?!&)|[^;&\n])+""")
# Comments, breaks in a command, PowerShell's status checks, here-documents that no shell reads, and the end of others.
_NOT_A_COMMAND = regex(
    r"""(?m)^#.*|\\\n|^if \(\$.*\}$|(?<!sh )(?<!sh -e )<<-?\s*['"]?(\w++)[^<\n]*+(?:\n.*+)*?\n\1$|^[A-Z_]+$"""
)
_QUOTED = regex("\"[^\"]*\"|'[^']*'")
_STARTS_A_SHELL = regex(r"\b(?:ba)?sh -\w*c ")
_LOOP = regex(r"(?ms)^(?:for|while read) [^\n]*?[;\n] ?do\s(.{0,2000}?)\bdone\b")
_LEAD_IN = regex(r"(?:(?:then|do|\{)(?: +|$)|[( ])*+")
_NEXT_BRANCH = regex(r"""(?:else|elif .*|[\w*|"'.-]+\))(?: |$)""")
_OPENS = regex(r"(?:if|case|for|while|until) |(?:function )?\w+ ?\(\) ?\{")
_CLOSES = regex(r"(?:fi|esac|done|\})(?: |$)")
_GOES_ON = regex(r"(?m)^(?:shell: (?:.*(?:pwsh|powershell|cmd|python)|(?!.* -\w*e\w* ))|set \+e$)")
_NOTES_A_FAILURE = regex(r"\|\| *+(?:\{ *+)?(?:\w++\+?=|\(\()|\bmake -[a-z]*k|--keep-going|--continue-on-error")
_SETTINGS = ("shell: ", "with:", "env:")
_SHOWN = regex(
    rf"""\n(?:\$\ (.+)                                      # GitLab, Buildkite, Travis, Yarn
      | \++\ (.+)                                           # a shell with -x
      | >\ (?:\S+@\S+\ )?\S+(?:\ /\S+)?\n>\ (.+)            # npm
      | {PROMPTS}\ (.+)
      | Script\ contents:\n(.+)                             # Azure
      | \#!/bin/\w*sh\ -e.*\n((?:.+\n){{1,100}}?)(?=\n)     # CircleCI
      | (g?make\ .+|(?:cd|{TOOLS})\ [^&\n]*+&&.+))          # a recipe of make
    """,
    re.VERBOSE,
)
_COLLAPSED = " # collapsed multi-line command"
_HAS_TARGETS = regex(rf"{_BUILD_TOOL}((?: \S+)*)")
_OPTION = regex(r" -[CfIoWx] \S+| -j \d+| (?:-pl|--tests|-[PTs]) \S+| -\S+| \S+=\S*| \d*[|>].*")
_KEEPS_GOING = regex(r" (?:-[a-z]*[ki][a-z]*|--keep-going|--continue|-fn|--fail-never)(?: |$)")
_FAILED_TARGET = regex(
    r"g?make(?:\[\d+\])?: \*\*\* \[(?:\S+:\d+: )?(\S+)\]|(?i:.*failed.* task|error: recipe) [`'\"](?:\S*:)?([\w-]+)"
)
_LAST_WORDS = 20
_DEEPEST_BLOCK = 10
_LONGEST_COMMAND = 2000


def left_out_of_step(echoed: Sequence[str], output: Sequence[str], test_runs: int) -> str:
    """Why a failed step left part of its script out, as a clause. Empty if its last command ran.

    `echoed` is what GitHub prints before the step, and `test_runs` counts the runs of tests up to the one that failed.
    """
    script = "\n".join(line.strip() for line in takewhile(lambda line: not line.startswith(_SETTINGS), echoed))
    goes_on = _ignores_failures(echoed)
    looped = (command for body in _LOOP.findall(script) for command in _sure_commands(body))
    if test_runs and not goes_on and (command := next(filter(_RUNS_TESTS.match, looped), "")):
        return f"the step ended in its loop over `{abridge(command, COMMAND_CHARS)}`"
    if not (commands := _sure_commands(script)):
        return ""
    failed = _failed_command(commands, output, test_runs)
    ends_it = re.search(rf"{re.escape(commands[failed])}.*&&", script) or "||" in commands[failed]
    return _left_out(commands[failed:] if ends_it or not goes_on else [commands[failed]], output)


def left_out_of_shown(before: str, after: Sequence[str]) -> str:
    """The same for the commands that were shown as they began, in the `joined` text before a test failed.

    One may stand inside another, so the last of each form counts. It may also have ended, unless it runs tests.
    """
    for script in {shown.lastindex: shown[shown.lastindex or 0] for shown in _SHOWN.finditer(before)}.values():
        # GitLab shows only the first line of a block, so the mark stands for the others.
        commands = _sure_commands(script.replace(_COLLAPSED, "\n…")[:_LONGEST_COMMAND])
        failed = _with_failed_target(commands, after) or _running_tests(commands)
        if failed and (clause := _left_out(commands[failed[0] :], after)):
            return clause
    return ""


def goes_on_after_a_failure(echoed: Sequence[str]) -> bool:
    return _ignores_failures(echoed) or any(map(_NOTES_A_FAILURE.search, echoed))


def _ignores_failures(echoed: Sequence[str]) -> bool:
    text = "\n".join(echoed)
    return _GOES_ON.search(text) is not None and "set -e" not in text and "$LASTEXITCODE" not in text


def _left_out(commands: Sequence[str], output: Sequence[str]) -> str:
    """The first of them failed."""
    if len(commands) > 1:
        return f"the step ended before its command `{abridge(commands[1], COMMAND_CHARS)}`"
    targets = [] if _KEEPS_GOING.search(commands[0]) else _targets(commands[0])
    if failed := _failed_targets(output):
        # Gradle's `check` fails in a task that it needs, and may need no other.
        stopped = not failed.isdisjoint(targets[:-1]) or ("make" in commands[0] and failed.isdisjoint(targets[-1:]))
    else:
        stopped = any(map(_MAY_RUN_TESTS.match, targets[:-1])) or ("make" in commands[0] and len(targets) > 1)
    return (
        f"the build stopped before the end of its target `{targets[-1][:COMMAND_CHARS]}`" if targets and stopped else ""
    )


def _sure_commands(script: str) -> list[str]:
    """Those that run whatever the conditions, or in the one branch that runs tests."""
    commands = list(_commands(script))
    with_tests = min((branch for branch, command in commands if _names_a_runner(command)), key=len, default=())
    return [command for branch, command in commands if with_tests[: len(branch)] == branch]


def _commands(script: str) -> Iterator[tuple[tuple[int, ...], str]]:
    """Those whose failure fails the step, each after the branches that it stands in."""
    # For each open block, the piece at which its branch began. A `for` runs in any case, and has 0.
    blocks: list[int] = []
    for number, piece in enumerate(_PIECE.findall(_NOT_A_COMMAND.sub("", script)), 1):
        command = piece.strip()
        if blocks and (label := _NEXT_BRANCH.match(command)):
            blocks[-1], command = number, command[label.end() :]
        command = without_assignments(_LEAD_IN.sub("", command, count=1))
        command = command if "(" in command else command.removesuffix(")")
        branch = tuple(filter(None, blocks))
        is_handled = command.endswith("&") or (
            "||" in command and not re.search(r"\bexit\b", command.partition("||")[2])
        )
        if _OPENS.match(command) and len(blocks) < _DEEPEST_BLOCK:
            blocks.append(0 if command.startswith("for ") else number)
        elif _CLOSES.match(command):
            del blocks[-1:]
        elif not is_handled and _is_a_check(command):
            inner = _inner_script(command)
            yield from ((branch, own) for own in (_sure_commands(inner) if inner else [command]))


def _inner_script(command: str) -> str:
    """What it hands to another shell, as `sh -c` and `ssh` do."""
    quoted = None if _RUNS_TESTS.match(command) else _QUOTED.search(command)
    script = quoted[0][1:-1] if quoted else ""
    return script if _STARTS_A_SHELL.search(command) or _names_a_runner(script) else ""


def _is_a_check(command: str) -> bool:
    """`cat` checks nothing, but the program that it is piped into may."""
    stages = _QUOTED.sub("", command).partition("||")[0].split("|")
    return checks_something(command) or any(checks_something(stage.strip()) for stage in stages[1:])


def _names_a_runner(command: str) -> bool:
    return _RUNS_TESTS.match(command) is not None or ("install" not in command and bool(_RUNNER.search(command)))


def _failed_command(commands: Sequence[str], output: Sequence[str], test_runs: int) -> int:
    """The last one that the output shows to have begun."""
    began = _with_failed_target(commands, output)[:1]
    if test_runs:
        tests = (
            _running_tests(commands) or [n for n, command in enumerate(commands) if not _PREPARES.match(command)][:1]
        )
        began += tests[:test_runs]
    last_words = "\n".join(["", *output[-_LAST_WORDS:]])
    programs = [command.split()[0].rpartition("/")[2] for command in commands]
    for number, program in enumerate(programs):
        # A program signs its errors, as in "make: ***" and "npm error", and `set -x` shows each command.
        signed = programs.index(program) == number and re.search(rf"\n{re.escape(program)}(?::| ERR| err)", last_words)
        began += [number] * bool(signed or f"+ {commands[number]}" in output)
    return max(began, default=0)


def _running_tests(commands: Sequence[str]) -> list[int]:
    sure = [n for n, command in enumerate(commands) if _RUNS_TESTS.match(command)]
    sure = sure or [n for n, command in enumerate(commands) if _names_a_runner(command)]
    return sure or [n for n, command in enumerate(commands) if _MAY_RUN_TESTS.match(command)][:1]


def _with_failed_target(commands: Sequence[str], output: Sequence[str]) -> list[int]:
    failed = _failed_targets(output)
    return [n for n, command in enumerate(commands) if not failed.isdisjoint(_targets(command))]


def _targets(command: str) -> list[str]:
    tool = _HAS_TARGETS.fullmatch(command)
    return list(filter(checks_something, _OPTION.sub("", tool[1]).split())) if tool else []


def _failed_targets(output: Sequence[str]) -> set[str]:
    """Each make that runs inside another names its own."""
    named = (_FAILED_TARGET.match(line[:_LONGEST_COMMAND]) for line in output[-_LAST_WORDS:])
    return {target[1] or target[2] for target in named if target}
