"""Fuzzes the scanners that read untrusted text. It needs atheris, and is not part of CI.

python training/fuzz_scanners.py {json,report,log,masks} SEEDS -max_total_time=60 -timeout=5

SEEDS is a folder of small inputs, to which atheris adds. A fault is any error but InputError, or a slow input.
"""

import sys
from contextlib import suppress

import atheris  # type: ignore[import-untyped,import-not-found,unused-ignore]

with atheris.instrument_imports(include=["failsig"]):
    from failsig.errors import InputError
    from failsig.inputs.formats.json_scanner import Scanner
    from failsig.inputs.formats.reports.files import report_in
    from failsig.inputs.sources import source_of
    from failsig.logs import read_log_text, redact
    from failsig.settings import Patterns


def scan_json(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    list(Scanner(text[start : start + 50] for start in range(0, len(text), 50)))


def read_report(data: bytes) -> None:
    report_in(source_of("report", [data]), Patterns())


def read_log(data: bytes) -> None:
    """This covers the prefixes, the tallies, the results and the parsers."""
    text = data.decode(errors="replace")
    assert all(1 <= (failure.line_number or 0) <= len(text) + 1 for failure in read_log_text(text).failures)


def mask(data: bytes) -> None:
    token = "ghp_" + "fake0" * 8
    assert token not in redact(f"{data.decode(errors='replace')} {token}")


TARGETS = {"json": scan_json, "report": read_report, "log": read_log, "masks": mask}


def main() -> None:
    target = TARGETS[sys.argv.pop(1)]

    def refusing_bad_input(data: bytes) -> None:
        with suppress(InputError):
            target(data)

    atheris.Setup(sys.argv, refusing_bad_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
