import pytest

from failsig.fingerprints import fingerprint_of
from failsig.signatures.corrections import Review, scope_of

LOCKED = "OperationalError: the ledger table is locked by the importer"
HELD = [
    fingerprint_of("test_buy", LOCKED, "ledger", "buy (orders.py)"),
    fingerprint_of("test_sum", "AssertionError: 1 != 2", "", "test_sum (test_maths.py)"),
    fingerprint_of("test_login", "TimeoutError: timed out"),
    fingerprint_of("", "the package index could not be loaded"),
    fingerprint_of("", "FileNotFoundError: No such file: '/data/set/vocab.json'"),
]


@pytest.mark.parametrize(
    ("failure", "covered"),
    [
        (("test_sell", f"{LOCKED} again", "ledger", "sell (orders.py)"), True),
        (("test_buy", LOCKED, "stock", "buy (orders.py)"), False),
        (("test_buy", "IntegrityError: the ledger table is locked", "ledger", "buy (orders.py)"), False),
        (("test_sum", "AssertionError: 1 is not true", "", "check (test_maths.py)"), True),
        (("test_mean", "AssertionError: 1 != 2", "", "test_mean (test_maths.py)"), False),
        (("test_login", "TimeoutError: timed out", "#password", "log_in (pages.py)"), True),
        (("", "the package index could not be loaded: bad constraint"), False),
        (("", "FileNotFoundError: No such file: '/data/set/weights.bin'"), False),
    ],
)
def test_a_verdict_covers_what_was_held_and_newcomers_of_its_kind(failure, covered):
    review = Review().updated({"verdict": "FLAKY", "covers": scope_of(HELD)}, "ada", None)
    as_in_a_model_file = Review().updated(review.details(), "ada", None)
    assert as_in_a_model_file.covers(fingerprint_of(*failure)) == covered
    assert all(map(review.covers, HELD))


def test_a_verdict_that_blocks_covers_the_same_failure_as_a_bare_line():
    traced = fingerprint_of("test_drain", "AssertionError: assert 1 == 0", "assert len(queue) == 0", "f (q.py)")
    bare = fingerprint_of("test_drain", "AssertionError: assert 1 == 0")
    real, flaky = (
        Review().updated({"verdict": v, "covers": scope_of([traced])}, "ada", None) for v in ("REAL", "FLAKY")
    )
    assert (real.covers(bare), flaky.covers(bare)) == (True, False)
