"""Signatures and tests for programs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import orjson

from failsig.report.insights.records import Signature, SignatureDetail, TrackedTest
from failsig.signatures.corrections import Correction


def signatures_to_json(signatures: Sequence[Signature], total: int) -> dict[str, Any]:
    return {"total": total, "signatures": list(map(_signature, signatures))}


def _signature(signature: Signature) -> dict[str, Any]:
    return as_plain(signature) | {"rate": signature.rate, "recurring": signature.recurring}


def detail_to_json(detail: SignatureDetail) -> dict[str, Any]:
    corrections = _corrections(detail.corrections)
    return as_plain(detail) | {"signature": _signature(detail.signature), "corrections": corrections}


def tracked_tests_to_json(tests: Sequence[TrackedTest], total: int) -> dict[str, Any]:
    listed = [as_plain(test) | {"rate": test.rate, "corrections": _corrections(test.corrections)} for test in tests]
    return {"total": total, "tests": listed}


def _corrections(corrections: Sequence[Correction]) -> list[dict[str, Any]]:
    return [as_plain(correction) | {"summary": correction.summary} for correction in corrections]


def as_plain(record: object) -> dict[str, Any]:
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS
    plain: dict[str, Any] = orjson.loads(orjson.dumps(record, option=options))
    return plain
