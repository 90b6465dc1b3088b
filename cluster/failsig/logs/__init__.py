"""Cleans logs, picks their failures and masks their secrets."""

from failsig.logs.cleaning import clean_line
from failsig.logs.details import details_of
from failsig.logs.failures import Picked, failure_from_line, failures_from_test, test_names, with_subject_and_place
from failsig.logs.findings import SCOPE_MARK, without_scope
from failsig.logs.generic import TIMED_OUT, is_generic
from failsig.logs.reading import (
    pick_from_text,
    read_log,
    read_log_file,
    read_log_text,
    read_passing_log,
)
from failsig.logs.redaction import redact, redact_all

__all__ = [
    "SCOPE_MARK",
    "TIMED_OUT",
    "Picked",
    "clean_line",
    "details_of",
    "failure_from_line",
    "failures_from_test",
    "is_generic",
    "pick_from_text",
    "read_log",
    "read_log_file",
    "read_log_text",
    "read_passing_log",
    "redact",
    "redact_all",
    "test_names",
    "with_subject_and_place",
    "without_scope",
]
