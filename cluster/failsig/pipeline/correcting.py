"""`correct`: a reviewer's corrections, given as text in a workflow's input or in a comment on a pull request."""

import argparse
import shlex
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

from failsig.errors import InputError
from failsig.providers.interface import CORRECTION_WORD, CorrectionRequest, Provider, Wanted, dated
from failsig.records import Job
from failsig.report.scores.escaping import markdown_sentence
from failsig.signatures.corrections import Correction

_USAGE = "label ID [VERDICT], merge ID OTHER..., split ID FINGERPRINT..., quarantine add|release TEST or undo NUMBER"


class Reviewable(Protocol):
    """The part of `Triage` that corrections use."""

    def add(self, jobs: Iterable[Job], bookmarks: Mapping[str, str] | None = None) -> object: ...
    def bookmarks(self, prefix: str = "") -> dict[str, str]: ...
    def cluster(self) -> object: ...
    def train(self) -> object: ...
    def signature(self, id: str) -> Any: ...
    def merge(self, into: str, *others: str, author: str | None = None) -> Correction: ...
    def split(self, signature: str, *fingerprints: str, author: str | None = None) -> tuple[Correction, str]: ...
    def undo(self, number: int, *, author: str | None = None) -> Correction: ...

    @property
    def label(self) -> Callable[..., Correction]: ...
    @property
    def quarantine(self) -> Callable[..., Correction]: ...
    @property
    def release(self) -> Callable[..., Correction]: ...


@dataclass(frozen=True)
class Corrected:
    corrections: tuple[Correction, ...]
    commits: tuple[str, ...]
    """The heads of the PRs on which they were asked for, whose verdicts may have changed."""
    answered: int
    """Comments, whether or not their correction could be made. The store has changed if there are any."""


def correct(triage: Reviewable, text: str, author: str, provider: Provider | None) -> Corrected:
    if not (text.strip() or provider):
        raise InputError(f"give a correction ({_USAGE}), or a repository whose comments hold some")
    corrections = [_apply(triage, _parse(text), author)] if text.strip() else []
    commits: list[str] = []
    answered = 0
    if provider:
        for request in provider.correction_requests(triage.bookmarks(provider.bookmark_prefix)):
            answered += 1
            if correction := _answer(triage, provider, request):
                corrections.append(correction)
                commits.append(request.sha)
    if corrections:
        triage.train()
    return Corrected(tuple(corrections), tuple(dict.fromkeys(commits)), answered)


def _answer(triage: Reviewable, provider: Provider, request: CorrectionRequest) -> Correction | None:
    correction = None
    try:
        asked = _parse(request.text)
        # What is disputed is often newer than the last nightly run.
        for batch in provider.history(Wanted(sha=request.sha), triage.bookmarks(provider.bookmark_prefix)):
            triage.add(*batch)
        correction = _apply(triage, asked, request.author)
        reply = f"Correction {correction.number}: {markdown_sentence(correction.summary)}."
        undo = f"To take it back, comment `{CORRECTION_WORD} undo {correction.number}`."
        reply = f"Correction {correction.number} is undone." if correction.undone_at else f"{reply} {undo}"
    except InputError as error:
        reply = f"Nothing was changed: {markdown_sentence(str(error))}."
    triage.add([], {request.bookmark: dated(1, request.time)})
    request.reply(reply)
    return correction


def _apply(triage: Reviewable, asked: dict[str, Any], author: str) -> Correction:
    def known(target: str) -> str:
        """A comment names a failure that has no signature yet by its fingerprint."""
        with suppress(InputError):
            return str(triage.signature(target).signature.id)
        return target

    triage.cluster()
    match asked.pop("command"):
        case "label":
            return triage.label(known(asked.pop("id")), author=author, **asked)
        case "quarantine":
            decide = triage.quarantine if asked.pop("decision") == "add" else triage.release
            return decide(asked.pop("test"), author=author, **asked)
        case "merge":
            return triage.merge(known(asked["id"]), *map(known, asked["others"]), author=author)
        case "split":
            return triage.split(asked["id"], *asked["fingerprints"], author=author)[0]
    return triage.undo(asked["number"], author=author)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; a correction is {_USAGE}")


def _parse(text: str) -> dict[str, Any]:
    """The words of the commands of the same names, without the options that choose a store or an author."""
    parser = _Parser(add_help=False)
    commands = parser.add_subparsers(dest="command", required=True)
    names = ("label", "merge", "split", "quarantine", "undo")
    label, merge, split, quarantine, undo = (commands.add_parser(name, add_help=False) for name in names)
    for command in (label, merge, split):
        command.add_argument("id")
    label.add_argument("verdict", nargs="?")
    label.add_argument("--title")
    quarantine.add_argument("decision", choices=("add", "release"))
    quarantine.add_argument("test")
    for option in ("--expires", "--note", "--ticket"):
        label.add_argument(option)
        quarantine.add_argument(option)
    merge.add_argument("others", nargs="+")
    split.add_argument("fingerprints", nargs="+")
    undo.add_argument("number", type=int)
    try:
        # A phone's keyboard curls quotes, and joins two hyphens into a dash.
        words = shlex.split(text.translate(str.maketrans({"“": '"', "”": '"', "\xa0": " "})).replace(" —", " --"))
    except ValueError as error:
        parser.error(str(error).lower())
    return vars(parser.parse_args(words[1:] if words[:1] in ([CORRECTION_WORD], ["failsig"]) else words))
