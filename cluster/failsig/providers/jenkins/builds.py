"""Turns a Jenkins build into jobs, with what went wrong in them: itself, or its matrix runs and sub-builds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from failsig.inputs.formats.reports.junit import test_name
from failsig.inputs.formats.reports.report import FailedTest, Report
from failsig.inputs.merging import join_accounts, with_picked
from failsig.inputs.values import nested, objects_in
from failsig.logs import Picked, is_generic
from failsig.providers.jenkins.api import Jenkins, item_path
from failsig.providers.job_logs import with_failures, with_log, with_passing_log
from failsig.providers.transport import RemoteError, TransientError
from failsig.records import Account, Failure, Job

Build = Mapping[str, Any]

_BUILD_FIELDS = "number,url,result,building,timestamp,duration,builtOn"
BUILD_TREE = (
    f"{_BUILD_FIELDS},runs[{_BUILD_FIELDS}],subBuilds[buildNumber,url,result],"
    "actions[lastBuiltRevision[SHA1,branch[name]],revision[hash,pullHash,baseHash,origin[hash],target[hash]],"
    "parameters[name,value]],changeSet[items[affectedPaths]],changeSets[items[affectedPaths]]"
)
# Jenkins's "unstable" means that tests failed.
_CONCLUSIONS = {"SUCCESS": "success", "ABORTED": "cancelled", "NOT_BUILT": "skipped"}
_PR_PARAMETERS = ("CHANGE_ID", "PR_ID", "ghprbPullId", "gitlabMergeRequestIid")
_PR_BRANCH = re.compile(r"(?:PR|MR)-(\d{1,9})(?:-head|-merge)?")
_REMOTE_PREFIX = re.compile(r"^(?:refs/remotes/[^/]+/|refs/heads/|origin/)")
_NAME_IN_PATH = re.compile(r"(?:job/)?([^/]+)/")
_MAX_DEPTH = 5
_SUITES = "suites[name,cases[className,name,status,errorDetails,errorStackTrace]]"
_REPORT_TREE = f"{_SUITES},childReports[child[url],result[{_SUITES}]]"
# What the `timeout` step and the Build Timeout plugin print.
_TIME_LIMIT = re.compile(r"Cancelling nested steps due to timeout|Timeout has been exceeded|Build timed out \(after")
_LONGEST_MATCH = 50


@dataclass(frozen=True)
class Project:
    """What Jenkins calls a job."""

    path: str
    is_branch: bool = False

    @property
    def name(self) -> str:
        """The branches of a multibranch project share a name, so that a PR's job can be compared with trunk's."""
        return "/".join(self._names[:-1] if self.is_branch else self._names)

    @property
    def branch(self) -> str:
        # A slash in a branch is encoded once in the job's name, and again in its address.
        return unquote(self._names[-1]) if self.is_branch else ""

    @property
    def _names(self) -> list[str]:
        return [unquote(name) for name in _NAME_IN_PATH.findall(self.path)]


class BuildReader:
    def __init__(self, jenkins: Jenkins, repo: str) -> None:
        self._jenkins = jenkins
        self._repo = repo

    def read(self, project: Project, build: Build) -> tuple[list[Job], bool]:
        """The build's jobs, and whether pulling it again would add nothing."""
        path = f"{project.path}{build['number']}/"
        change = _with_change(Job("", "", repo=self._repo, workflow_id=str(self._jenkins.url(path))), project, build)
        jobs, settled = [], True
        for name, part_path, part in self._parts(project.name, path, build, 0):
            job = self._job(change, name, part_path, part)
            try:
                jobs.append(with_failures_of(self._jenkins, job, part["result"]))
            except RemoteError as error:
                self._jenkins.problems.note(f"{job.html_url} is kept without its log: {error}.")
                settled &= not isinstance(error, TransientError)
                jobs.append(job)
        return jobs, settled

    def _parts(self, name: str, path: str, build: Build, depth: int) -> Iterator[tuple[str, str, Build]]:
        """The builds that did the work. A parent counts only if it has no parts, or none of them explains its end."""
        parts: list[tuple[str, str, Build]] = []
        for run in objects_in(build.get("runs")):
            # A matrix build also lists the last run of each configuration that it did not build.
            if run.get("number") == build.get("number") and (run_path := item_path(str(run.get("url")))):
                parts.append((f"{name} / {unquote(run_path.split('/')[-3])}", run_path, run))
        for summary in objects_in(build.get("subBuilds")) if depth < _MAX_DEPTH else ():
            if sub_path := item_path(str(summary.get("url"))):
                sub_name = Project(sub_path.rsplit("/", 2)[0] + "/").name
                parts += self._parts(sub_name, sub_path, self._sub_build(sub_path, summary), depth + 1)
        parts = [part for part in parts if part[2].get("result")]
        yield from parts
        if _conclusion(build) not in {_conclusion(part) for _, _, part in parts}:
            yield name, path, build

    def _sub_build(self, path: str, summary: Build) -> Build:
        try:
            return self._jenkins.get(path, BUILD_TREE)
        except RemoteError as error:
            if error.status != 404:
                raise
            return summary

    def _job(self, change: Job, name: str, path: str, build: Build) -> Job:
        url = str(self._jenkins.url(path))
        start = started_at(build) or change.time
        return replace(
            change,
            id=url,
            name=name,
            conclusion=_conclusion(build),
            time=start,
            completed_at=start and start + timedelta(milliseconds=build.get("duration") or 0),
            runner_name=build.get("builtOn") or "",
            html_url=url,
        )


def started_at(build: Build) -> datetime | None:
    return datetime.fromtimestamp(build["timestamp"] / 1000, UTC) if build.get("timestamp") else None


def _conclusion(build: Build) -> str:
    return _CONCLUSIONS.get(str(build.get("result")), "failure")


def _with_change(job: Job, project: Project, build: Build) -> Job:
    """Adds the commit, branch and PR that the build tested."""
    actions = objects_in(build.get("actions"))
    checkouts = [
        (str(nested(action, "lastBuiltRevision", "SHA1") or ""), _REMOTE_PREFIX.sub("", str(branch.get("name") or "")))
        for action in actions
        if action.get("lastBuiltRevision")
        for branch in objects_in(nested(action, "lastBuiltRevision", "branch")) or [{}]
    ]
    # Shared libraries are checked out too, before the project is.
    sha, branch = max(reversed(checkouts), key=lambda checkout: checkout[1] == project.branch, default=("", ""))
    revision: Build = next((action["revision"] for action in actions if isinstance(action.get("revision"), dict)), {})
    numbers = [
        str(parameter.get("value"))
        for action in actions
        for parameter in objects_in(action.get("parameters"))
        if parameter.get("name") in _PR_PARAMETERS
    ]
    if in_branch := _PR_BRANCH.fullmatch(project.branch):
        numbers.insert(0, in_branch[1])
    return replace(
        job,
        time=started_at(build),
        head_sha=revision.get("pullHash") or nested(revision, "origin", "hash") or revision.get("hash") or sha,
        base_sha=nested(revision, "target", "hash") or revision.get("baseHash") or "",
        head_branch=project.branch or branch,
        changed_files=() if build.get("result") == "SUCCESS" else _changed_files(build),
        pr_number=next((int(number) for number in numbers if re.fullmatch("[1-9][0-9]{0,8}", number)), None),
    )


def _changed_files(build: Build) -> tuple[str, ...]:
    """Jenkins knows only what changed since the job's last build."""
    change_sets = objects_in([build.get("changeSet"), *objects_in(build.get("changeSets"))])
    commits = [commit for change_set in change_sets for commit in objects_in(change_set.get("items"))]
    return tuple(dict.fromkeys(path for commit in commits for path in commit.get("affectedPaths") or ()))


def with_failures_of(jenkins: Jenkins, job: Job, result: str) -> Job:
    """Failed tests first. An unstable build has no other cause; a failed one may, so its console is read too."""
    if job.cancelled:
        return _if_timed_out(jenkins, job)
    if not job.failed:
        return job
    report = _test_report(jenkins, job)
    if not (report and report.failed):
        return with_log(jenkins, job)
    tests = report.picked(jenkins.settings.patterns)
    if result == "UNSTABLE":
        return with_picked(job, tests)
    try:
        console = with_log(jenkins, job)
    except RemoteError as error:
        if error.status != 404:
            raise
        console = replace(job, account=Account(left_over=("its console could not be read",)))
    others = [failure for failure in console.failures if _adds_to(tests.failures, failure)]
    return _with_report(console, replace(tests, failures=(*tests.failures, *others)))


def with_passes_of(jenkins: Jenkins, job: Job) -> Job:
    """From the same two sources as a failed build's, so that their counts of tests can be compared."""
    console, report = with_passing_log(jenkins, job), _test_report(jenkins, job)
    return _with_report(console, report.picked(jenkins.settings.patterns)) if report and not report.failed else console


def _with_report(console: Job, tests: Picked) -> Job:
    """The report's count of passed tests comes before the console's."""
    return replace(with_picked(console, tests), account=join_accounts(tests.account, console.account))


def _if_timed_out(jenkins: Jenkins, job: Job) -> Job:
    """A time limit ends a build as ABORTED, as a person does. Only the console tells them apart."""

    def read(text: Iterator[str]) -> Job:
        timed_out = False

        def watched() -> Iterator[str]:
            nonlocal timed_out
            end = ""
            for chunk in text:
                timed_out = timed_out or bool(_TIME_LIMIT.search(end + chunk))
                end = (end + chunk)[-_LONGEST_MATCH:]
                yield chunk

        picked = with_failures(job, watched(), jenkins.settings.patterns, jenkins.routine(job))
        return replace(picked, conclusion="timed_out") if timed_out else job

    return jenkins.log(job, read)


def _test_report(jenkins: Jenkins, job: Job) -> Report | None:
    """From the job's own report, else from its part of the report of the build above it."""
    path, report = item_path(job.html_url), Report()
    for report_path in dict.fromkeys((path, item_path(str(job.workflow_id)))):
        try:
            answer = jenkins.get(f"{report_path}testReport/", _REPORT_TREE)
        except RemoteError as error:
            if error.status != 404:
                raise
            continue
        results = [answer] if report_path == path else []
        for child in objects_in(answer.get("childReports")):
            if report_path == path or item_path(str(nested(child, "child", "url"))) == path:
                results.append(child.get("result") or {})
        for suite in (suite for result in results for suite in objects_in(result.get("suites"))):
            for case in objects_in(suite.get("cases")):
                name, status = _test_name(case, suite), case.get("status")
                if status in ("FAILED", "REGRESSION"):
                    report.fail(FailedTest(name, case.get("errorDetails") or "", case.get("errorStackTrace") or ""))
                else:
                    (report.passes if status in ("PASSED", "FIXED") else report.skips).append(name)
        if not report.empty:
            return report
    return None


def _test_name(case: Mapping[str, Any], suite: Mapping[str, Any]) -> str:
    """The name that the test has when its XML report is scored inside a build."""
    element = Element("testcase", name=case.get("name") or "", classname=case.get("className") or "")
    return test_name(element, Element("testsuite", name=suite.get("name") or ""))


def _adds_to(tests: Sequence[Failure], line: Failure) -> bool:
    if is_generic(line.text):
        return False
    # A console and a report spell a test's path differently, but end it with the same name.
    if line.test:
        return not any(_last_name(line.test) == _last_name(test.test) for test in tests)
    return not any(test.message and test.message in line.text for test in tests)


def _last_name(test: str) -> str:
    return re.split(r"[.:#/ ]", re.split(r"[\[(]", test)[0].strip())[-1]
