"""Verdicts for a GitHub workflow: annotations, the step summary and step outputs."""

import os
from collections.abc import Mapping
from pathlib import Path

from failsig.errors import FailsigError
from failsig.records import Scores
from failsig.report.scores.escaping import terminal_text
from failsig.report.scores.groups import INCOMPLETE, Group, group_jobs, headline, job_label
from failsig.report.scores.json_formats import json_text
from failsig.report.scores.text_formats import render_markdown
from failsig.support.plurals import counted

# A step's summary may hold 1 MiB, and other commands of the step may write to it too.
_SUMMARY_BYTES = 900_000
_MAX_JOBS = 5


def render_annotations(scores: Scores) -> str:
    lines = [] if scores.complete else [f"::error title=failsig::{INCOMPLETE}"]
    lines += map(_annotation, group_jobs(scores.jobs))
    return "\n".join([*lines, f"{headline(scores)}."])


def write_github_files(scores: Scores) -> None:
    """Append to the files that `GITHUB_STEP_SUMMARY` and `GITHUB_OUTPUT` name, where they are set."""
    outputs = {
        "blocking": scores.blocking,
        "complete": scores.complete,
        "rerun-job-ids": [scored.job.id for scored in scores.jobs if scored.worth_rerun],
    }
    _append("GITHUB_STEP_SUMMARY", render_markdown(scores, _SUMMARY_BYTES))
    write_step_outputs(outputs)


def write_step_outputs(outputs: Mapping[str, object]) -> None:
    """Each as JSON."""
    _append("GITHUB_OUTPUT", "\n".join(f"{name}={json_text(value)}" for name, value in outputs.items()))


def _annotation(group: Group) -> str:
    jobs = [f"Job: {job_label(scored)}" for scored in group.jobs[:_MAX_JOBS]]
    message = "\n".join(terminal_text(line) for line in (group.line, *group.reasons, *jobs) if line)
    title = terminal_text(f"{group.verdict} in {counted(len(group.jobs), 'job')} ({group.origin})")
    title = _escape(title).replace(":", "%3A").replace(",", "%2C")
    return f"::{'error' if group.blocking else 'notice'} title={title}::{_escape(message)}"


def _escape(message: str) -> str:
    return message.replace("%", "%25").replace("\n", "%0A")


def _append(variable: str, text: str) -> None:
    if not (path := os.environ.get(variable)):
        return
    try:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text + "\n")
    except OSError as error:
        raise FailsigError(f"cannot write to {variable}: {error}") from None
