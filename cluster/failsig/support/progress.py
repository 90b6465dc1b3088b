"""Progress bars for long steps, on a terminal only."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, description, total=total, console=console.Console(stderr=True), transient=True)
