"""pytest's side of `failsig run`. It runs in the project's own Python, which may be old and need not have failsig."""

from __future__ import annotations

import dis
import inspect
import json
import os
import re
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

_LAST_HOOKS = ("pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")
_SEES_THE_END = re.compile("|".join([*_LAST_HOOKS, "pytest_runtestloop", "testsfailed", r"atexit\.register"]))
# pytest-rerunfailures reads the exit status only for `--fail-on-flaky`.
_KNOWN_PLUGINS = ("_pytest.", "pytest_rerunfailures", __name__)
_LONGEST_TRACE = 50_000

if "FAILSIG_INTERCEPTOR" in os.environ and re.search(r"py\.?test(?:-3|.__main__\.py)?$", sys.argv[0]):
    # A wrapper has started pytest. failsig takes the process over, and starts pytest again.
    _words = getattr(sys, "orig_argv", ["", "-m", "pytest", *sys.argv[1:]])[1:]
    os.execv(os.environ["FAILSIG_INTERCEPTOR"], ["failsig", sys.executable, *_words])


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    # The tests, and a pytest that they start, see the variables as the user set them.
    if (out := os.environ.pop("FAILSIG_PYTEST", "")) and hasattr(config, "rootpath"):
        request = json.loads(Path(out, "request.json").read_text())
        for name, value in request["variables"].items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        config.pluginmanager.register(_Recorder(config, Path(out), request))
        if request["only"]:
            vars(config.option).update(numprocesses=0, dist="no", tx=[], maxfail=0, reruns=0, stepwise=False)


class _Recorder:
    def __init__(self, config: Any, out: Path, request: dict[str, Any]) -> None:
        self._config, self._only, self._times = config, set(request["only"]), request["times"]
        self._events = (out / "events.jsonl").open("a", encoding="utf-8", buffering=1)
        self._reports: dict[str, list[Any]] = {}
        self._paths: dict[str, str] = {}
        self._marked: set[str] = set()
        self._finished = self._failed = 0
        self._unloaded, self._skipped_later, self._retried = "", False, False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, None, None]:
        """The choice is made here, so that no plugin for shards or filters can drop a test."""
        named = ((item, self._name(item.nodeid)) for item in items if self._only)
        wanted = [item for item, name in named if self._only & {name, name.partition("[")[0]}]
        yield
        if self._only:
            items[:] = wanted

    def pytest_collection_finish(self, session: Any) -> None:
        """Only a mark that is there before any test has failed shows that a skip has another cause."""
        for item in session.items:
            for mark in item.iter_markers():
                holds = not mark.args or any(own and not isinstance(own, str) for own in mark.args)
                if mark.name == "skip" or (
                    mark.name in ("skipif", "xfail") and holds and "condition" not in mark.kwargs
                ):
                    self._marked.add(item.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if not self._only:
            return None
        for _ in range(self._times):
            # With no next item, the session's fixtures are torn down, so each round sets them up anew.
            for item, following in zip(session.items, [*session.items[1:], None]):  # noqa: B905
                self._write(test=self._name(item.nodeid), status="started")
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
                if getattr(item, "cls", None) and vars(item).pop("_instance", None) is not None:
                    item._obj = None
                if failed_subtests := getattr(sys.modules.get("_pytest.subtests"), "failed_subtests_key", None):
                    self._config.stash.get(failed_subtests, {}).pop(item.nodeid, None)
        return True

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._unloaded = f"{report.nodeid} could not be loaded"

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.setdefault(report.nodeid, []).append(report)
        self._failed += report.failed
        self._retried |= report.outcome not in ("passed", "failed", "skipped")
        if report.skipped and self._failed and report.nodeid not in self._marked:
            self._skipped_later = True
        # xdist reports a test whose worker crashed in no phase.
        if report.when in ("teardown", "???") and report.outcome != "rerun":
            self._record(report.nodeid, self._reports.pop(report.nodeid))

    def _record(self, node: str, reports: list[Any]) -> None:
        # In a trial, an attempt that a plugin would retry is a failure too.
        failed = [own for own in reports if own.failed or (self._only and own.outcome == "rerun")]
        errors = [_error(own) for own in failed if not isinstance(own.longrepr, str) or own is failed[0]]
        passed = any(own.passed and own.when == "call" for own in reports)
        status = "failed" if failed else "passed" if passed else "skipped"
        self._finished += 1
        self._write(test=self._name(node), status=status, errors=errors)

    def pytest_sessionfinish(self, session: Any) -> None:
        self._session = session

    def pytest_unconfigure(self) -> None:
        if session := getattr(self, "_session", None):
            other = self._unloaded or "pytest ended early" * (
                session.exitstatus not in (0, 1, 5) and not session.shouldstop
            )
            # pytest-cov adds one to `testsfailed` for a threshold that was missed.
            whole = self._finished == session.testscollected and self._failed == session.testsfailed > 0
            files = (vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys))
            loaded = [file for file in files if isinstance(file, str)]
            self._write(
                other_error=other,
                hides_nothing=whole and not self._skipped_later and not self._checks_at_the_end(loaded),
                loaded=loaded,
                retried=self._retried,
            )
        self._events.close()

    def _checks_at_the_end(self, loaded: list[str]) -> bool:
        """Whether any code may look at the session's outcome, and so check more when all tests have passed."""
        if any(getattr(self._config.option, name, False) for name in ("no_cov_on_fail", "fail_on_flaky")):
            return True
        for hook in (own for name in _LAST_HOOKS for own in getattr(self._config.hook, name).get_hookimpls()):
            if not hook.function.__module__.startswith(_KNOWN_PLUGINS) and _reads_the_status(hook.function):
                return True
        plugins = [getattr(plugin, "__file__", "") for plugin in self._config.pluginmanager.get_plugins()]
        own = [*plugins, *(file for file in loaded if file.startswith(str(self._config.rootpath)))]
        files = {Path(file) for file in own if file and "-packages" not in file}
        # Under xdist, only the workers load the tests.
        tests = {Path(self._config.rootpath, file) for file in self._paths}
        files |= tests | {folder / "conftest.py" for file in tests for folder in file.parents}
        return any(_SEES_THE_END.search(file.read_text(errors="replace")) for file in files if file.is_file())

    def _name(self, node: str) -> str:
        """As the console gives it, from the working directory."""
        file, mark, rest = node.partition("::")
        if file not in self._paths:
            path = os.path.relpath(self._config.rootpath / file, self._config.invocation_params.dir)
            self._paths[file] = path.replace(os.sep, "/")
        return f"{self._paths[file]}{mark}{rest}"

    def _write(self, **event: object) -> None:
        self._events.write(json.dumps(event) + "\n")


def _reads_the_status(hook: Any) -> bool:
    """Many plugins take it as an argument, and never look at it."""
    code = getattr(inspect.unwrap(hook), "__code__", None)
    return not code or any("exitstatus" in str(step.argval) for step in dis.get_instructions(code))


def _error(report: Any) -> tuple[str, str]:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(getattr(crash, "message", ""))[:_LONGEST_TRACE], report.longreprtext[-_LONGEST_TRACE:]
