"""pytest."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.frames import CHAINED, TRACEBACK
from failsig.logs.messages import first_sentence
from failsig.logs.parsers.base import (
    LONG_REACH,
    Findings,
    Head,
    Lines,
    before,
    last_before,
    parser,
    until,
)
from failsig.logs.parsers.faults import python_crash
from failsig.logs.parsers.traces import join_chain, read_error, read_python_trace
from failsig.runners.base import (
    HOOKS,
    Invocation,
    Results,
    Runner,
    TestName,
    scopes,
    split_at,
    text_of,
    without,
    without_paths,
)
from failsig.runners.console import INTERRUPTED, LIMIT_REACHED, Console, Habit, numbers_in
from failsig.support.lazy_patterns import regex

_NOT_AN_OUTCOME = regex(r"\d+ (?:warning|deselected|rerun)| in [\d.]+ ?s.*")
_RERUNS = regex(r"\n=* ?(\d{1,9}) failed, [\w ,]{0,200}?\b(\d{1,9}) rerun in ")
_PROGRESS = regex(r"[\n ]([.FEsxXR]++) ++\[ *\d+%\]")
_RERUN_THAT_PASSED = regex(r"(?<!R)R++(?=\.)")


def _attempts(text: str) -> int:
    """pytest-rerunfailures counts all reruns together. Without xdist, the progress shows those of other tests."""
    if "RERUN" in text or not (tally := _RERUNS.search(text)):
        return 0
    progress = (
        ""
        if " workers [" in text or "bringing up nodes" in text
        else "".join(_PROGRESS.findall(text, 0, tally.start()))
    )
    of_others = sum(map(len, _RERUN_THAT_PASSED.findall(progress)))
    return 1 + (int(tally[2]) - of_others) // max(int(tally[1]), 1)


CONSOLE = Console(
    "pytest",
    tally=r"(?=[=\dn])=* ?(?:\d+ (?:failed|passed|skipped|deselected|xfailed|xpassed|warnings?|errors?"
    r"|tests? collected)\b.{0,200}|no tests ran) in [\d.]+ ?s",
    start=r"=+ test session starts",
    habits=Habit.COUNTS_ATTEMPTS,
    plan=r"collect(?:ing \.\.\. collect)?ed \d+ items?(?: / \d+ \w+)*(?:(?<= item)|(?<=items)|(?<= selected))$"
    r"|\d+ workers? \[\d+ items?|Running \d+ items in this shard",
    falls_short=lambda tally, planned: sum(numbers_in(_NOT_AN_OUTCOME.sub("", tally))) < planned,
    progress=r"[.FEsx][.FEsx]*+ ++\[ *\d+%\]|=+ (?:FAILURES|ERRORS) =",
    stops=(
        (LIMIT_REACHED, r"!+ (?:\S+: )?stopping after \d+ failures"),
        (
            INTERRUPTED,
            r"!+ (?:Interrupted: |KeyboardInterrupt|_pytest\.outcomes\.Exit)|INTERNALERROR>"
            r"|\++ Timeout \++$",
        ),
    ),
    retry=(" rerun", r"\d rerun\b"),
    attempts=_attempts,
)


_NODE_ID = r"[^\s:]{1,300}?\.(?:py|rst|txt|md|ipynb|ya?ml)(?:::[^\s\[]++(?:\[.{0,400}?\](?= |$))?)?"
_SECTION_TITLE = r"_++ (?!_ )(?:ERROR (?:at \w+ of|collecting) )?(\S.*) _++$"
_SECTION_END = regex(
    rf"{_SECTION_TITLE}|={{3,}} .* ={{3,}}$|Process completed with|-+ coverage: |FAIL Required test cov"
    rf"|!{{3,}} |\d+ (?:failed|passed|errors?)\b.* in [\d.]+s"
)
_BANNER = regex(r"={3,} (.*) ={3,}$")
_CAPTURED = regex(r"-{3,} Captured ")
_MARKED = regex(r"E(?: {3}|$)| *+E [\w.]+(?:Error|Exception)\b")
_ERROR_START = regex(r" *E +(?:[\w.]+(?:Error|Exception|Warning|Failed)\b|assert |Failed:)")
_WORKER_CRASH = regex(r"[wW]orker '(gw\d+)' crashed while running '(.*)'$")
_WORKER_DOWN = regex(r".*\[gw\d+\] node down")
_PLUGIN = "failsig_pytest"
_PATH_OPTIONS = regex(r"-\w*[ckmop]|--(?:cov|rootdir|confcutdir|basetemp|ignore|deselect)")
_CONFIGURATIONS = (
    *((name, "") for name in ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")),
    *(("pyproject.toml", r"\[tool\.pytest"), ("tox.ini", r"\[pytest\]"), ("setup.cfg", r"\[tool:pytest\]")),
)


def _short_name(node_id: str) -> str:
    """A test as the title of its section names it."""
    path, _, name = node_id.partition("::")
    function, bracket, parameters = name.partition("[")
    return function.replace("::", ".") + bracket + parameters or path


def read_pytest_error(lines: Lines, start: int, stop: int) -> Finding | None:
    """The error that pytest marks with `E`, joined with its root cause."""
    marked = [index for index in range(start, stop) if _MARKED.match(lines[index])]
    if not marked:
        return None
    links = [(index, link) for index in range(marked[0], marked[-1]) if (link := CHAINED.match(lines[index]))]

    def error_among(indices: list[int]) -> str:
        unmarked = [lines[index].lstrip()[1:] for index in indices]
        # An error may hold the traceback of another process.
        child = until(unmarked, 0, TRACEBACK)
        if child < len(unmarked) and (trace := read_python_trace(unmarked, child)):
            return trace.message
        first = next((n for n, index in enumerate(indices) if _ERROR_START.match(lines[index])), 0)
        return first_sentence(unmarked[first:])

    message = error_among([index for index in marked if not links or index < links[0][0]])
    if links:
        last = error_among([index for index in marked if index > links[-1][0]])
        message = join_chain(message, last, all(link[1] for _, link in links))
    return Finding(Kind.TEST, marked[0], stop, message, focus=marked[0])


@parser("underlined", _SECTION_TITLE)
def pytest_section(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _SECTION_END, LONG_REACH)
    stop = until(lines, index + 1, _CAPTURED, reach=end - index - 1)
    error = read_pytest_error(lines, index + 1, stop)
    if error is None and any(map(TRACEBACK.match, lines[index:stop])):
        error = read_error(lines, index + 1, stop)
    if error:
        yield Finding(
            Kind.TEST, index, end, error.message, head[1], head[1], focus=error.focus, body=range(index, stop)
        )
    elif crash := next(filter(None, map(_WORKER_CRASH.match, lines[index + 1 : index + 4])), None):
        yield _crashed_worker(lines, index, end, crash)


@parser("reruns passes xfailures xpasses", r"=++ (RERUNS|PASSES|XFAILURES|XPASSES) =++$")
def pytest_other_sections(lines: Lines, index: int, head: Head) -> Findings:
    """Their sections look like those of failed tests."""
    end = until(lines, index + 1, _BANNER, LONG_REACH)
    yield Finding(Kind.NOISE, index, end)
    for position in range(index + 1, end) if head[1] == "RERUNS" else ():
        if title := pytest_section.head.match(lines[position]):
            for attempt in pytest_section.read(lines, position, title):
                yield replace(attempt, end=min(attempt.end, end), passed_on_retry=True, tallied=False)


def _crashed_worker(lines: Lines, index: int, end: int, crash: Head) -> Finding:
    """The worker's last words stand above the notice that it is down, among the progress of the others."""
    found = Finding(Kind.TEST, index, end, "The worker crashed", crash[2], _short_name(crash[2]))
    down = last_before(lines, index, re.compile(rf".*\[{crash[1]}\] node down"), LONG_REACH)
    start = last_before(lines, down, python_crash.head, LONG_REACH // 5, _WORKER_DOWN)
    if start >= 0 and (last_words := python_crash.head.match(lines[start])):
        fault = next(python_crash.read(lines, start, last_words))
        found.message, found.focus, found.body = fault.message, fault.focus or start, fault.body
    return found


@parser("failed error", rf"\s*+(?:FAILED|ERROR) (?:\[[\d.]+s\] )?({_NODE_ID})(?: - (.*))?$")
def pytest_summary(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.TEST, index, index + 1, head[2] or "", head[1], _short_name(head[1]), Role.SUMMARY)


@parser(
    "failed error",
    rf"(?:\[gw\d+\] (?:\[ *\d+%\] )?(?:FAILED|ERROR) |FAILED CONSISTENTLY: )({_NODE_ID})"
    rf"|({_NODE_ID}) (?:<- \S+ )?(?:FAILED|ERROR)\b",
)
def pytest_progress(lines: Lines, index: int, head: Head) -> Findings:
    test = head[1] or head[2]
    yield Finding(Kind.TEST, index, index + 1, "", test, _short_name(test), Role.MENTION)


@parser("rerun", rf"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?RERUN ({_NODE_ID})(?: |$)|({_NODE_ID}) RERUN\b")
def pytest_rerun(lines: Lines, index: int, head: Head) -> Findings:
    """If the test is later reported as failed, that report takes this one's place."""
    test = head[1] or head[2]
    yield Finding(
        Kind.TEST, index, index + 1, "", test, _short_name(test), Role.MENTION, passed_on_retry=True, tallied=False
    )


@parser("succeeded", r"The following tests failed (?:and )?then succeeded.*?: \[(.*)\]")
def pytest_passed_in_new_process(lines: Lines, index: int, head: Head) -> Findings:
    for test in re.findall(r"'([^']+)'", head[1]):
        yield Finding(Kind.RECOVERED, index, index + 1, test=_short_name(test))


@parser("succeeded", r"Test succeeded in new process")
def pytest_passed_alone(lines: Lines, index: int, head: Head) -> Findings:
    if failed := before(lines, index, pytest_summary.head):
        yield Finding(Kind.RECOVERED, index, index + 1, test=_short_name(failed[1]))


def plugin_variables(out: Path) -> dict[str, str]:
    """They load the plug-in. As an entry point it is simply absent where a command sets its own PYTHONPATH."""
    (folder := out / "plugin" / "failsig-0.dist-info").mkdir(parents=True)
    (folder / "METADATA").write_text("Name: failsig\nVersion: run\n")
    (folder / "entry_points.txt").write_text(f"[pytest11]\n{_PLUGIN} = {_PLUGIN}\n")
    shutil.copy(HOOKS / "pytest_loader.py", folder.parent / f"{_PLUGIN}.py")
    shutil.copy(HOOKS / "pytest_plugin.py", folder.parent / f"{_PLUGIN}.source")
    variables = {"PYTHONPATH": os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(folder.parent))))}
    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        variables["PYTEST_PLUGINS"] = ",".join(filter(None, (os.environ.get("PYTEST_PLUGINS"), _PLUGIN)))
    return variables


class Pytest(Runner):
    program = r"py\.?test(?:-3)?"
    names = r"(?P<scope>(?:\.\./)*\w[^:]*?\.\w+)(?:::(?P<titles>.+))?"
    separator = r"::(?![^\[]*\]$)"
    sources = r"(?<!setup)(?<!noxfile)\.pyi?"
    definition = r"\s*(?:async )?def (test\w*)"
    repeats = True

    def only(self, tests: Sequence[TestName]) -> list[str]:
        # With all its parameters, since pytest runs nothing if it is given one that is gone.
        return list(dict.fromkeys(test.text.partition("[")[0] for test in tests))

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        """`--deselect` takes the start of a name, so a test whose name starts another's is skipped by keywords."""
        ambiguous = {test: words for test in tests if (words := _keywords(test))}
        exact = [f"--deselect={_from_rootdir(test)}" for test in tests if test not in ambiguous]
        return exact + (["-k", f"not ({' or '.join(ambiguous.values())})"] if ambiguous else [])

    def is_gone(self, test: TestName) -> bool:
        function = test.titles[-1].partition("[")[0]
        return not re.search(rf"\b{re.escape(function.rpartition('.')[2])}\b", text_of(Path(test.scope)))

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        own, paths = split_at(self.arguments, "--")
        words = [*self.launcher, *own, *self.skip(skipped), *(["--", *paths] if paths else [])]
        return Invocation(words, _request(out, [], 1))

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        # The plug-in picks the tests from their files. Where it cannot be loaded, the files run whole.
        arguments = without_paths(without(self.arguments, "--"), scopes(tests), _PATH_OPTIONS.fullmatch)
        variables = _request(out, [test.text for test in tests], times) | {"COVERAGE_FILE": str(out / "coverage")}
        return Invocation([*self.launcher, *arguments, "--", *scopes(tests)], variables)

    def results(self, out: Path, log: Path, folder: Path) -> Results | None:
        results = super().results(out, log, folder)
        return (
            replace(results, other_error="pytest ended early") if results and results.other_error is None else results
        )

    def variables_in(self, copy: Path, changed: Sequence[str]) -> dict[str, str]:
        """The copy's packages come before those that are installed. uv must not install the copy in their place."""
        packages = (_package_of(copy / file) for file in changed if file.endswith(".py"))
        folders = [str(own.parent) for own in packages if (own / "__init__.py").exists()]
        folders += [str(copy / "src")] * (copy / "src").is_dir()
        folders += [str(copy)] * any(file.endswith(".py") and "/" not in file for file in changed)
        return {"PYTHONPATH": os.pathsep.join(dict.fromkeys(folders)), "UV_NO_SYNC": "1"}

    def doubt(self, copy: Path, changed: Sequence[str], loaded: Sequence[str]) -> str:
        if not loaded:
            return "pytest did not load failsig's plug-in"
        inside = {_package_of(Path(file)) for file in loaded if Path(file).is_relative_to(copy)}
        outside = [Path(file) for file in loaded if not Path(file).is_relative_to(copy)]
        for file in (copy / name for name in changed if name.endswith(".py")):
            package = _package_of(file)
            module = file.relative_to(package.parent if (package / "__init__.py").exists() else package).parts
            # A lone module is not one of the same name in a package.
            namesakes = (own for own in outside if own.parts[-len(module) :] == module)
            if other := next(
                (own for own in namesakes if module[1:] or not own.with_name("__init__.py").exists()), None
            ):
                return f"it loaded {other}"
            if package not in inside and not re.search(r"(?:^|/)(?:tests?|docs?)/", file.relative_to(copy).as_posix()):
                return f"it loaded nothing of the package of {file.relative_to(copy)}"
        return ""


def _request(out: Path, only: Sequence[str], times: int) -> dict[str, str]:
    variables = plugin_variables(out)
    own = {name: os.environ.get(name) for name in variables if name != "PYTHONPATH"}
    (out / "request.json").write_text(json.dumps({"only": only, "times": times, "variables": own}))
    return variables | {"FAILSIG_PYTEST": str(out)}


def _package_of(file: Path) -> Path:
    """The outermost package that holds it, else its folder."""
    return [file.parent, *takewhile(lambda folder: (folder / "__init__.py").exists(), file.parents)][-1]


def _from_rootdir(test: TestName) -> str:
    """The console names a test from the working directory, but `--deselect` from the folder of the configuration."""
    file = Path(os.path.abspath(test.scope))  # noqa: PTH100
    for folder in (Path.cwd(), *Path.cwd().parents) if file.exists() else ():
        if any(
            re.search(section, text_of(folder / name)) and (folder / name).exists() for name, section in _CONFIGURATIONS
        ):
            return Path(os.path.relpath(file, folder)).as_posix() + test.text.removeprefix(test.scope)
    return test.text


def _keywords(test: TestName) -> str:
    """An expression for `-k` that fits this test alone. Empty if `--deselect` will do."""
    function, source = test.titles[-1], text_of(Path(test.scope))
    defined = set(re.findall(r"^\s*(?:async def|def|class) (\w+)", source, re.MULTILINE))
    if not any(name.startswith(function) and name != function for name in defined):
        return ""
    others = {name for name in defined if function.lower() in name.lower() or name.startswith("Test")}
    words = [*filter(str.isidentifier, Path(test.scope).parts[:-1]), Path(test.scope).name, *test.titles]
    return f"({' and '.join([*words, *(f'not {name}' for name in sorted(others - set(test.titles)))])})"
