"""A runner that the user describes in the settings."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePath

from failsig.errors import InputError
from failsig.logs.cleaning import clean_line
from failsig.runners.base import CannotSelect, Invocation, Runner, TestName, any_of, text_of
from failsig.support.lazy_patterns import regex

_PLACEHOLDER = regex(r"(?<!\$)\{(\w+)\}")
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "fish", "cmd", "powershell", "pwsh"})
_SCRIPT_FOLLOWS = regex(r"-[a-z]*c|/c|-command", re.IGNORECASE)


@dataclass(frozen=True)
class TemplateRunner(Runner):
    """`launcher` is the user's command, and `arguments` are the template's words."""

    passed_pattern: str = ""

    names = "(?P<titles>.+)"

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        return Invocation([*self.launcher, *(self.skip(skipped) if skipped else ())])

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        texts = [test.text for test in tests]
        command: list[str] = []
        for word in self.arguments:
            if word == "{command}":
                command += self.launcher
            elif "{test}" in word:
                if word.startswith("{test}") and (odd := [test for test in texts if test.startswith(("-", "@"))]):
                    raise CannotSelect(f"the name {odd[0]} would be taken for an option")
                command += [word.replace("{test}", test) for test in texts]
            else:
                command.append(word.replace("{regex}", any_of(texts)))
        return Invocation(command)

    def count_passes(self, log: Path) -> int | None:
        if not self.passed_pattern:
            return None
        found = filter(None, (re.search(self.passed_pattern, clean_line(line)) for line in text_of(log).split("\n")))
        return sum(int(count) if (count := own[min(own.re.groups, 1)] or "").isdecimal() else 1 for own in found)


def template_runner(command: Sequence[str], template: str, passed_pattern: str) -> TemplateRunner:
    """Checks the template before any test runs."""
    try:
        words = shlex.split(template)
    except ValueError as error:
        raise InputError(f"run.template {template!r} cannot be split into words: {error}") from None
    for word in words:
        names = set(_PLACEHOLDER.findall(word))
        if word != "{command}" and names not in (set(), {"test"}, {"regex"}):
            raise InputError(
                f"run.template has the word {word!r}; a word may be {{command}}, or hold either {{test}} or {{regex}}"
            )
    spelled = [own for word in words for own in (command if word == "{command}" else [word])]
    shell = next((word for word in spelled if PurePath(word).stem in _SHELLS), None)
    if shell and any(_SCRIPT_FOLLOWS.fullmatch(one) and _PLACEHOLDER.search(other) for one, other in pairwise(spelled)):
        raise InputError(f"run.template would hand test names to {shell} as code; pass them after the script")
    if not words or _PLACEHOLDER.search(spelled[0]):
        raise InputError(f"run.template must start with a program or {{command}}, not {template!r}")
    return TemplateRunner(tuple(command), tuple(words), passed_pattern)
