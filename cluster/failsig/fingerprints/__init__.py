"""A failure's text without its volatile parts, and what tells one cause from another."""

from failsig.fingerprints.fingerprint import VERSION, Fingerprint, Sighted, digest, fingerprint_of, topic_of
from failsig.fingerprints.masks import SEVERAL_PARAMETERS
from failsig.fingerprints.outside import lies_outside, lies_outside_test
from failsig.fingerprints.tails import tail_summary
from failsig.logs import TIMED_OUT

__all__ = [
    "SEVERAL_PARAMETERS",
    "TIMED_OUT",
    "VERSION",
    "Fingerprint",
    "Sighted",
    "digest",
    "fingerprint_of",
    "lies_outside",
    "lies_outside_test",
    "tail_summary",
    "topic_of",
]
