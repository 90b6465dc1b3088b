"""A failure's text without its volatile parts, and what tells one cause from another."""

from failsig.fingerprints.fingerprint import VERSION, Fingerprint, digest, fingerprint_of
from failsig.fingerprints.masks import SEVERAL_PARAMETERS, tail_summary
from failsig.fingerprints.outside import lies_outside, lies_outside_test
from failsig.logs import TIMED_OUT

__all__ = [
    "SEVERAL_PARAMETERS",
    "TIMED_OUT",
    "VERSION",
    "Fingerprint",
    "digest",
    "fingerprint_of",
    "lies_outside",
    "lies_outside_test",
    "tail_summary",
]
