"""Where `test_name` was."""

from failsig.readers.formats.reports.junit_cases import test_name

__all__ = ["test_name"]
