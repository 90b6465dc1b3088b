"""`failsig.toml`."""

from __future__ import annotations

import difflib
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from failsig.errors import InputError
from failsig.support.opening import decoded

SETTINGS_FILE = Path("failsig.toml")
DEFAULT_ENCODER = "failsig"


@dataclass(frozen=True)
class Patterns:
    """The user's own regular expressions, searched for in cleaned log lines."""

    pick: tuple[str, ...] = ()
    """A matching line is a failure, ahead of those that failsig finds."""
    ignore: tuple[str, ...] = ()
    """A matching line is never a failure."""
    mask: tuple[str, ...] = ()
    """Matching text is replaced before it is stored or compared."""
    never_excuse: tuple[str, ...] = field(default=(), metadata={"derived": True})
    """`Settings` copies `never_excuse.patterns` here, for the readers of logs."""

    def __post_init__(self) -> None:
        _check_patterns(*self.pick, *self.ignore, *self.mask)


@dataclass(frozen=True)
class NeverExcuse:
    """What always blocks when it fails, whatever the history, a label or an override says."""

    jobs: tuple[str, ...] = ()
    """Names, with `*` for any text."""
    tests: tuple[str, ...] = ()
    """Parts of names, with `*` for any text."""
    patterns: tuple[str, ...] = ()
    """Regular expressions, searched for in a failure's text and tail."""

    def __post_init__(self) -> None:
        _check_patterns(*self.patterns)


@dataclass(frozen=True)
class RunSettings:
    """How `failsig run` reruns failed tests."""

    reruns: int = 3
    """How often the whole command may run again. 0 turns all trials off."""
    max_failed_tests: int = 20
    """With more failed tests than this, none is rerun."""
    max_minutes: float = 30.0
    """For all trials together."""
    template: str = ""
    """The rerun command for a runner that failsig does not know."""
    passed_pattern: str = ""
    """A regular expression for the line with which that runner reports a passed test."""

    def __post_init__(self) -> None:
        _check_patterns(self.passed_pattern)
        if not self.max_minutes > 0:
            raise InputError(f"run.max_minutes must be above 0, not {self.max_minutes}")


@dataclass(frozen=True)
class NotifySettings:
    """Which signatures get a ticket."""

    ticket_label: str = "failsig"
    """Marks the issues that failsig keeps."""
    min_changes: int = 3
    """A signature gets a ticket once it has hit this many PRs or commits in 30 days."""
    max_new_tickets: int = 5
    """In one night."""


def _check_patterns(*patterns: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError) as error:
            raise InputError(f"pattern {pattern!r} is not a regular expression: {error}") from None


NO_PATTERNS = Patterns()


@dataclass(frozen=True)
class Settings:
    trunk_branches: tuple[str, ...] = ("main", "master")
    unstable_jobs: tuple[str, ...] = ()
    follow_on_jobs: tuple[str, ...] = ()
    max_missed_real: float = 0.02
    trust_text: bool = False
    overrides: str = "failsig-overrides.toml"
    stale_after_days: float = 7.0
    encoder: str = DEFAULT_ENCODER
    device: str = "cpu"
    log_hosts: tuple[str, ...] = ()
    max_download_megabytes: float = 200.0
    patterns: Patterns = NO_PATTERNS
    excuse_unfinished: bool = False
    never_excuse: NeverExcuse = NeverExcuse()
    run: RunSettings = RunSettings()
    notify: NotifySettings = NotifySettings()

    def __post_init__(self) -> None:
        object.__setattr__(self, "patterns", replace(self.patterns, never_excuse=self.never_excuse.patterns))
        if not 0 < self.max_missed_real < 1:
            raise InputError(f"max_missed_real must lie between 0 and 1, not {self.max_missed_real}")
        for name in ("stale_after_days", "max_download_megabytes"):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0, not {getattr(self, name)}")

    @classmethod
    def load(cls, path: str | Path | None = None) -> Settings:
        """Read `path`, else `failsig.toml` in the working directory if it exists."""
        if path is None and not SETTINGS_FILE.exists():
            return cls()
        path = Path(path or SETTINGS_FILE)
        table = read_toml(path)
        try:
            settings: Settings = _fill(cls(), table, "")
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        # Beside the settings, so that both can be read from a checkout of trunk.
        return replace(settings, overrides=str(path.parent / settings.overrides))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("".join(decoded([path.read_bytes()], "strict")))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def refuse_unknown_keys(table: Mapping[str, Any], known: Collection[str], prefix: str = "") -> None:
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
            raise InputError(f"unknown key {prefix + key!r}; {hint}")


def _fill(defaults: Any, table: Mapping[str, Any], prefix: str) -> Any:
    refuse_unknown_keys(table, [own.name for own in fields(defaults) if not own.metadata], prefix)
    return replace(defaults, **{key: _checked(prefix + key, table[key], getattr(defaults, key)) for key in table})


def _checked(key: str, value: Any, default: Any) -> Any:
    match default, value:
        case _, dict() if is_dataclass(default):
            return _fill(default, value, f"{key}.")
        case NeverExcuse(), list():
            entries = _checked(key, value, ())
            return NeverExcuse(entries, entries, tuple(re.escape(entry).replace(r"\*", ".*") for entry in entries))
        case tuple(), list() if all(isinstance(item, str) for item in value):
            return tuple(value)
        case (bool(), bool()) | (str(), str()):
            return value
        case int(), int() if type(default) is type(value) and value >= 0:
            return value
        case float(), int() | float() if not isinstance(value, bool):
            return float(value)
    kinds = {
        int: "a whole number from 0 up",
        tuple: "a list of strings",
        bool: "true or false",
        str: "a string",
        float: "a number",
    }
    raise InputError(f"{key} must be {kinds.get(type(default), 'a table')}, not {value!r}")
