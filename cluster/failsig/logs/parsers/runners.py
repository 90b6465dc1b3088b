"""The CI service's own reasons for ending a job."""

from failsig.logs.findings import Finding, Kind
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare
from failsig.logs.parsers.base import Findings, Head, Lines, parser


@parser(
    "runner timed exceeded received job offline agent",
    r"(?:The (?:self-hosted |hosted )?runner.{0,200}(?:received a shutdown signal|lost communication)"
    r"|The action .{0,200}has timed out"
    r"|The job .{0,200}exceeded the maximum"
    r"|No output has been received in the last"
    r"|Too long with no output"
    r"|ERROR: Job failed(?: \(system failure\))?: "
    r"|Build timed out"
    r"|Timeout has been exceeded"
    r"|Timeout waiting for agent to come back"
    r"|\S+ has been removed or offline for)",
)
def runner_fault(lines: Lines, index: int, head: Head) -> Findings:
    if not is_wrapper(lines[index]):
        yield Finding(Kind.RUNNER, index, index + 1, bare(lines[index]), stops="the CI service ended the job")
