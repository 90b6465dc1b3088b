"""Reads the scripts that a log shows, to find the commands and targets that a failure kept from running."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from failsig.logs.cleaning import abridge
from failsig.logs.steps import COMMAND_CHARS, TOOLS, checks_something, without_assignments
from failsig.support.lazy_patterns import regex

_BUILD_TOOL = r"(?:bundle exec |\./)?(?:g?make|just|task|rake|gradlew?|mvnw?)"
_RUNS_TESTS = regex(
    r"(?:python[\d.]* -m |npx |yarn |pnpm (?:exec )?|(?:uv|poetry|coverage) run (?:-m )?|bundle exec )*"
    r"(?:pytest|jest|vitest|mocha|rspec|phpunit|ctest"
    r"|(?:go|cargo|dotnet|playwright|npm|yarn|pnpm)(?: run)? (?:test|unit))\b"
    rf"|{_BUILD_TOOL}(?: \S+)*? (?:test|unit)(?: |$)"
)
_MAY_RUN_TESTS = regex(r"(?i)(?!.*\binstall\b).*(?:test|spec|e2e|\bunit\b|\btox\b|\bnox\b|\bverify\b)")
_PREPARES = regex(r"(?i).*(?:set-?up|bootstrap|prepare|\bdeps\b)|(?:pip\d?|npm|yarn|pnpm|bundle) (?:ci|install)")
_PIECE = regex(r"""(?:"[^"]*"|'[^']*'|\$\([^)]*\)|(?<!&)&(?!&)|[^;&\n])+""")
_HERE_DOCUMENT = regex(r"""<<-?\s*['"]?(\w+)\b.*?\n\1$""", re.DOTALL | re.MULTILINE)
_INNER_SHELL = regex(r"""(?m)^(?:.*? )?(?:ba)?sh -\w*c (["'])(.*)\1$|^\((.*)\)$""")
_LOOP = regex(r"(?ms)^for [^\n]*?[;\n] ?do\s(.{0,2000}?)\bdone\b")
_OPENS = regex(r"(?:(?:then|do|else) +)?(?:if|case|for|while|until) |(?:function )?\w+ ?\(\) ?\{")
_CLOSES = regex(r"(?:fi|esac|done|\})(?: |$)")
_GOES_ON = regex(r"(?m)^(?:shell: (?:.*(?:pwsh|powershell|cmd|python)|(?!.* -\w*e\w* ))|set \+e$)")
_NOTES_A_FAILURE = regex(r"\|\| *+(?:\{ *+)?(?:\w++\+?=|\(\()|\bmake -[a-z]*k|--keep-going|--continue-on-error")
_SETTINGS = ("shell: ", "with:", "env:")
_SHOWN = regex(
    rf"""\n(?:\$\ (.+)                                      # GitLab, Buildkite, Travis, Yarn
      | \++\ (.+)                                           # a shell with -x
      | >\ \S+@\S+\ .+\n>\ (.+)                             # npm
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
    if not (commands := list(_sure_commands(script))):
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
        commands = list(_sure_commands(script.replace(_COLLAPSED, "\n…")[:_LONGEST_COMMAND]))
        failed = _with_failed_target(commands, after) or _running_tests(commands)
        if failed and (clause := _left_out(commands[failed[0] :], after)):
            return clause
    return ""


def goes_on_after_a_failure(echoed: Sequence[str]) -> bool:
    return _ignores_failures(echoed) or any(map(_NOTES_A_FAILURE.search, echoed))


def _ignores_failures(echoed: Sequence[str]) -> bool:
    text = "\n".join(echoed)
    return _GOES_ON.search(text) is not None and "set -e" not in text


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


def _sure_commands(script: str) -> Iterator[str]:
    """Those that run whatever the conditions, and whose failure fails the step."""
    depth, script = 0, re.sub(r"(?m)^#.*|\\\n", "", _HERE_DOCUMENT.sub("", script))
    for piece in _PIECE.findall(_INNER_SHELL.sub(lambda inner: inner[inner.lastindex or 0], script)):
        command = without_assignments(piece)
        depth = max(depth + bool(_OPENS.match(command)) - bool(_CLOSES.match(command)), 0)
        is_handled = "||" in command and not re.search(r"\|\|.*\bexit\b", command)
        if not (depth or is_handled or _CLOSES.match(command) or command.endswith("&")) and checks_something(command):
            yield command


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
