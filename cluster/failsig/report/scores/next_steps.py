"""What the reader of a verdict should do about it, and how to dispute it."""

import re
from datetime import timedelta

from failsig.records import Verdict
from failsig.report.scores.escaping import markdown_text
from failsig.report.scores.groups import Group

# An excuse that is given in haste should lapse by itself.
_EXCUSE_LASTS = timedelta(days=30)
_LONGEST_ID = 64
_IF_IT_BLOCKS = {
    Verdict.REAL: "Fix it in this change. A rerun is unlikely to help.",
    Verdict.UNSURE: "Rerun the job. If it fails in the same way again, take the failure as this change's.",
    Verdict.FLAKY: "Rerun the job. It blocks until it passes.",
    Verdict.BROKEN_TRUNK: "Rebase once trunk is fixed. It blocks until it passes.",
    Verdict.UNSTABLE: "Rerun the job. It blocks until it passes.",
}
_IF_EXCUSED = {
    Verdict.FLAKY: "Nothing. Rerun the job if you want to see it pass.",
    Verdict.BROKEN_TRUNK: "Nothing. It goes away when you rebase on a trunk that is fixed.",
    Verdict.UNSTABLE: "Nothing, unless this change is meant to fix this job.",
}


def next_step(group: Group) -> str:
    if group.verdict == Verdict.UNSURE and all((scored.job.run_attempt or 1) > 1 for scored in group.jobs):
        return "It has been rerun already. Read its log, and take the failure as this change's until you know better."
    return _IF_IT_BLOCKS[group.verdict] if group.blocking else _IF_EXCUSED.get(group.verdict, "Nothing.")


def dispute(group: Group, how_to_correct: str) -> str:
    """As Markdown. `how_to_correct` is trusted, and has `{}` where a correction goes."""
    failure = group.failure
    names_no_cause = failure is None or failure.generic
    if not group.blocking and (names_no_cause or group.verdict == Verdict.UNSTABLE):
        return "If it should block, add the job to `never_excuse` in `failsig.toml`."
    if failure is None or failure.generic:
        return "If its log does name the cause, add a pattern for that line to `patterns.pick` in `failsig.toml`."
    excusing = group.blocking and not failure.verdict.excused
    doubt, verdict = ("If it is a flake", Verdict.FLAKY) if excusing else ("If it is a real fault", Verdict.REAL)
    named = re.sub("[^0-9A-Za-z]", "", failure.signature or failure.fingerprint)[:_LONGEST_ID]
    if not (how_to_correct or failure.signature):
        return f"{doubt}, give {markdown_text(named)} the verdict {verdict} in `failsig-overrides.toml`."
    correction = f"label {named} {verdict}"
    if excusing and (ran := group.jobs[0].job.time):
        correction += f" --expires {(ran + _EXCUSE_LASTS).date()}"
    return f"{doubt}, {(how_to_correct or 'run `failsig {}`').format(correction)}."
