"""Asks git, and copies a commit's files without touching the checkout."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from failsig.errors import FailsigError

_SECONDS = 120
_INSTALLED = frozenset({"node_modules", "vendor"})
_LARGEST_GENERATED = 50 * 2**20


def git_bytes(*arguments: str | Path, variables: Mapping[str, str] = {}) -> bytes | None:
    """None if git fails or is missing. It never asks for a password, and never rewrites the index to be quicker."""
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **variables}
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-c", "core.quotepath=off", *map(str, arguments)]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=_SECONDS, check=True
        ).stdout
    return None


def git(*arguments: str | Path) -> str:
    return os.fsdecode(git_bytes(*arguments) or b"").strip("\n")


def git_paths(*arguments: str | Path) -> list[str]:
    """For a command with `-z`."""
    return [path for path in git(*arguments).split("\0") if path]


def commit_of(revision: str) -> str:
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}") if revision else ""


def copy_commit(root: Path, commit: str, copy: Path, is_output: Callable[[Path], bool] = lambda _: False) -> None:
    """Makes `copy` hold this commit, beside what earlier steps installed or generated in the checkout `root`."""
    fresh = not copy.exists()
    copy.mkdir(exist_ok=True)
    index = {"GIT_INDEX_FILE": f"{copy}.index"}
    plain = ("-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false", "-c", "submodule.recurse=false")
    if (
        git_bytes("-C", root, *plain, f"--work-tree={copy}", "read-tree", "-u", "--reset", commit, variables=index)
        is None
    ):
        raise FailsigError(f"git cannot check {commit[:12]} out")
    if not fresh:
        return
    others = ("-C", root, "ls-files", "-z", "--others", "--directory")
    ignored = set(git_paths(*others, "--ignored", "--exclude-standard"))
    submodules = [
        entry.partition("\t")[2] for entry in git_paths("-C", root, "ls-files", "-z", "--stage") if entry[:2] == "16"
    ]
    for name in [*git_paths(*others), *submodules]:
        source, target = root / name, copy / name
        with suppress(OSError):
            if name in submodules:
                target.rmdir()
            if name in submodules or source.name in _INSTALLED or (source / "pyvenv.cfg").exists():
                target.symlink_to(source, target_is_directory=True)
            elif name in ignored and source.is_file() and not target.exists() and not is_output(source):
                shutil.copy2(source, target) if source.stat().st_size < _LARGEST_GENERATED else None
