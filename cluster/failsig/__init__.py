"""CI failure triage. What is exported here is the public API; the modules under it may change in any release."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from failsig.errors import FailsigError, InputError
from failsig.records import Failure, Job, LabelSource, Link, ScoredFailure, ScoredJob, Scores, Verdict
from failsig.settings import Patterns, Settings

if TYPE_CHECKING:
    from failsig.evaluation.figures import Evaluation
    from failsig.insights.records import Signature, SignatureDetail
    from failsig.intake.extracting import Extracted
    from failsig.pipeline.cluster import Clustered
    from failsig.pipeline.ingest import Ingested
    from failsig.pipeline.train import Trained
    from failsig.readers import JobDefaults
    from failsig.signatures.corrections import Correction
    from failsig.sync.publishing import Published
    from failsig.sync.pulling import Pulled
    from failsig.triage import Night, Triage

__all__ = [
    "Clustered",
    "Correction",
    "Evaluation",
    "Extracted",
    "FailsigError",
    "Failure",
    "Ingested",
    "InputError",
    "Job",
    "JobDefaults",
    "LabelSource",
    "Link",
    "Night",
    "Patterns",
    "Published",
    "Pulled",
    "ScoredFailure",
    "ScoredJob",
    "Scores",
    "Settings",
    "Signature",
    "SignatureDetail",
    "Trained",
    "Triage",
    "Verdict",
]

# Imported on first use, so that `failsig --help` and worker processes start quickly.
_LAZY = {
    "Clustered": "failsig.pipeline.cluster",
    "Correction": "failsig.signatures.corrections",
    "Evaluation": "failsig.evaluation.figures",
    "Extracted": "failsig.intake.extracting",
    "Ingested": "failsig.pipeline.ingest",
    "JobDefaults": "failsig.readers",
    "Night": "failsig.triage",
    "Published": "failsig.sync.publishing",
    "Pulled": "failsig.sync.pulling",
    "Signature": "failsig.insights.records",
    "SignatureDetail": "failsig.insights.records",
    "Trained": "failsig.pipeline.train",
    "Triage": "failsig.triage",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("failsig")
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'failsig' has no attribute {name!r}")
