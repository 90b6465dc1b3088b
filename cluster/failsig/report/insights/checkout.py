"""The repository around the working directory: which file holds a test, and who owns a file."""

from __future__ import annotations

import logging
import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, takewhile
from operator import eq
from pathlib import Path, PurePosixPath

from codeowners import CodeOwners

from failsig.errors import InputError
from failsig.logs import SCOPE_MARK
from failsig.support.opening import decoded, file_chunks

_OWNERS_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_SUFFIXES = (
    "py java kt scala groovy js jsx mjs cjs ts tsx go rs rb php cs fs swift c cc cpp h hpp ex exs dart robot bats"
)
_SOURCE_FILE = re.compile(rf"(?<![\w@./-])[\w@./-]*\w\.(?:{_SUFFIXES.replace(' ', '|')})(?![\w-]|\.\w)")
_GO_TEST = re.compile(rf"([\w./-]+){SCOPE_MARK}(Test\w*)(?:/|$)")
_NOT_OUR_SOURCE = re.compile(r"\..*|node_modules|site-packages|__pycache__")
_SECTION = re.compile(r"^\^?\[[^\]\n]+\](?:\[\d+\])?([ \t].*)?$", re.MULTILINE)
# On GitLab such a path matches at any depth; on GitHub, only from the root.
_RELATIVE_PATH = re.compile(r"^[ \t]*!?(?![/!\[^]|\*\*/)(?=[^\s/]+/\S)", re.MULTILINE)
_LEFT_OUT = re.compile(r"^[ \t]*!(.*)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)#.*", re.MULTILINE)

logger = logging.getLogger("failsig")


class Checkout:
    """The nearest folder, from `start` upwards, that has a CODEOWNERS file or is a git repository."""

    def __init__(self, start: Path) -> None:
        marks = (*_OWNERS_FILES, ".git")
        found = (folder for folder in (start, *start.parents) if any((folder / mark).exists() for mark in marks))
        self.root = root = next(found, None)
        if root and root.name in (".github", ".gitlab", "docs") and (root.parent / ".git").exists():
            self.root = root = root.parent
        self._owners_file = root and next((root / name for name in _OWNERS_FILES if (root / name).is_file()), None)
        self.has_owners = bool(self._owners_file)
        self._start, self._saved = start, self._owners_file and self._owners_file.stat().st_mtime_ns
        self.owners_of, self.file_of_test = cache(self._owners_of), cache(self._file_of_test)

    def refreshed(self) -> Checkout:
        """Itself, with all that it has read, unless CODEOWNERS has changed."""
        new = Checkout(self._start)
        return self if new._saved == self._saved else new

    def _owners_of(self, file: str) -> tuple[str, ...]:
        """An unknown file, "", belongs to those who own everything."""
        found = []
        for rules, left_out, defaults in self._sections:
            owners, line, _, _ = rules.matching_line(file)
            if line and not left_out.matching_line(file)[1]:
                found += [name for _, name in owners] or defaults
        return tuple(dict.fromkeys(found))

    def _file_of_test(self, test: str) -> str:
        """From a path in its name, else from the class or module that it names. Empty where that is ambiguous."""
        if path := _SOURCE_FILE.search(test):
            return (self._file_at(path[0]) if self._files else "") or path[0].removeprefix("./")
        if go := _GO_TEST.match(test):
            return self._go_file(*go.groups())
        parts = re.split(r"::|[./$#\\]", test.replace(SCOPE_MARK, "::").partition(" ")[0])
        # The first word of a sentence names no class.
        if not self._files or (len(parts) == 1 and " " in test):
            return ""
        for end in range(len(parts), 0, -1):
            # A package's name, such as `client`, is no reason to pick a file `client.py` somewhere else.
            if file := self._best(parts[:end], least_shared=1 if parts[end - 1][:1].isupper() or end == 1 else 2):
                return file
        return ""

    def file_in(self, text: str) -> str:
        """The first of this checkout's files that an error or a stack frame names."""
        named = _SOURCE_FILE.findall(text) if self._files else ()
        return next(filter(None, map(self._file_at, named)), "")

    def _go_file(self, package: str, function: str) -> str:
        """A package is a folder, whose path ends the package's name. The module's own package is the root."""
        folders = [folder for folder in self._go_tests if f"/{package}".endswith(f"/{folder}")]
        for file in self._go_tests.get(max(folders, key=len, default=""), ()):
            if f"func {function}(" in self.text_of(file):
                return file
        return ""

    def text_of(self, file: str) -> str:
        """Empty unless it is one of this checkout's source files, since a log may name any path."""
        known = self.root and file in self._files.get(PurePosixPath(file).stem, ())
        with suppress(InputError):
            return "".join(decoded(file_chunks(Path(self.root or "", file)))) if known else ""
        return ""

    @cached_property
    def _go_tests(self) -> dict[str, list[str]]:
        """By folder."""
        found = defaultdict(list)
        for file in chain.from_iterable(self._files.values()):
            if file.endswith("_test.go"):
                found[file.rpartition("/")[0]].append(file)
        return found

    def _file_at(self, path: str) -> str:
        name = PurePosixPath(path)
        return self._best([*name.parent.parts, name.stem], suffix=name.suffix)

    def _best(self, parts: list[str], least_shared: int = 1, suffix: str = "") -> str:
        """The one file whose path, less its suffix, ends with the most of these parts."""
        by_fit = defaultdict(list)
        for file in self._files.get(parts[-1], ()):
            if file.endswith(suffix):
                own = file.rpartition(".")[0].split("/")
                shared = sum(takewhile(bool, map(eq, reversed(own), reversed(parts))))
                by_fit[shared, shared == len(own)].append(file)
        fit = max(by_fit, default=(0, False))
        return by_fit[fit][0] if fit[0] >= least_shared and len(by_fit[fit]) == 1 else ""

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """Source files, by their names without the suffix."""
        found, suffixes = defaultdict(list), set(_SUFFIXES.split())
        for folder, folders, names in os.walk(self.root) if self.root else ():
            folders[:] = [name for name in folders if not _NOT_OUR_SOURCE.fullmatch(name)]
            for name in names:
                stem, _, suffix = name.rpartition(".")
                if suffix in suffixes:
                    found[stem].append(Path(folder, name).relative_to(self.root or "").as_posix())
        return found

    @cached_property
    def _sections(self) -> list[tuple[CodeOwners, CodeOwners, list[str]]]:
        """Each with its rules, the files that it leaves out, and its default owners. GitHub's file is one section."""
        if not self._owners_file:
            return []
        try:
            text = _COMMENT.sub("", "".join(decoded(file_chunks(self._owners_file))).replace("\r", ""))
            marks = (".gitlab-ci.yml", ".gitlab/CODEOWNERS")
            if _SECTION.search(text) or any(Path(self.root or "", mark).exists() for mark in marks):
                text = _RELATIVE_PATH.sub(r"\g<0>**/", text)
            parts = ["", *_SECTION.split(text)]
            return [
                (
                    CodeOwners(_LEFT_OUT.sub("", own)),
                    CodeOwners("\n".join(_LEFT_OUT.findall(own))),
                    (head or "").split(),
                )
                for head, own in zip(parts[::2], parts[1::2], strict=True)
            ]
        except (InputError, ValueError, re.error) as error:
            # It must not cost the night its report.
            logger.warning("No owners are shown: cannot read %s: %s", self._owners_file, error)
            return []


def is_owned_by(owner: str, owners: tuple[str, ...]) -> bool:
    """With or without the @, in any case. Everything fits an empty `owner`, and what has no owner fits "none"."""
    wanted = owner.casefold().removeprefix("@")
    return not wanted or wanted in ([name.casefold().removeprefix("@") for name in owners] or ["none"])
