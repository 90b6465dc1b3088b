"""The files of the repository, or else the working directory: as the command found them, and as it left them."""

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
_LEFT_ALONE = frozenset({".git", "node_modules", ".gradle"})
_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json"),
)

_Stamp = tuple[int, int, int] | None
"""A file's time, size and mode. None for a folder."""


class Workspace:
    """Files are moved aside and back, and none is deleted. `spared` are failsig's own. Names start at the root."""

    def __init__(self, scratch: Path, spared: Collection[Path] = ()) -> None:
        self._scratch, self._spared = scratch, {str(path.resolve()) for path in (scratch, *spared)}
        self._here = self._root = Path.cwd()
        # A repository that tracks nothing here, such as that of a home folder, is not the project's.
        if (up := git("rev-parse", "--show-cdup")) and git("ls-files"):
            self._root = (self._here / up).resolve()
        self._start = self._listing()
        if not self.is_known and self._root != self._here:
            self._root = self._here
            self._start = self._listing()
        self._tracked = set(git_paths("-C", self._root, "ls-files", "-z"))
        self._in_git = self._tracked - set(git_paths("-C", self._root, "diff", "-z", "--name-only", "--relative"))
        self._tracked.update(self._tracked_by_inner_checkouts())
        others = (name for name, stamp in self._start.items() if stamp and not self._is_in_git(name))
        here = f"{self._here}{os.sep}"
        nearest_first = sorted(others, key=lambda name: not f"{self._root}{os.sep}{name}".startswith(here))
        self._originals = self._copies(nearest_first, self._start)

    @property
    def is_known(self) -> bool:
        return len(self._start) < MOST_FILES

    def is_output(self, path: Path) -> bool:
        name = os.path.relpath(path, self._root)
        is_listed = not name.startswith("..") and not any(map(self._is_left_alone, path.parents))
        return is_listed and self._start.get(name) != _stamp(path)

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
                file = self._root / name
                with suppress(OSError):
                    if _stamp(file) != now[name] and not _lies_in(name, busy) and not _has_grown(file, copy):
                        file.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy2(copy, file)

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
                        _move(self._root / name, aside / name)
                    elif (start := self._start[name]) is None:
                        (self._root / name).mkdir()
                    elif self._restore(name, start[2], aside):
                        restored[name] = _stamp(self._root / name)
            yield
        finally:
            for name, stamp in restored.items():
                if (aside / name).exists() and _stamp(self._root / name) == stamp:
                    (self._root / name).unlink()
            _move_back(aside, self._root)
            shutil.rmtree(aside)

    def _restore(self, name: str, mode: int, aside: Path) -> bool:
        file, in_index = self._root / name, f":./{Path(name).as_posix()}"
        content = git_bytes("-C", self._root, "cat-file", "--filters", in_index) if self._is_in_git(name) else None
        if (content is None and name not in self._originals) or file.is_symlink():
            return False
        if file.exists():
            _move(file, aside / name)
        if content is None:
            shutil.copy2(self._originals[name], file)
        else:
            file.write_bytes(content)
            file.chmod(mode)
        return True

    def _tracked_by_inner_checkouts(self) -> Iterator[str]:
        """Submodules, worktrees and clones."""
        for folder in (name for name, stamp in self._start.items() if stamp is None):
            if os.path.lexists(self._root / folder / ".git"):
                names = git_paths("-C", self._root / folder, "ls-files", "-z")
                yield from (Path(folder, name).as_posix() for name in names)

    def _listing(self) -> dict[str, _Stamp]:
        return dict(islice(self._walk(), MOST_FILES))

    def _walk(self) -> Iterator[tuple[str, _Stamp]]:
        """The shallow entries first."""
        folders = [""]
        for folder in folders:
            with suppress(OSError), os.scandir(self._root / folder) as entries:
                for entry in entries:
                    name = os.path.join(folder, entry.name)  # noqa: PTH118
                    # Python checks its compiled files against their sources, so they carry no state.
                    if entry.name in _LEFT_ALONE or entry.name.endswith(".pyc") or entry.path in self._spared:
                        continue
                    if not entry.is_dir(follow_symlinks=False):
                        yield name, _stamp(entry)
                    elif not self._is_left_alone(entry.path):
                        folders.append(name)
                        yield name, None

    def _is_left_alone(self, folder: str | Path) -> bool:
        """A virtual environment, or a project beside this one, which a monorepo's tool may be building meanwhile."""
        own, here = f"{folder}{os.sep}", f"{self._here}{os.sep}"
        if here.startswith(own):
            return False
        is_beside = not own.startswith(here)
        return any(os.path.exists(own + name) for name in ("pyvenv.cfg", *_MANIFESTS * is_beside))  # noqa: PTH110

    def _copies(self, names: Iterable[str], stamps: dict[str, _Stamp]) -> dict[str, Path]:
        folder, copies, room = Path(tempfile.mkdtemp(dir=self._scratch)), {}, _MOST_COPIED_BYTES
        for number, name in enumerate(islice(names, _MOST_COPIES)):
            file, size = self._root / name, (stamps[name] or (0, 0, 0))[1]
            if size <= room and file.is_file() and not file.is_symlink():
                with suppress(OSError):
                    copies[name], room = Path(shutil.copy2(file, folder / str(number))), room - size
        return copies

    def _in_use(self) -> set[str]:
        """What another program has open, such as a log or a database."""
        root, busy = f"{self._root}/", set()
        for descriptors in Path("/proc").glob("[0-9]*/fd") if Path("/proc").is_dir() else ():
            with suppress(OSError):
                for descriptor in descriptors.iterdir():
                    with suppress(OSError):
                        if (path := str(descriptor.readlink())).startswith(root) and Path(path).is_file():
                            busy.add(path.removeprefix(root))
        return set(map(self._with_its_folder, busy))

    def _is_in_git(self, name: str) -> bool:
        return name.replace(os.sep, "/") in self._in_git

    def _with_its_folder(self, name: str) -> str:
        """The outermost folder above it that holds no sources, else the file itself."""
        return next((str(own) for own in reversed(Path(name).parents[:-1]) if own not in self._source_folders), name)

    @cached_property
    def _source_folders(self) -> set[Path]:
        folders = {Path(os.path.relpath(self._here, self._root)), *(Path(name).parent for name in self._in_git)}
        return {own for folder in folders for own in (folder, *folder.parents)}


def _stamp(file: Path | os.DirEntry[str]) -> _Stamp:
    try:
        status = file.stat(follow_symlinks=False)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_mode


def _lies_in(name: str, folders: Iterable[str]) -> bool:
    return any(name == folder or name.startswith(folder + os.sep) for folder in folders)


def _has_grown(file: Path, copy: Path) -> bool:
    if not file.exists():
        return False
    with file.open("rb") as content:
        return content.read(copy.stat().st_size) == copy.read_bytes()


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
