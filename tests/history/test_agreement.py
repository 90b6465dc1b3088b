"""On random histories, the gate and the lists of tests, of the quarantine and of trunk never contradict each other."""

import random
from collections import Counter
from dataclasses import replace

from failsig import Settings, Triage, Verdict
from scenarios import job, only, rerun

TESTS = [f"test_{name}.py::test_it" for name in ("ash", "elm", "fir", "oak", "yew")]
REPOS = ("acme/app", "acme/site")
DAYS = 20
SEEDS = 8


def line(test):
    return f"FAILED {test} - TimeoutError: the {test[5:8]} never answered"


def random_history(draw, repo):
    """Each test has a rate that changes on one day: it may flake, break, or be fixed."""
    rates = {test: [draw.choice([0, 0, 0.02, 0.1, 0.25]), draw.choice([0, 0, 0.1, 0.6, 1])] for test in TESTS}
    turns, authors = {test: draw.choice([6, 12, 19, 19.7]) for test in TESTS}, draw.choice([1, 2, 9])
    on_trunk, reruns, jobs = draw.choice([0, 0.3, 0.6]), draw.choice([0, 0.8]), []

    def lines(day):
        return [line(test) for test in TESTS if draw.random() < rates[test][day >= turns[test]]]

    for n in range(DAYS * 8):
        where = {"pr": None if draw.random() < on_trunk else 1 + n // 2, "shard": draw.choice([1, 2])}
        jobs.append(first := job(n / 8, *lines(n / 8), repo=repo, author_hash=f"dev{n // 2 % authors}", **where))
        if first.failed and draw.random() < reruns:
            jobs.append(rerun(first, *lines(n / 8)))
    return jobs


def test_all_that_read_history_agree():
    seen = Counter()
    for seed in range(SEEDS):
        draw, triage = random.Random(seed), Triage(f"store-{seed}", Settings())
        histories = {repo: random_history(draw, repo) for repo in REPOS}
        triage.add([one for jobs in histories.values() for one in jobs])
        triage.cluster()
        if draw.random() < 0.5:
            triage.label(draw.choice(triage.signatures()).id, "REAL")
        triage.train()
        for repo, jobs in histories.items():
            red = {test for outage in triage.trunk(repo=repo).broken if not outage.flaky for test in outage.tests}
            quarantine = {test.name for test in triage.tests(quarantined=True, repo=repo)}
            now = max(one.time for one in jobs)
            for test in triage.tests(repo=repo):
                new = job(0, line(test.name), pr=9999, repo=repo, author_hash="newcomer", shard=draw.choice([1, 2]))
                scored, said = only(triage, replace(new, time=now.replace(second=1))), (seed, repo, test.name)
                cleared = scored.verdict == Verdict.FLAKY and not scored.blocking
                assert cleared == (test.state == "flaky") == (test.name in quarantine), said
                assert (test.state == "broken") == (test.name in red), said
                if not scored.reasons[0].startswith("Set to REAL"):
                    assert (scored.verdict == Verdict.BROKEN_TRUNK) == (test.state == "broken"), said
                assert not (cleared and triage.signature(scored.signature).signature.trend == "gone"), said
                seen[test.state] += 1
    assert min(seen[state] for state in ("flaky", "broken", "fixed", "suspect")) >= 2, seen
