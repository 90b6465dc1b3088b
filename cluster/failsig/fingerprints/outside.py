"""Recognises a cause that lies outside the code under test: the network, a service, the disk, the machine."""

import re
from functools import lru_cache

from failsig.support.lazy_patterns import regex

_KINDS = {
    "network": (
        r"connection ?(?:was )?(?:reset|refused|aborted|timed out|closed|broken|failed)|connect(?:ion)? ?timed? ?out",
        r"could(?: not|n't) (?:resolve (?:host|proxy)|connect)|(?:failed|unable) to (?:connect|resolve host)",
        r"name or service not known|failure (?:in name resolution|resolving)|no such host|unknownhost|dns error",
        r"nodename nor servname|no route to host|host is (?:down|unreachable)|i/o timeout|read timed? ?out",
        r"network (?:is unreachable|error|timeout|failure)|timeout was reached|operation timed out|client\.timeout",
        r"\be(?:conn(?:reset|refused|aborted)|(?:socket)?timedout|ai_again|notfound|netunreach|hostunreach)\b",
        r"(?:tls|ssl) handshake|handshake (?:timeout|timed out|failed)|gnutls|ssl_(?:read|connect|error_syscall)",
        r"unexpected.eof.while.reading|socket hang up|remote end (?:hung up|closed)|early eof|error: rpc failed",
        r"remotedisconnected|incompleteread|max retries exceeded|empty reply from server|transfer closed",
        r"unexpected disconnect|forcibly closed|hash sum mismatch",
        # How git and Go's HTTP client report a request that got no answer, whatever the reason.
        r"unable to access '<url>|\b(?:get|head|post|put|patch) '<url>\S*': ",
    ),
    "service": (
        r"service (?:temporarily )?unavailable|bad gateway|gateway time-?out|too ?many ?requests|rate limit",
        r"(?:http|status|error|response|code|returned|responded)\D{0,20}\b(?:429|50[234])\b|rate exceeded",
        r"temporarily unavailable|throttling|(?:failed|unable) to (?:download|pull|upload)|failed to fetch <url>",
        r"could not transfer|error (?:pulling|pushing) image|imagepullbackoff",
    ),
    "disk": (
        r"no space left|enospc|disk (?:is )?full|disk quota|(?:not enough|insufficient|out of) (?:disk )?space",
        r"free space left|input/output error|stale (?:nfs )?file handle|used by another process|resource busy",
        r"text file busy|could not get lock",
    ),
    "machine": (
        r"\b(?:runner|agent|pod|emulator|simulator|(?<!forked )(?<!java )vm)\b.{0,80}"
        r"(?:shut ?down|lost|offline|disconnect|evict|preempt|terminated|come back|to (?:start|boot))",
        r"lost (?:communication|contact)|removed or offline|system.failure|channelclosed|agentoffline",
        r"spot (?:instance|interruption)|docker daemon|address already in use|eaddrinuse|port is already allocated",
        # A shell's notice that the kernel killed a command, which it does when the machine runs out of memory.
        r"line <n>: <n> killed ",
    ),
    "device": (
        r"ecc error|/dev/(?:kfd|nvidia|dri|kvm)|fallen off the bus|failed to initialize nvml|nvidia-smi has failed",
        r"no (?:cuda.capable |hip |cuda )?(?:gpus?|devices?) (?:is|are) (?:detected|available)|gpu (?:hang|is lost)",
    ),
}
_PATTERNS = {kind: regex("|".join(patterns)) for kind, patterns in _KINDS.items()}
# Code that talks about the network is not the network, and asking for what is not there fails every time.
_IN_THE_CHANGE = regex(
    r"\bshould (?:be|have|contain|equal)\b|, want\b|\bundefined: |\bun(?:known|recognized) (?:option|argument|flag)"
    r"|assert|\bexpect(?:ed|ing)?\b|comparisonfailure|did not raise|error(?:\[e\d+\]| (?:ts|cs?)\d+)"
    r"|\.\w{1,4}:<n>:? (?:- )?(?:fatal )?(?:error|warning|[a-z]\d+)"
    r"|^(?:name|type|value|attribute|syntax|key|import|reference|modulenotfound)error"
    r"|\b40[014]\b|returned error: 403|manifest unknown|manifest for .{0,200} not found|unauthorized|access denied"
)
# In a test, these mostly mean that the code under test did not start or stop its own server.
_OWN_SERVER = regex(r"refused|already in use|eaddrinuse|failed to connect|<localhost>", re.IGNORECASE)


@lru_cache(maxsize=100_000)
def lies_outside_test(masked_message: str) -> str:
    return "" if _OWN_SERVER.search(masked_message) else lies_outside(masked_message)


@lru_cache(maxsize=100_000)
def lies_outside(masked_message: str) -> str:
    """The kind of outside cause that the message names, or an empty string."""
    lowered = masked_message.lower()
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.search(lowered)), "")
    # A compiler that cannot write its output reports that as an error in the source.
    return "" if kind and _IN_THE_CHANGE.search(lowered) and "no space left on device" not in lowered else kind
