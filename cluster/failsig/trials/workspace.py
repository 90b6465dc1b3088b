"""The files below the working directory: as the command found them, and as its first run left them."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from failsig.trials.git import git, git_bytes, git_paths

MOST_FILES = 200_000
_MOST_COPIES, _MOST_COPIED_BYTES = 1000, 64 * 2**20
_LEFT_ALONE = frozenset({".git", "node_modules", "__pycache__", ".gradle"})

_Stamp = tuple[int, int, int] | None
"""A file's time, size and mode. None for a folder."""


class Workspace:
    """Files are moved aside and back, and none is deleted. `spared` are failsig's own."""

    def __init__(self, scratch: Path, spared: Collection[Path] = ()) -> None:
        self._scratch, self._spared = scratch, {os.path.relpath(path) for path in (scratch, *spared)}
        self._start = self._listing()
        self._tracked = set(git_paths("ls-files", "-z"))
        self._in_git = self._tracked - set(git_paths("diff", "-z", "--name-only", "--relative"))
        others = (name for name, stamp in self._start.items() if stamp and not self._is_in_git(name))
        self._originals = self._copies(others, self._start)

    @property
    def is_known(self) -> bool:
        return len(self._start) < MOST_FILES

    def is_output(self, path: Path) -> bool:
        name = os.path.relpath(path)
        return not name.startswith("..") and self._start.get(name) != _stamp(path)

    @contextmanager
    def keeping_outputs(self) -> Iterator[None]:
        """Puts back the reports and the coverage that a part of the tests would overwrite.

        A tracked file is left as it is, since its author may be editing it.
        """
        now = self._listing()
        written = {name: stamp for name, stamp in now.items() if stamp and stamp != self._start.get(name)}
        written = {name: stamp for name, stamp in written.items() if name.replace(os.sep, "/") not in self._tracked}
        # Reports are written last, and a build's thousands of files first.
        copies = self._copies(sorted(written, key=written.__getitem__, reverse=True), now)
        try:
            yield
        finally:
            busy = self._in_use()
            for name, copy in copies.items():
                with suppress(OSError):
                    if _stamp(Path(name)) != now[name] and not _lies_in(name, busy) and not _has_grown(name, copy):
                        Path(name).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy2(copy, name)

    @contextmanager
    def as_it_began(self) -> Iterator[None]:
        """For a whole run. What that writes is kept, and the rest of what earlier runs wrote comes back."""
        # In git's own folder, a move is a rename, and a kill leaves the files where they can be found.
        aside = Path(tempfile.mkdtemp(prefix="failsig-aside-", dir=git("rev-parse", "--absolute-git-dir") or None))
        now, busy = self._listing(), self._in_use()
        # Half of a build's folder from before, and half from after, could pass old code for new.
        changed = (name for name, stamp in self._start.items() if stamp and stamp != now.get(name))
        busy |= {
            self._with_its_folder(name) for name in changed if name not in self._originals and not self._is_in_git(name)
        }
        restored: dict[str, _Stamp] = {}
        try:
            for name in {**now, **self._start} if self.is_known else ():
                differs = now.get(name, 0) != self._start.get(name, 0)
                if not differs or _lies_in(name, busy) or any(_lies_in(own, [name]) for own in busy):
                    continue
                with suppress(OSError):
                    if name not in self._start:
                        _move(Path(name), aside / name)
                    elif (start := self._start[name]) is None:
                        Path(name).mkdir()
                    elif self._restore(name, start[2], aside):
                        restored[name] = _stamp(Path(name))
            yield
        finally:
            for name, stamp in restored.items():
                if (aside / name).exists() and _stamp(Path(name)) == stamp:
                    Path(name).unlink()
            _move_back(aside, Path())
            shutil.rmtree(aside)

    def _restore(self, name: str, mode: int, aside: Path) -> bool:
        content = git_bytes("cat-file", "--filters", f":./{Path(name).as_posix()}") if self._is_in_git(name) else None
        if (content is None and name not in self._originals) or Path(name).is_symlink():
            return False
        if Path(name).exists():
            _move(Path(name), aside / name)
        if content is None:
            shutil.copy2(self._originals[name], name)
        else:
            Path(name).write_bytes(content)
            Path(name).chmod(mode)
        return True

    def _listing(self) -> dict[str, _Stamp]:
        return dict(islice(self._walk(), MOST_FILES))

    def _walk(self) -> Iterator[tuple[str, _Stamp]]:
        """The shallow entries first."""
        folders = [""]
        for folder in folders:
            with suppress(OSError), os.scandir(folder or ".") as entries:
                for entry in entries:
                    name = os.path.join(folder, entry.name)  # noqa: PTH118
                    if entry.name in _LEFT_ALONE or name in self._spared:
                        continue
                    if not entry.is_dir(follow_symlinks=False):
                        yield name, _stamp(entry)
                    elif not os.path.exists(f"{name}/pyvenv.cfg"):  # noqa: PTH110
                        folders.append(name)
                        yield name, None

    def _copies(self, names: Iterable[str], stamps: dict[str, _Stamp]) -> dict[str, Path]:
        folder, copies, room = Path(tempfile.mkdtemp(dir=self._scratch)), {}, _MOST_COPIED_BYTES
        for number, name in enumerate(islice(names, _MOST_COPIES)):
            if (
                (size := (stamps[name] or (0, 0, 0))[1]) <= room
                and Path(name).is_file()
                and not Path(name).is_symlink()
            ):
                with suppress(OSError):
                    copies[name], room = Path(shutil.copy2(name, folder / str(number))), room - size
        return copies

    def _in_use(self) -> set[str]:
        """What another program has open, such as a log or a database."""
        here, busy = f"{Path.cwd()}/", set()
        for descriptors in Path("/proc").glob("[0-9]*/fd") if Path("/proc").is_dir() else ():
            with suppress(OSError):
                for descriptor in descriptors.iterdir():
                    with suppress(OSError):
                        if (path := str(descriptor.readlink())).startswith(here) and Path(path).is_file():
                            busy.add(path.removeprefix(here))
        return set(map(self._with_its_folder, busy))

    def _is_in_git(self, name: str) -> bool:
        return name.replace(os.sep, "/") in self._in_git

    def _with_its_folder(self, name: str) -> str:
        """The outermost folder above it that holds no sources, else the file itself."""
        return next((str(own) for own in reversed(Path(name).parents[:-1]) if own not in self._source_folders), name)

    @cached_property
    def _source_folders(self) -> set[Path]:
        return {own for folder in {Path(name).parent for name in self._in_git} for own in (folder, *folder.parents)}


def _stamp(file: Path | os.DirEntry[str]) -> _Stamp:
    try:
        status = file.stat(follow_symlinks=False)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_mode


def _lies_in(name: str, folders: Iterable[str]) -> bool:
    return any(name == folder or name.startswith(folder + os.sep) for folder in folders)


def _has_grown(name: str, copy: Path) -> bool:
    if not Path(name).exists():
        return False
    with Path(name).open("rb") as file:
        return file.read(copy.stat().st_size) == copy.read_bytes()


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)


def _move_back(aside: Path, folder: Path) -> None:
    for entry in aside.iterdir():
        if not os.path.lexists(target := folder / entry.name):
            shutil.move(entry, target)
        elif entry.is_dir() and not entry.is_symlink() and target.is_dir():
            _move_back(entry, target)
