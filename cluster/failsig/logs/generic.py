"""The lines that report a failure and name no cause."""

from functools import lru_cache

from failsig.logs.cleaning import abridge
from failsig.support.lazy_patterns import regex

_CODE = r"(?:exit |error |return |status )?(?:code|status|value)?:? ?[('\"]?-?\d+[)'\"]?"
_LEAD = (
    r"(?:(?:##\[error\]|\[(?:error|fatal|info)\]|🚨|npm err(?:!|or)|fatal:|error:?|[\w.]*(?:error|exception):) *){0,3}"
)

# A line of these words alone says that something failed, and how often.
_FAILING = (
    "fail fails failed failing failure failures error errors err errno fatal exit exited stopped aborted aborting"
    " cancelled canceled unstable problem problems vulnerability vulnerabilities unsuccessful"
)
_EMPTY = (
    "a an the your this some one or more and of out in with due to for has have is are was were there been during"
    " while it previous earlier above see details unknown occurred found generated done finished completed returned"
    " terminated got ran run runs running executed execute execution result results status code non zero return value"
    " total user runtime process command script job step task build compilation compile operation check checks lint"
    " container target targets test tests suite suites file files spec specs example examples assertions scenario"
    " scenarios steps critical pass passed passing skipped pending ignored measured filtered deselected xfailed rerun"
    " warning warnings checked source s ms sec seconds m h time elapsed duration npm info"
)
_FAILING_WORDS = frozenset(_FAILING.split())
_EMPTY_WORDS = _FAILING_WORDS.union(_EMPTY.split())
_WORD = regex(r"[^\W\d]+|\d ?[!=]=")
# Each must match a whole message, without regard to case or to closing punctuation.
GENERIC_LINES = (
    # Exit codes, as CI services, shells and wrapper scripts report them
    rf"(?:the )?(?:process|command|script|job|step|task|build|container|subprocess|child process|execution of)\b"
    rf".{{0,400}}?(?:completed|failed|exited|finished|ended|terminated|returned)(?: with)?(?: an?)?(?: non-zero)? "
    rf"{_CODE}(?: during \w+)?",
    rf"(?:\S+ ){{0,3}}(?:exited|failed)(?: with)? {_CODE}",
    r"(?:(?:\++ )?exit(?:ed)?(?: with)?(?: code| status)?|code|errno):? \d+",
    r'[^"]*" (?:failed and )?exited with \d+',
    r"the command .{0,400} failed(?:\. retrying, \d of \d| \d+ times)",
    r"build step '.{0,200}' (?:marked build as failure|changed build result to \w+)",
    r"stage .{0,200} skipped due to earlier failure\(s\)",
    r"failed in branch .{0,200}",
    r"the (?:job|strategy configuration) was cancell?ed because .{0,200} failed",
    r"\S+ \d+/\d+ failed",
    r"command .{0,400} (?:returned (?:non-zero exit )?(?:status|code)(?: code)? \d+|failed)",
    r"command failed(?: with exit code \d+)?(?:: .{0,300})?",
    r"process didn't exit successfully: .{0,400} \(exit (?:status|code): \d+\)",
    r".{0,400}(?:did not complete successfully|waiting for process to exit): exit (?:code|status):? \d+",
    r"(?:\S+ > )?(?:session|target|recipe|hook) \S+ failed",
    r"(?:\[\w+\] )?step cancell?ed by .*",
    r"=* ?(?:if|please|see|check) .{0,80}\b(?:logs?|output|errors?) above\b.*",
    # Stores of format 1 hold these two.
    r"more failures than are listed|another step failed",
    r"cleaning up (?:project directory and )?file based variables",
    r"executing the custom container implementation failed.*",
    r"failed to run (?:script )?step: .{0,200}exit code.*",
    # Build tools, after the step that really failed
    r"(?:g|mingw32-)?make(?:\.exe)?(?:\[\d+\])?: \*\*\* (?:\[.{0,400}\] )?(?:error \d+|waiting for unfinished jobs)",
    r"\S+: recipe for target .{0,400} failed",
    r"ninja: build stopped: (?:subcommand failed|cannot make progress due to previous errors)",
    r"failure: build (?:failed with an exception|completed with \d+ failures?)",
    r"failed: build did not complete successfully(?: \(.*\))?",
    r"could not compile [`']\S+(?: \(.{0,80}\))?(?: due to .{0,80})?",
    r"aborting due to .{0,80}",
    r"compilation (?:terminated|error|failure(?:: compilation failure)?|failed; see the compiler .*)",
    r"there were test failures: \d.*",
    r"(?:\[\w+\] )?step script exited with code \d+\. this is a script.*",
    r"(?:> )?(?:task \S+ failed|process 'command .{0,300}' finished with non-zero exit value \d+)",
    r"some enforcer rules have failed.*",
    r"collect2(?:\.exe)?: error: ld returned \d+ exit status",
    r"(?:\S+: error: )?linker command failed with exit code \d+.*",
    r"(?:doc)?test failed(?:\. +see above for more details|[,;] to rerun.*)",
    r"(?:code )?elifecycle(?: +(?:command|test) failed.*)?",
    r"failed at the \S+ .{0,80}script.*",
    r"\S+@\S+ \S+: `.{0,300}`",
    r"test suite \S+: fail",
    r"\S{0,40} ?error executing child process: .{0,40}exited with code \d+",
    r"rake aborted",
    r"\S+: exit \d+ \([\d.]+ seconds\) .*|nox > command .* failed with exit code \d+",
    r"[*=#!-]{2,} (?:\w+ ){0,3}(?:failed|failure|error)!* [*=#!-]{2,}",
    r"a complete log of this run can be found in.*|lifecycle script `[^`]+` failed.*",
    r" *\S+: commands failed|invocationerror[ :].*|evaluation failed :\(.*|\S+: fail code \d+.*",
    r".{0,300}error msb3073: the command .* exited with code \d+.*",
    r"-> \[help \d\]",
    # Counts of failed tests
    r"(?:failed to execute goal .{0,300}: )?there (?:are|were) (?:test failures|failing tests)"
    r"(?:\. (?:see|please) .*| -> \[help \d\])?",
    r"tests run: \d+, failures: \d+, errors: \d+.*",
    r"fail\s+\S+\s+(?:[\d.]+s|\[(?:build|setup) failed\])",
    r"fail! .*-- \d+ passed \|.*|failed! +- failed: .*|test run aborted",
    r"executed \d+ (?:out of \d+ tests?: |tests?, with ).*",
    r"[#ℹ] fail +\d+|# looks like you failed .*|\d\d?% tests passed.*",
    r"(?:\S+ ){0,2}(?:tests?|suites?|execution|run|build|job|script|step)\b[^:]{0,200} (?:has|have|is) failed",
    r"\S+ encountered (?:an|'?\d+'?) error(?:s|\(s\))? (?:during|performing) [^:]*",
    r"failure running container \w+|errors while running ctest|err_pnpm_recursive_\w+ .*",
)
_GENERIC = regex(rf"{_LEAD}(?:{'|'.join(GENERIC_LINES)})[ .!:]*")
_NAMES_A_CAUSE = regex(
    r"\bsig(?:segv|kill|abrt|iot|bus|term|ill|fpe)\b|\bsignal:? \d|timed out|system failure|out of memory|no space left"
    r"|(?:status(?: code)?|^error):? [45]\d\d\b"
)
_MATCHED_CHARS = 400
TIMED_OUT = "The job timed out."
_BARE_ERROR = regex(
    r"(?:Caused by: |Exception in thread [\"'][^\"']*. |Uncaught |Unhandled exception[.:] )*"
    rf"(?:[a-z.]+\.)?(?:Assertion(?:Failed)?|Runtime)?(?:Error|Exception):?|{TIMED_OUT}|"
)


def is_generic(message: str) -> bool:
    """Whether `message` only says that something failed. Without a test, it is no evidence for excusing a job."""
    return is_wrapper(message) or _BARE_ERROR.fullmatch(message.strip()) is not None


@lru_cache(maxsize=8192)
def is_wrapper(message: str) -> bool:
    """Whether `message` passes on the failure of something else, whose own words are elsewhere in the log."""
    lowered = message.strip().lower()
    is_empty = _only_fails(lowered[:_MATCHED_CHARS])
    return bool(is_empty or _GENERIC.fullmatch(abridge(lowered, _MATCHED_CHARS))) and not _NAMES_A_CAUSE.search(lowered)


def _only_fails(text: str) -> bool:
    says_nothing = all(word[0] in _EMPTY_WORDS for word in _WORD.finditer(text))
    return says_nothing and not _FAILING_WORDS.isdisjoint(_WORD.findall(text))


_CONSEQUENCE = regex(
    r"step .{0,100} (?:failed|aborted)\b|no (?:test report )?files (?:were found|to upload)|no artifacts found"
    r"|no test reports? (?:files )?(?:were )?found"
    r"|(?:fail\w*|unable|error) (?:to |while )?(?:\w+ and )?(?:publish|upload|archiv|collect)\w* "
    r"(?:\w+ ){0,2}(?:reports?|results|artifacts?|coverage|logs?|metrics?)|no matching files"
    r"|failed tests? (?:was|were) found|test failures? (?:detected|(?:was|were) found)"
    r"|^(?:cp|mv|tar): .*(?:result|report|coverage|log)s?\b.*no such file"
)


@lru_cache(maxsize=8192)
def is_consequence(message: str) -> bool:
    """Whether `message` is from a step that collects results, which fails whenever an earlier one left none."""
    return _CONSEQUENCE.search(message[:300].lower()) is not None
