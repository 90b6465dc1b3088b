from .errors import FailsigError as FailsigError, InputError as InputError
from .evaluation.figures import (
    Evaluation as Evaluation,
    Figure as Figure,
    GateFigures as GateFigures,
    LetThrough as LetThrough,
)
from .inputs import JobDefaults as JobDefaults
from .inputs.extracting import Extracted as Extracted
from .pipeline.cluster import Clustered as Clustered
from .pipeline.correcting import Corrected as Corrected
from .pipeline.ingest import Ingested as Ingested
from .pipeline.notices.records import Notice as Notice, NoticeKind as NoticeKind, Notified as Notified
from .pipeline.publishing import Published as Published
from .pipeline.pulling import Pulled as Pulled
from .pipeline.train import Trained as Trained
from .records import (
    Account as Account,
    Failure as Failure,
    Job as Job,
    LabelSource as LabelSource,
    Link as Link,
    ScoredFailure as ScoredFailure,
    ScoredJob as ScoredJob,
    Scores as Scores,
    Standing as Standing,
    Trial as Trial,
    Verdict as Verdict,
)
from .report.insights.records import (
    Outage as Outage,
    RateChange as RateChange,
    Signature as Signature,
    SignatureDetail as SignatureDetail,
    TrackedTest as TrackedTest,
    TrunkState as TrunkState,
)
from .settings import (
    NeverExcuse as NeverExcuse,
    NotifySettings as NotifySettings,
    Patterns as Patterns,
    RunSettings as RunSettings,
    Settings as Settings,
)
from .signatures.corrections import Correction as Correction
from .triage import Night as Night, Triage as Triage
from .trials.repeat_and_bisect import Bisected as Bisected, Repeated as Repeated
from .trials.run import RunResult as RunResult

__version__: str
