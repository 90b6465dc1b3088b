from failsig import Job, Triage
from failsig.fingerprints import fingerprint_of
from failsig.signatures.category import CATEGORIES, categories_of

# None of these is among the lines that the model learned from.
ERRORS = {
    "timing": "SpoolTimeoutException: timed out after 45s waiting for the printer to wake",
    "concurrency": "deadlock detected: thread 4 waits for a lock that thread 9 holds",
    "order": "ProgrammingError: role 'auditor' already exists",
    "resource": "zstd: out of memory, cannot allocate the window",
    "network": "rsync: connection refused by backup.example.org",
    "machine": "the runner build-7 went offline and received a shutdown notice",
    "crash": "renderer crashed with a segmentation fault",
    "build": "src/till.c:40: error: undeclared identifier 'drawer'",
    "unknown": "AssertionError: 12.5 != 13.0",
}


def test_each_category_is_told_from_its_words():
    assert categories_of([[fingerprint_of("", error)] for error in ERRORS.values()]) == list(ERRORS) == list(CATEGORIES)


def test_it_says_unknown_where_the_errors_disagree_or_say_nothing():
    mixed = [fingerprint_of("", ERRORS[name]) for name in ("order", "network", "build")]
    assert categories_of([mixed, [fingerprint_of("test_till", "")], [fingerprint_of("", "失败")]]) == ["unknown"] * 3
    assert categories_of([]) == []


def test_a_signature_and_its_ticket_show_it():
    triage = Triage()
    triage.add([Job(1, "test", conclusion="failure", failure_lines=(ERRORS["network"],))])
    triage.cluster()
    detail = triage.signature(triage.signatures()[0].id)
    assert detail.category == "network"
    assert "- Category: the network or a service" in detail.ticket_text
