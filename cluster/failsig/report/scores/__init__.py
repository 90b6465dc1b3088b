"""Verdicts as text: for a terminal, a comment, a program, Dr. CI's consumers and a GitHub workflow."""

from collections.abc import Callable

from failsig.errors import InputError
from failsig.records import Scores
from failsig.report.scores.escaping import markdown_text, terminal_text
from failsig.report.scores.github import render_annotations, write_github_files
from failsig.report.scores.json_formats import render_drci, render_json, scores_to_json
from failsig.report.scores.text_formats import render_markdown, render_table
from failsig.settings import NO_PATTERNS, Patterns

__all__ = ["FORMATS", "markdown_text", "render", "scores_to_json", "terminal_text", "write_github_files"]

_RENDERERS: dict[str, Callable[[Scores], str]] = {
    "table": render_table,
    "json": render_json,
    "markdown": render_markdown,
    "drci": render_drci,
    "github": render_annotations,
}
FORMATS = tuple(_RENDERERS)


def render(scores: Scores, format: str, patterns: Patterns = NO_PATTERNS) -> str:
    """The text for stdout, without a final newline. For `github`, also call `write_github_files`."""
    if format not in _RENDERERS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    # Only this format gives back input, which no earlier stage has masked.
    return render_drci(scores, patterns) if format == "drci" else _RENDERERS[format](scores)
