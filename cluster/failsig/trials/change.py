"""The change under test, from git: its base, its files, its tests, and the settings as they were before it."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from failsig.records import Job
from failsig.runners.base import Runner, text_of
from failsig.settings import NeverExcuse, Settings
from failsig.support.lazy_patterns import regex
from failsig.trials.git import commit_of, git, git_bytes, git_paths

_DEPTH = 200
"""How far back a shallow clone is fetched in search of the commit at which the change left trunk."""
_EXCUSING = (
    "trunk_branches unstable_jobs follow_on_jobs max_missed_real trust_text excuse_unfinished overrides".split()  # noqa: SIM905
)
_NEVER_RUN = r"\.(?:md|rst|adoc|png|jpe?g|svg)|(?:^|/)(?:LICENSE|CODEOWNERS|\.gitignore|failsig[\w-]*\.toml)"
_TEST_DATA = r"(?:^|/)(?:tests?|spec|__tests__)/(?!.*(?i:require|docker|compose|package)).*"
_RUN_EARLIER = regex(r"(?:^|/)migrat\w+/")
_FILE_IN_A_DIFF = regex(r"^--- .*\n\+\+\+ ([^\t\n]*)", re.MULTILINE)
_HUNK = regex(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)

logger = logging.getLogger("failsig")


class EditedTest(NamedTuple):
    file: Path
    title: str
    is_new: bool


@dataclass(frozen=True)
class Change:
    root: Path
    files: tuple[str, ...] = ()
    """From `root`, with what is not yet committed."""
    base: str = ""
    """Empty if it is not known."""
    on_trunk: bool = False
    """The base is the commit that is checked out. If trunk excused itself by its base, it would look repaired."""

    def edited_tests(self, runner: Runner) -> list[EditedTest]:
        """Without a base, every test of a changed file counts as edited."""
        definition = re.compile(runner.definition)
        if not self.base:
            paths = [self.root / file for file in self.files]
            return [EditedTest(path, title, False) for path in paths for title, _, _ in _blocks(path, definition)]
        diff = git("-C", self.root, "diff", "-U0", "-M", "--no-color", "--no-ext-diff", "--no-prefix", self.base, "--")
        removed = {
            own[definition.groups] for line in re.findall(r"(?m)^-(.*)", diff) if (own := definition.match(line))
        }
        parts = _FILE_IN_A_DIFF.split(diff)
        edited = []
        for file, hunks in zip(parts[1::2], parts[2::2], strict=True):
            spans = [range(int(start) - 1, int(start) - 1 + int(length or 1)) for start, length in _HUNK.findall(hunks)]
            for title, at, block in _blocks(self.root / file, definition):
                # Where lines were only removed, the span is empty, and starts at the line before them.
                if any(span.start in block or block.start in span for span in spans if span or span.start + 1 in block):
                    is_new = title not in removed and any(at in span for span in spans)
                    edited.append(EditedTest(self.root / file, title, is_new))
        return edited

    def touches(self, *texts: str) -> bool:
        """Whether a test's name, or its trace, names a changed file, as `test_cart` and `CartTest` name `cart.py`."""
        text = " ".join(texts).lower()
        return any(stem in text for file in self.files if len(stem := Path(file).stem.lower()) > 2)


def find_change(job: Job, trunk_branches: Sequence[str], base: str | None, on_trunk: bool) -> Change:
    """`base` is a revision that the user gave. The files that the job lists are kept."""
    root, head = git("rev-parse", "--show-toplevel"), commit_of("HEAD")
    if not root or not head:
        return Change(Path.cwd(), job.changed_files, on_trunk=on_trunk)
    commit = head if on_trunk and not base else _base(head, job, trunk_branches, base)
    files = git_paths("-C", root, "diff", "-z", "--name-only", "--no-renames", commit, "--") if commit else []
    if commit == head and job.changed_files:
        return Change(Path(root), job.changed_files, on_trunk=on_trunk)
    return Change(Path(root), tuple(dict.fromkeys([*job.changed_files, *files])), commit, on_trunk or commit == head)


def used_by_earlier_steps(files: Sequence[str], runner: Runner) -> str:
    """The first of these files that the runner does not load itself. A copy of the base would not undo its effect."""
    own = re.compile(f"(?:{runner.sources}|{_NEVER_RUN}|{_TEST_DATA})$")
    return next((file for file in files if not own.search(file) or _RUN_EARLIER.search(file)), "")


def settings_of_the_base(settings: Settings, file: Path, change: Change, folder: Path) -> Settings:
    """What excuses a failure is as the base has it, so that a change cannot excuse itself. `folder` is for copies."""

    def at_the_base(path: Path) -> Path | None:
        """None if the change left it alone."""
        name = next((own for own in change.files if (change.root / own).resolve() == path.resolve()), None)
        if not name or not change.base or change.base == commit_of("HEAD"):
            return None
        logger.info("failsig: the change edits %s, so what excuses a failure is read from its base.", name)
        (copy := folder / f"base-{path.name}").write_bytes(git_bytes("show", f"{change.base}:{name}") or b"")
        return copy

    if copy := at_the_base(file):
        old = Settings.load(copy)
        old = replace(old, overrides=old.overrides.replace(str(folder), str(file.parent), 1))
        barred = ((*vars(old.never_excuse)[key], *own) for key, own in vars(settings.never_excuse).items())
        settings = replace(
            settings,
            **{name: getattr(old, name) for name in _EXCUSING},
            never_excuse=NeverExcuse(*barred),
            patterns=replace(old.patterns, mask=(*old.patterns.mask, *settings.patterns.mask)),
            run=old.run,
        )
    overrides = at_the_base(Path(settings.overrides))
    return replace(settings, overrides=str(overrides or Path(settings.overrides).absolute()))


def _base(head: str, job: Job, trunk_branches: Sequence[str], given: str | None) -> str:
    # `cat-file` shows the parents that a shallow clone hides from every other command.
    parents = re.findall(r"(?m)^parent (\w+)", git("cat-file", "commit", head).partition("\n\n")[0])
    if not given and len(parents) == 2 and parents[1] == job.head_sha:
        # The CI merged the change into trunk, and checked that out.
        return commit_of(parents[0]) or _fetch(parents[0])
    branches = ["origin/HEAD", *(f"{remote}{branch}" for remote in ("origin/", "") for branch in trunk_branches)]
    if named := given or job.base_sha:
        tip = commit_of(named) or _fetch(named)
    else:
        tip = next(filter(None, map(commit_of, branches)), "") or _fetch("HEAD")
    if not tip:
        return ""
    if not git("merge-base", head, tip):
        _fetch(tip, job.head_sha or head, depth=_DEPTH)
    return git("merge-base", head, tip) or tip


def _fetch(*revisions: str, depth: int = 1) -> str:
    """Only into a shallow clone: a whole one that lacks the base is left as it is."""
    if git("rev-parse", "--is-shallow-repository") != "true":
        return ""
    fetched = git_bytes("fetch", "--quiet", "--no-tags", f"--depth={depth}", "--end-of-options", "origin", *revisions)
    return "" if fetched is None else commit_of("FETCH_HEAD")


def _blocks(file: Path, definition: re.Pattern[str]) -> Iterator[tuple[str, int, range]]:
    """Each test's title, its line, and its lines: from its decorators to the last one that is indented under it."""
    lines = text_of(file).split("\n")
    for at, line in enumerate(lines):
        if found := definition.match(line):
            start, end, depth = at, at + 1, len(line) - len(line.lstrip())
            while start and lines[start - 1].strip().startswith(("@", "#[", "[")):
                start -= 1
            for position in range(end, len(lines)):
                if (text := lines[position].strip()) and lines[position][: depth + 1].strip() and text[0] not in "){":
                    break
                end = position + 1 if text else end
            yield found[definition.groups], at, range(start, end)
