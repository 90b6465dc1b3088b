"""Makes a job of each leaf stage of a Jenkins pipeline's check."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath

from failsig.errors import InputError
from failsig.inputs.formats.jenkins_text import Check, PipelineStep, parse_check
from failsig.inputs.formats.reports.files import report_or_loss
from failsig.inputs.merging import with_picked
from failsig.inputs.outcomes import digest_of, job_with_outcome
from failsig.inputs.reading import NoJobs, Reading, in_given_build
from failsig.inputs.sources import Source, open_source, printable
from failsig.inputs.values import as_time, start_of_jenkins_step
from failsig.logs import Picked, failure_from_line, is_generic, read_log_text
from failsig.logs.generic import is_consequence
from failsig.records import Account, Failure, Job
from failsig.support.lazy_patterns import regex
from failsig.support.opening import at_most, decoded

MAX_CHECK_MEGABYTES = 5

_PR_IN_TITLE = regex(r"#(\d{1,9})(?:$|\D.* wants to merge )", re.MULTILINE)
_PR_IN_PATH = regex(r"[/_]PR-(\d{1,9})\b")
_DATE = regex(r"^([A-Z][a-z]{2} \d\d?, \d{4}) in \d", re.MULTILINE)
_REPORT = regex(r"(?<![\w./\\-])[\w./\\-]{1,400}\.xml\b")
_TEST_COUNT = regex(r"(?:\d+|some) tests? (?:are |have )?failed.{0,20}", re.IGNORECASE)
_PUBLISHING_STEPS = ("junit", "zip", "archiveArtifacts", "publishHTML", "stash", "cleanWs", "deleteDir")

StagePath = tuple[str, ...]


def read_check(source: Source, reading: Reading) -> list[Job]:
    text = "".join(decoded(at_most(MAX_CHECK_MEGABYTES, source.chunks, "a Jenkins check")))
    return jobs_in_check(text, source.name, source.folder, reading, Job("", ""))


def jobs_in_check(text: str, name: str, folder: Path, reading: Reading, whole: Job) -> list[Job]:
    """`whole` is what else is known of the build. Reports that the check names are looked for in `folder`."""
    check = parse_check(text)
    if not check.steps and not check.stages:
        raise NoJobs("not a Jenkins check: it has neither failed steps nor a list of stages")
    if check.stages_truncated or (check.steps_truncated and not check.stages):
        reading.lost(f"{name}: Jenkins truncated the check, so failed stages may be missing")
    elif check.steps_truncated:
        reading.problems.note(f"{name}: Jenkins truncated the check; later stages have their messages but no logs")
    reading.well_formed = True
    failed = _failed_stages(check)
    stages: dict[StagePath, list[PipelineStep]] = failed | {path: [] for path in _passed_stages(check, failed)}
    digest = digest_of(whole.id, check.steps, check.stages)
    pr = _PR_IN_TITLE.search(check.preamble) or _PR_IN_PATH.search(text)
    build = replace(whole, id="", conclusion="", workflow_id=digest[:16], time=whole.time or _time(check))
    build = in_given_build(replace(build, pr_number=whole.pr_number or (int(pr[1]) if pr else None)), reading.defaults)
    leaves = Counter(path[-1:] for path in stages)
    urls = {stage.path: stage.url for stage in check.stages}
    jobs = []
    for path, steps in stages.items():
        # The stage's own name is all that every form of the check has, whether the stage passed or failed.
        title = " / ".join(path if leaves[path[-1:]] > 1 else path[-1:]) or "Pipeline"
        job = replace(build, name=title, job_name=title, html_url=urls.get(path) or build.html_url)
        outcome = Job(digest, title, conclusion="failure" if steps else "success")
        jobs.append(
            job_with_outcome(job, with_picked(outcome, _failures(steps, folder, reading)) if steps else outcome)
        )
    return jobs


def _failed_stages(check: Check) -> dict[StagePath, list[PipelineStep]]:
    failed: dict[StagePath, list[PipelineStep]] = {}
    for step in check.steps:
        failed.setdefault(step.stage, []).append(step)
    by_ending: dict[StagePath, list[StagePath]] = {}
    for path in failed:
        for start in range(len(path)):
            by_ending.setdefault(path[start:], []).append(path)
    # The tree has the messages of the steps that a truncated summary lacks.
    for stage in check.stages:
        paths = by_ending.get(stage.path, [stage.path])
        said = {_first_line(step.message) for path in paths for step in failed.get(path, [])}
        for error in stage.errors:
            if _first_line(error) not in said and (check.steps_truncated or stage.path not in by_ending):
                failed.setdefault(paths[0] if len(paths) == 1 else stage.path, []).append(
                    PipelineStep(stage.path, "", error)
                )
    return failed


def _passed_stages(check: Check, failed: dict[StagePath, list[PipelineStep]]) -> list[StagePath]:
    parents = {stage.path[:end] for stage in check.stages for end in range(len(stage.path))}
    running = {stage.path for stage in check.stages if stage.duration == "running"}
    around_failures = {path[start:end] for path in failed for end in range(len(path) + 1) for start in range(end)}
    not_passed = parents | running | around_failures
    return [stage.path for stage in check.stages if stage.path not in not_passed]


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _time(check: Check) -> datetime | None:
    logged = [time for step in check.steps if (time := start_of_jenkins_step(step.log))]
    date = _DATE.search(check.preamble)
    try:
        return min(logged) if logged else as_time(date[1]) if date else None
    except ValueError:
        return None


def _failures(steps: Sequence[PipelineStep], folder: Path, reading: Reading) -> Picked:
    found: dict[str, Failure] = {}
    sources: list[Picked] = []
    tests_are_listed = False
    for step in steps:
        if found and _is_consequence(step, tests_are_listed):
            continue
        names_reports = _names_reports(step)
        for source in _from_reports(step, folder, reading) if names_reports else [_from_step(step, reading)]:
            tests_are_listed |= names_reports or any(failure.test for failure in source.failures)
            for failure in source.failures:
                found.setdefault(failure.text, failure)
            sources.append(source)
    passed = tuple(name for source in sources for name in source.passed)
    skipped = tuple(name for source in sources for name in source.skipped)
    return Picked(tuple(found.values()), _added_up([source.account for source in sources]), passed, skipped)


def _added_up(accounts: Sequence[Account]) -> Account:
    """Each step and report is about tests of its own."""
    tallied = [account for account in accounts if account.failed_tests is not None]
    return Account(
        failed_tests=sum(max(a.failed_tests or 0, a.picked_tests) for a in tallied) if tallied else None,
        picked_tests=sum(account.picked_tests for account in tallied),
        unfinished=next((account.unfinished for account in accounts if account.unfinished), ""),
        tests_ran=any(account.tests_ran for account in accounts),
        left_over=tuple(clause for account in accounts for clause in account.left_over),
    )


def _is_consequence(step: PipelineStep, tests_are_listed: bool) -> bool:
    """Whether a step failed only because an earlier one did. Tests that nothing lists are a failure of their own."""
    message = _first_line(step.message)
    if _TEST_COUNT.fullmatch(message):
        return tests_are_listed
    if step.function in _PUBLISHING_STEPS or is_consequence(message):
        return True
    subject = message.lower().removesuffix(".").removesuffix(" failed")
    repeats_the_stage = subject != message.lower() and subject in " / ".join(step.stage).lower()
    return repeats_the_stage or (step.function == "error" and is_generic(message))


def _from_step(step: PipelineStep, reading: Reading) -> Picked:
    message = _first_line(step.message)
    own = failure_from_line(message, reading.patterns) if message else None
    log = read_log_text(step.log, reading.patterns)
    # A line number in a step's excerpt leads nowhere.
    picked = [replace(found, line_number=None) for found in log.failures]
    if own and not is_generic(message):
        return replace(log, failures=(own, *(failure for failure in picked if failure.test)))
    causes = tuple(failure for failure in picked if not is_generic(failure.message or failure.text))
    return replace(log, failures=causes or ((own,) if own else ()))


def _names_reports(step: PipelineStep) -> bool:
    lines = step.message.splitlines()
    return (
        step.function in ("error", "unstable", "")
        and bool(lines)
        and all(_REPORT.search(line) and re.search(r"\b\d+ (?:test )?(?:fail|error)", line) for line in lines)
    )


def _from_reports(step: PipelineStep, folder: Path, reading: Reading) -> Iterator[Picked]:
    for line in step.message.splitlines():
        named = _REPORT.findall(line)[0]
        report = _find_report(named, folder, reading)
        if report is None:
            reading.problems.note(
                f"The Jenkins check counts failures in {printable(named)} but does not list them; "
                "pass that file beside the check."
            )
        picked = (report and _failures_in(report, reading)) or Picked((), Account())
        failures = picked.failures
        if all(failure.passed_on_retry for failure in failures) and (own := failure_from_line(line, reading.patterns)):
            # A report's name is no cause: the next failure in it may be any other test.
            failures = (*failures, replace(own, message="Tests failed"))
        yield replace(picked, failures=failures)


def _find_report(named: str, folder: Path, reading: Reading) -> Path | None:
    """The path as named, or any ending of it, under the check's folder; else the one input of that name."""
    parts = PurePosixPath(named.replace("\\", "/").lstrip("/")).parts
    beside = (folder.joinpath(*parts[start:]) for start in range(len(parts)) if ".." not in parts[start:])
    among_inputs = [file for file in reading.files if file.name.removesuffix(".gz") == parts[-1]]
    try:
        return next((path for path in beside if path.is_file()), among_inputs[0] if len(among_inputs) == 1 else None)
    except OSError:
        return None


def _failures_in(file: Path, reading: Reading) -> Picked | None:
    reading.used.add(file.resolve())
    try:
        return report_or_loss(open_source(file, reading.lost), reading).picked(reading.patterns)
    except InputError as error:
        reading.lost(f"{printable(file)}: {error}")
        return None
