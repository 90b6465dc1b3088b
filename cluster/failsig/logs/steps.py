"""Finds a job's steps and commands in its log: which began, and which failed."""

import heapq
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from failsig.logs.findings import Step
from failsig.logs.redaction import redact
from failsig.logs.streaming import Window, numbered_matches
from failsig.settings import Patterns
from failsig.support.lazy_patterns import regex

_MARK = regex(
    r"""\n(?=[#BCDEFJNPRTUs🚨])(?:
        (?P<script>\#\#\[group\]Run\ )
      | (?P<boundary>Post\ job\ cleanup\.|\#\#\[section\]Starting)
      | (?P<begin>Running\ with\ gitlab-runner)
      | (?P<group>\#\#\[group\])
      | (?P<endgroup>\#\#\[endgroup\])
      | (?P<complete>Cleaning\ up\ orphan\ processes)
      | (?P<annotation>\#\#\[error\])
      | (?P<teardown>Running\ after[_\ ]script|Uploading\ artifacts\ for\ failed|Cleaning\ up\ (?:project|file\ based))
      | (?P<failure>ERROR:\ Job\ failed|Build\ step\ '.*marked\ build\ as\ failure|🚨\ Error:\ The\ command
          |(?:ERROR:\ )?script\ returned\ exit\ code|No\ output\ has\ been\ received|The\ job\ exceeded\ the\ maximum
          |Exited\ with\ code)
      | (?P<end>Finished:\ (?:FAILURE|UNSTABLE|ABORTED))
      | (?P<success>Finished:\ SUCCESS$|Job\ succeeded$|Done\.\ Your\ build\ exited\ with\ 0)
    )""",
    re.VERBOSE | re.MULTILINE,
)
# A Travis command can span lines, so this one is found by its end.
_TRAVIS_STATUS = regex(r'" (?:failed and )?exited with (?P<status>\d+)(?:\.| during .{0,40})$', re.MULTILINE)
_QUOTES_A_COMMAND = 'The command "'
_LONGEST_SCRIPT = 500


@dataclass
class Layout:
    """One window's steps, in order. Sets hold indices into the window."""

    steps: list[Step] = field(default_factory=list)
    commands: set[int] = field(default_factory=set)
    """The lines that open a step with its command."""
    echoed: set[int] = field(default_factory=set)
    annotated: set[int] = field(default_factory=set)
    folded: set[int] = field(default_factory=set)
    """In a group that was closed in good order."""
    complete: bool = False
    """GitHub's last line is here, so a failed step would have left an annotation."""
    running: bool | None = None
    """Whether the service's last word is that a step or the job began. None if it has not spoken."""
    succeeded: bool = False
    """The service's last word is that the job passed."""

    def step_at(self, line_number: int) -> Step | None:
        position = bisect_left(self.steps, line_number, key=lambda step: step.end)
        return self.steps[position] if position < len(self.steps) else None


def find_layout(window: Window, text: str) -> Layout:
    lines, layout = window.lines, Layout()
    start = 0
    last_annotation: int | None = None
    teardown: int | None = None
    group: int | None = None

    def close(end: int, failed: bool) -> None:
        nonlocal start
        if end >= start:
            layout.steps.append(Step(window.offset + start + 1, window.offset + end + 1, failed))
            start = end + 1

    statuses = _TRAVIS_STATUS.finditer(text) if "exited with " in text else ()
    for index, mark in numbered_matches(heapq.merge(_MARK.finditer(text), statuses, key=re.Match.start)):
        layout.succeeded = mark.lastgroup == "success"
        if mark.lastgroup not in ("group", "endgroup", "teardown"):
            layout.running = mark.lastgroup in ("script", "begin")
        match mark.lastgroup:
            case "script" | "boundary":
                if last_annotation is not None:
                    close(last_annotation, True)
                close(index - 1, False)
                last_annotation = group = None
                if mark["script"]:
                    layout.commands.add(index)
                    layout.echoed.update(_echoed_script(lines, index))
            case "group":
                group = index
            case "endgroup" if group is not None:
                layout.folded.update(range(group, index + 1))
                group = None
            case "complete":
                layout.complete = True
            case "annotation":
                layout.annotated.add(index)
                last_annotation = index
            case "status":
                close(_note_travis_command(layout, lines, start, index) - 1, False)
                close(index, mark["status"] != "0")
            case "teardown":
                teardown = index if teardown is None else teardown
            case "failure":
                close(index if teardown is None else teardown, True)
                teardown = None
            case "end" if not any(step.failed for step in layout.steps):
                close(index, True)
    if last_annotation is not None and window.last:
        close(last_annotation, True)
    return layout


def _echoed_script(lines: list[str], index: int) -> range:
    """GitHub prints a step's script, inputs and environment before it runs, error messages and all."""
    for end in range(index + 1, min(index + _LONGEST_SCRIPT, len(lines))):
        if lines[end].startswith(("##[endgroup]", "##[group]")):
            return range(index, end)
    return range(index, index + 1)


def _note_travis_command(layout: Layout, lines: list[str], start: int, end: int) -> int:
    """Where the command starts. Travis reports only those of `script`; the set-up before the first of them passed."""
    above = range(end, max(end - _LONGEST_SCRIPT, start - 1), -1)
    opening = next((index for index in above if _QUOTES_A_COMMAND in lines[index]), end)
    quoted = _TRAVIS_STATUS.sub("", lines[opening]).removeprefix(_QUOTES_A_COMMAND)
    prompt = "$ " + quoted.removeprefix("eval ")[:30].rstrip()
    command = next((index for index in range(start, opening) if lines[index].startswith(prompt)), None)
    # A command of several lines is printed in full, before it runs and after.
    layout.echoed.update(range(opening, end))
    if command is None:
        return start
    layout.commands.add(command)
    layout.echoed.update(range(command + 1, command + 1 + end - opening))
    return command


MOST_COMMANDS = 200
COMMAND_CHARS = 100

TOOLS = (
    r"(?:pytest|mypy|pyright|ruff|flake8|pylint|black|tox|nox|jest|vitest|mocha|eslint|tsc|prettier|rspec|rubocop"
    r"|phpunit|ctest|golangci-lint|shellcheck|npx|g?make|(?:go|cargo|dotnet|npm|yarn|pnpm|uv|poetry|bundle|bazel)"
    r"\ (?:test|vet|build|run|exec|clippy|fmt|check|nextest)"
    r"|python[\d.]*\ (?:-m|\S+\.py)|(?:\./|[\w.]++/\.?bin/)[\w./-]+)"
)
# What task runners, Docker and CodeBuild put before each command.
PROMPTS = (
    r"(?:task:\ \[\S+\]|cmd\ \[\d+\]\ \||Poe\ =>|(?:\#\d+\ \[[\w /-]+\]|Step\ \d+/\d+\ :)\ RUN"
    r"|\[Container\]\ \S+\ \S+\ Running\ command)"
)
_BEGAN = regex(
    rf"""\n(?![\s\[](?!Pipeline|Container|INFO\]\ -))(?:
        (?:\#\#\[group\]Run|\#\#\[section\]Starting:)\ (.*)             # GitHub, Azure
      | \[Pipeline\]\ \{{\ \((.*)\)(?=\n)                               # a stage of Jenkins
      | Executing\ "(step_script)"                                      # GitLab
      | (?:\$|\++|{PROMPTS})\ (?=[\w./])(.*)                            # a shell
      | ([\w.-]+:\ commands\[\d+\]>\ .*) | nox\ >\ (?!Session|Command|Ran)(.*)
      | >\ (?:@?[\w/.-]+@\S+\ (\S+)|Task\ (\S*(?i:test|check|lint|verify)\w*)(?!.*(?:SKIPPED|NO-SOURCE)))  # npm, Gradle
      | \[INFO\]\ ---\ (\S+)\ \(                                        # a goal of Maven
      | ({TOOLS}(?:\ [^\s:]\S*)*+)(?=\n)(?<![.:])                       # make shows a command without a mark
      | g?make\[\d+\]:\ (Entering\ directory\ .*)
      | (?:Success:\ )?((?:[Nn]o|0)\ (?:issues|errors|problems)|All\ (?:checks|matched\ files)  # a checker's all-clear
          |\d+\ files?\ (?:inspected|would\ be\ left|already\ formatted))
    )""",
    re.VERBOSE,
)
_VARIES = regex(r"(?<=directory ')\S*/|@\S+|\S*/te?mp/\S+|\b(?=[a-f]*\d)[\da-f]{7,}\b|(?<![A-Za-z\d])\d+(?:[.-]\d+)*")
_ASSIGNMENTS = regex(r"(?:(?:\w+=(?:\"[^\"]*\"|'[^']*'|\$\([^)]*\)|\S*)|sudo|time|env|exec|xvfb-run)(?: +|$))*")
# What checks nothing, and so is not missed.
_HOUSEKEEPING = regex(
    r"$|(?:echo|printf|cd|pushd|popd|pwd|ls|cat|tee|head|tail|set|export|unset|shopt|trap|umask|ulimit|local|exit"
    r"|return|true|sleep|wait|date|rm|mkdir|touch|cp|mv|ln|chmod|chown|tar|zip|gzip|du|df|p?kill|ccache|sccache"
    r"|(?:conda )?deactivate|sort|wc|sed|awk|cut|make clean)(?: |$)"
    r"|(?:\.|source) \S*(?:activate|env|vars|profile|rc\b|set-?up|init|common|lib|util|help|func|nvm|conda|/etc/)"
    r"|[:#\[{}()]+(?: |$)|git (?!diff)|docker[ -](?:compose )?(?:-\S+ \S+ )*(?:down|stop|rm|kill|logs)|.* --version$"
    r"|(?i:post\b|complete job|finalize job|stop containers|clean ?up|tear ?down|declarative:|.*(?<![-\w])cache\b)"
)
COLLECTS_RESULTS = regex(
    r"(?i)upload-artifact|codecov|coveralls|coverage (?:xml|html|combine)(?!.*fail-under)"
    r"|(?:junit|test|allure)[\w-]{0,12}(?:report|result|summary)"
    r"|\b(?:publish|upload|archive|collect|print|dump)[\w ./-]{0,30}(?:report|result|artifact|coverage|logs?\b|stats)"
)


@lru_cache(maxsize=4096)
def checks_something(command: str) -> bool:
    """Whether a job that leaves this step or command out has left something untested."""
    return not (_HOUSEKEEPING.match(command) or COLLECTS_RESULTS.search(command[:300]))


def commands_in(text: str) -> Iterator[str]:
    """Of a `joined` text, each spelled as it will be in the next run."""
    began = dict.fromkeys([found[found.lastindex or 0] for found in _BEGAN.finditer(text)])
    return filter(checks_something, map(without_assignments, began))


@lru_cache(maxsize=4096)
def lasting(command: str, patterns: Patterns) -> str:
    masked = redact(command, patterns)
    return _VARIES.sub(lambda found: "" if found[0][0] == "@" or found[0][-1] == "/" else "N", masked)[
        :COMMAND_CHARS
    ].strip()


def without_assignments(command: str) -> str:
    return _ASSIGNMENTS.sub("", command.strip(), count=1)
