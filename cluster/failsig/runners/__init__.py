"""One file for each test runner, with all that failsig knows of it."""

# The reader of logs and these files use each other's parts, and load in only this order.
import failsig.logs.parsers  # noqa: F401
