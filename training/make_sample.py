"""Writes datasets/sample: a month of a made-up project's CI, and the next morning's pull request.

python training/make_sample.py [FOLDER]
"""

import json
import random
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).resolve().parents[1] / "datasets" / "sample"
SEED = 7
START = datetime(2026, 3, 1, tzinfo=UTC)
DAYS = 30
AUTHORS = ("ada", "bao", "chidi", "dana", "emre", "farah", "goran", "hana")

LINT, BUILD, UNIT_1, UNIT_2, INTEGRATION = "lint", "build", "test (unit, 1, 2)", "test (unit, 2, 2)", "integration"
PREVIEW = "test (python-next, 1, 1, unstable)"
MINUTES = {LINT: 2, BUILD: 7, UNIT_1: 12, UNIT_2: 13, INTEGRATION: 28, PREVIEW: 15}
GATING = (LINT, BUILD, UNIT_1, UNIT_2, INTEGRATION)
RUNNERS = ("linux-1", "linux-2", "linux-3", "linux-4", "linux-5")
SMALL_DISK_RUNNER = "linux-4"
EXIT = "##[error]Process completed with exit code 1."


class Fault(NamedTuple):
    job: str
    text: str
    """The end of the log. `{hex}` and `{number}` differ each time."""
    log: str = ""
    """If set, the text is in a file of this name, not in the record."""


def pytest_fault(job: str, test: str, statement: str, error: str, log: str = "") -> Fault:
    file, name = test.split("::")
    lines = (
        f"{file} ....F...",
        " FAILURES ".center(60, "="),
        f" {name} ".center(60, "_"),
        f">       {statement}",
        f"E       {error}",
        " short test summary info ".center(60, "="),
        f"FAILED tests/{test} - {error}",
        "===== 1 failed, 211 passed in {number}.4s =====",
    )
    return Fault(job, "\n".join(lines), log)


MIRROR = Fault(
    BUILD,
    "Fetching toolchain 4.2\n"
    "curl: (56) Recv failure: Connection reset by peer while fetching https://mirror.example.com/{hex}/toolchain.tgz",
)
FULL_DISK = Fault(
    INTEGRATION,
    "Loading the image teapot/db:{hex}\nOSError: [Errno 28] No space left on device: '/tmp/tmp{hex}/layer.tar'",
)
RACE = pytest_fault(
    UNIT_1, "test_queue.py::test_drains_on_shutdown", "assert queue.pending == 0", "AssertionError: assert 1 == 0"
)
GROWING = pytest_fault(
    UNIT_2,
    "test_orders.py::test_concurrent_checkout",
    "await asyncio.gather(*checkouts)",
    "PoolTimeoutError: no free slot in the orders pool after {number} ms",
)
GROWING_ELSEWHERE = Fault(UNIT_2, GROWING.text.replace("checkout", "refund"))
GONE = pytest_fault(
    UNIT_2,
    "test_cache.py::test_evicts_oldest",
    "cache.evict()",
    "RuntimeError: dictionary changed size during iteration",
)
BACK = pytest_fault(
    INTEGRATION,
    "test_kettle.py::test_reports_temperature",
    "server.bind(port)",
    "OSError: [Errno 98] Address already in use: port 40{number}",
)
OLD_BREAKAGE = pytest_fault(
    INTEGRATION,
    "test_migrations.py::test_upgrade",
    "migrate(db)",
    "sqlite3.OperationalError: duplicate column name: steeped_at",
    "migration.log",
)
BREAKAGE = pytest_fault(
    UNIT_2,
    "test_invoices.py::test_renders_total",
    "from teapot.money import format_total",
    "ImportError: cannot import name 'format_total' from 'teapot.money'",
    "import-error.log",
)
DEPRECATION = pytest_fault(
    PREVIEW, "test_timer.py::test_ticks", "asyncio.get_event_loop()", "RuntimeError: There is no current event loop"
)
NO_CAUSE = Fault(INTEGRATION, "")
OWN_MISTAKE = Fault(
    BUILD,
    "cc -O2 -c src/spout.c -o build/spout.o\n"
    "src/spout.c:88:12: error: 'flow_rate' undeclared (first use in this function)\n"
    "   88 |     return flow_rate * seconds;\n"
    "make: *** [Makefile:14: build/spout.o] Error 1",
    "compile-error.log",
)
NOUNS = """leaf cup lid tray blend sugar lemon cosy spoon saucer strainer caddy
milk honey mint ginger whisk urn scone napkin handle filter flask tin"""


def mistake(kind: int, noun: str) -> Fault:
    """A real failure, which no other pull request has."""
    test = f"test_{noun}.py::test_{noun}_is_listed"
    return (
        Fault(LINT, f"ruff check .\nteapot/{noun}.py:{{number}}:5: F821 Undefined name `{noun}_count`\nFound 1 error."),
        Fault(BUILD, f"src/{noun}.c:{{number}}:9: error: 'struct pot' has no member named '{noun}_size'"),
        pytest_fault(UNIT_1, test, f"menu.{noun}s", f"AttributeError: 'Menu' object has no attribute '{noun}s'"),
        pytest_fault(UNIT_2, test, f"prices['{noun}']", f"KeyError: '{noun}'"),
        pytest_fault(
            INTEGRATION, test, f"order({noun}=2)", f"TypeError: order() got an unexpected keyword argument '{noun}'"
        ),
    )[kind % 5]


def flake_chances(day: float, runner: str) -> dict[Fault, float]:
    return {
        MIRROR: 0.09,
        RACE: 0.11,
        GROWING: 0.04 if day < 23 else 0.25,
        GROWING_ELSEWHERE: 0.15 * (day >= 23),
        GONE: 0.2 * (day < 10),
        BACK: 0.3 * (day < 6 or day >= 28),
        FULL_DISK: 0.5 * (runner == SMALL_DISK_RUNNER),
        NO_CAUSE: 0.02,
    }


def trunk_faults(day: float) -> list[Fault]:
    return [OLD_BREAKAGE] * (12 <= day < 13.5) + [BREAKAGE] * (day >= DAYS - 1)


@dataclass
class Project:
    dice: random.Random = field(default_factory=lambda: random.Random(SEED))
    records: list[dict[str, Any]] = field(default_factory=list)
    logs: dict[str, str] = field(default_factory=dict)
    ids: "count[int]" = field(default_factory=lambda: count(1001))

    def digits(self, length: int) -> str:
        return f"{self.dice.getrandbits(4 * length):0{length}x}"

    def commit(self, author: str, pr: int = 0, base: str = "") -> dict[str, Any]:
        where = {"head_branch": f"pr-{pr}", "pr_number": pr, "base_sha": base} if pr else {"head_branch": "main"}
        return {"head_sha": self.digits(10), **where, "authorEmail": f"{author}@example.com"}

    def add_job(
        self, name: str, commit: Mapping[str, Any], day: float, attempt: int, runner: str, fault: Fault | None
    ) -> None:
        job_id = next(self.ids)
        start = START + timedelta(seconds=round(day * 86_400))
        end = start + timedelta(seconds=round(MINUTES[name] * self.dice.uniform(50, 70)))
        record = {"id": job_id, "name": name, "repo": "example/teapot", "conclusion": "failure" if fault else "success"}
        record |= {"time": f"{start:%Y-%m-%dT%H:%M:%SZ}", "completed_at": f"{end:%Y-%m-%dT%H:%M:%SZ}"}
        record |= {**commit, "run_attempt": attempt, "runnerName": runner}
        if fault:
            record["html_url"] = f"https://ci.example.com/jobs/{job_id}"
            text = fault.text.format(hex=self.digits(8), number=self.dice.randrange(100, 900))
            tail = f"{text}\n{EXIT}\n".lstrip()
            if fault.log:
                record["log_path"] = f"logs/{fault.log}"
                self.logs.setdefault(f"logs/{fault.log}", whole_log(name, tail, start))
            else:
                record["log_tail"] = tail
        self.records.append(record)

    def run(self, names: tuple[str, ...], commit: Mapping[str, Any], day: float, lasting: list[Fault]) -> None:
        """A flake is nearly always rerun. A lasting fault sometimes is, in vain."""
        for name in names:
            for attempt in (1, 2, 3):
                runner = self.dice.choice(RUNNERS)
                faults = [fault for fault in lasting if fault.job == name]
                chances = flake_chances(day, runner).items()
                flakes = [fault for fault, chance in chances if fault.job == name and self.dice.random() < chance]
                self.add_job(name, commit, day + (attempt - 1) / 30, attempt, runner, next(iter(faults + flakes), None))
                rerun = 0.4 * (attempt == 1 and "pr_number" in commit) if faults else 0.9 * bool(flakes)
                if self.dice.random() >= rerun:
                    break

    def take_lines(self) -> str:
        records, self.records = sorted(self.records, key=lambda record: (record["time"], record["id"])), []
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def whole_log(name: str, tail: str, start: datetime) -> str:
    opening = (
        "This log is synthetic.",
        "##[group]Run actions/checkout@v4",
        "Syncing repository: example/teapot",
        "##[endgroup]",
        "##[group]Run ./ci/install.sh",
        "Cache not found for input keys: teapot-deps",
        "Successfully installed teapot-0.9.0",
        "##[endgroup]",
        f"##[group]Run ./ci/run.sh {name.split()[0]}",
        "##[endgroup]",
    )
    lines = (*opening, *tail.splitlines(), "Post job cleanup.", "Cleaning up orphan processes")
    return "".join(f"{start + timedelta(seconds=9 * n):%Y-%m-%dT%H:%M:%S}.0000000Z {x}\n" for n, x in enumerate(lines))


def sample_files() -> dict[str, str]:
    project, numbers, mistakes = Project(), count(201), enumerate(NOUNS.split())
    dice, base = project.dice, ""
    for day in range(DAYS):
        for hour in (8, 14):
            merged = day + (hour + dice.random()) / 24
            trunk = project.commit(dice.choice(AUTHORS))
            base, broken = trunk["head_sha"], trunk_faults(merged)
            project.run((*GATING, PREVIEW) if hour == 8 else GATING, trunk, merged, broken + [DEPRECATION] * (day > 20))
            for _ in range(dice.choice((1, 2, 2))):
                author, pr, opened = dice.choice(AUTHORS), next(numbers), merged + dice.uniform(1, 4) / 24
                if dice.random() < 0.22 and not broken and (own := next(mistakes, None)):
                    project.run(GATING, project.commit(author, pr, base), opened, [mistake(*own)])
                    opened += 0.1
                project.run(GATING, project.commit(author, pr, base), opened, broken)
    history = project.take_lines()
    commit = project.commit("ada", next(numbers), base)
    faults = {fault.job: fault for fault in (OWN_MISTAKE, RACE, BREAKAGE, NO_CAUSE, DEPRECATION)}
    for name in MINUTES:
        project.add_job(name, commit, DAYS + 7 / 24, 1, dice.choice(RUNNERS), faults.get(name))
    return {"history.jsonl": history, "pull-request.jsonl": project.take_lines(), **project.logs}


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else FOLDER
    for name, text in sample_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
