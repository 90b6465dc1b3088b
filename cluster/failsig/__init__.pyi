from .errors import FailsigError as FailsigError, InputError as InputError
from .evaluation.figures import Evaluation as Evaluation, GateFigures as GateFigures, LetThrough as LetThrough
from .evaluation.measures import Figure as Figure
from .insights.records import (
    Outage as Outage,
    Signature as Signature,
    SignatureDetail as SignatureDetail,
    Standing as Standing,
    TrackedTestDetail as TrackedTestDetail,
    TrunkState as TrunkState,
)
from .intake.extracting import Extracted as Extracted
from .notices.records import Notice as Notice, NoticeKind as NoticeKind, Notified as Notified
from .pipeline.cluster import Clustered as Clustered
from .pipeline.ingest import Ingested as Ingested
from .pipeline.train import Trained as Trained
from .readers import JobDefaults as JobDefaults
from .records import (
    Account as Account,
    Failure as Failure,
    Job as Job,
    LabelSource as LabelSource,
    Link as Link,
    ScoredFailure as ScoredFailure,
    ScoredJob as ScoredJob,
    Scores as Scores,
    Verdict as Verdict,
)
from .running.wrapping import RunResult as RunResult
from .settings import (
    NeverExcuse as NeverExcuse,
    NotifySettings as NotifySettings,
    Patterns as Patterns,
    RunSettings as RunSettings,
    Settings as Settings,
)
from .signatures.corrections import Correction as Correction
from .sync.correcting import Corrected as Corrected
from .sync.publishing import Published as Published
from .sync.pulling import Pulled as Pulled
from .triage import Night as Night, Triage as Triage

__version__: str
