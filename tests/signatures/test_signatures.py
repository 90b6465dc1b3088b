import random

import pytest

from failsig import Failure, Job, Settings, Triage
from failsig.fingerprints import fingerprint_of

# Model-written and model-labelled. Each list is one cause; neighbouring lists look alike and are not.
CAUSES = [
    [
        "ERROR: No matching distribution found for numpy==1.99.0",
        "#12 3.210 ERROR: No matching distribution found for numpy==1.99.0",
    ],
    ["ERROR: No matching distribution found for pandas==9.0"],
    ["npm ERR! code ETIMEDOUT", "npm error code ETIMEDOUT"],
    ["npm ERR! code ERESOLVE"],
    [
        "read tcp 10.0.0.4:5123->10.9.1.1:443: read: connection reset by peer",
        "read tcp [::1]:40112->[::1]:8443: read: connection reset by peer",
    ],
    ["read tcp 10.0.0.4:5123->10.9.1.1:443: i/o timeout"],
    [
        "fatal: unable to access 'https://a.example.org/x.git/': Could not resolve host: a.example.org",
        "fatal: unable to access 'https://git.example.com/deep/y.git/': Could not resolve host: git.example.com",
    ],
    ["fatal: unable to access 'https://a.example.org/x.git/': The requested URL returned error: 403"],
    ["fatal: unable to access 'https://a.example.org/x.git/': The requested URL returned error: 500"],
    [
        "Error: Cannot find module '/home/runner/work/web/web/dist/index.js'",
        "Error: Cannot find module 'D:\\a\\web\\web\\dist\\index.js'",
    ],
    ["Error: Cannot find module 'left-pad'"],
    ["Error: Cannot find module 'right-pad'"],
    [
        "/usr/bin/ld: main.o: undefined reference to `zlib_open'",
        "/opt/tools/bin/ld: main.o: undefined reference to `zlib_open'",
    ],
    ["/usr/bin/ld: main.o: undefined reference to `zlib_close'"],
    [
        "src/a.ts(14,7): error TS2339: Property 'size' does not exist on type 'Box'.",
        "src/a.ts(90,11): error TS2339: Property 'size' does not exist on type 'Box'.",
        "src/a.ts:22:3 - error TS2339: Property 'size' does not exist on type 'Box'.",
    ],
    ["src/a.ts(14,7): error TS2339: Property 'colour' does not exist on type 'Box'."],
    [
        "Container 4f1a9b2c77d0 was killed: exit code 137 after 12m3s, using 7.9 GiB",
        "Container 00be41d7a9f3 was killed: exit code 137 after 95s, using 512 MiB",
    ],
    ["Container 4f1a9b2c77d0 was killed: exit code 139 after 12m3s, using 7.9 GiB"],
    [
        "java.lang.OutOfMemoryError: Java heap space",
        'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space',
        "Caused by: java.lang.OutOfMemoryError: Java heap space",
    ],
    ["java.lang.OutOfMemoryError: Metaspace"],
    [
        "The self-hosted runner: i-0a1b2c3d4e5f67890 lost communication with the server.",
        "The self-hosted runner: mac-mini-12 lost communication with the server. Verify the machine is running.",
        "The self-hosted runner: hercules lost communication with the server.",
    ],
    [
        "FileNotFoundError: [Errno 2] No such file or directory: '/tmp/pytest-of-ci/pytest-3/t0/vocab.json'",
        "FileNotFoundError: [Errno 2] No such file or directory: '/private/var/folders/x1/T/vocab.json'",
    ],
    ["FileNotFoundError: [Errno 2] No such file or directory: '/tmp/pytest-of-ci/pytest-3/t0/weights.bin'"],
    ["FAILED a.py::test_one - TimeoutError", "FAILED [3.1s] a.py::test_one[fast] - TimeoutError"],
    ["FAILED a.py::test_two - TimeoutError"],
    ["FAILED a.py::test_two - AssertionError"],
    ["FAILED a.py::test_two - AssertionError: the ledger does not balance"],
    ["FAILED a.py::test_three - assert 3 == 4", "FAILED a.py::test_three - assert 17 == 18"],
    ["FAILED a.py::test_four - assert 3 == 4"],
    [
        "FAILED a.py::test_five - sqlite3.OperationalError: database is locked",
        "FAILED b.py::test_six - sqlite3.OperationalError: database is locked",
    ],
    ["FAILED a.py::test_five - sqlite3.OperationalError: no such table: users"],
    ["FAILED a.py::test_five - sqlite3.OperationalError: no such table: orders"],
    ["RuntimeError: the mapped buffer is aligned to a page"],
    [
        "Pod build-7d9f8c6b5-x2k4q was evicted at 2026-03-01T10:00:00Z, request 0b9f1c3e-1111-4222-8333-abcdef012345",
        "Pod build-55c4b7f9d-qwzrt was evicted at 2026-04-09T01:02:03Z, request 77aa1c3e-9999-4222-8333-00cdef012345",
    ],
    [
        "HTTPError: 502 Server Error: Bad Gateway for url: https://files.example.org/a/b.whl",
        "requests.exceptions.HTTPError: 502 Server Error: Bad Gateway for url: https://api.example.com/v2/c?x=1",
    ],
    ["HTTPError: 404 Client Error: Not Found for url: https://files.example.org/a/b.whl"],
    [
        "The job running on runner GitHub Actions 12 has exceeded the maximum execution time of 360 minutes.",
        "The job running on runner linux-large-3 has exceeded the maximum execution time of 60 minutes.",
    ],
    ["./run.sh: line 4: jq: command not found", "/home/ci/work/_temp/run.sh: line 19: jq: command not found"],
    ["./run.sh: line 4: yq: command not found"],
    ["./run.sh: line 4: docker: command not found"],
    ["./run.sh: line 4: docker-compose: command not found"],
    ["./run.sh: line 4: clang-15: command not found"],
    ["./run.sh: line 4: gcc-12: command not found"],
    ["error: advisory CVE-2024-1111 affects this build"],
    ["error: advisory CVE-2025-2222 affects this build"],
    ["src/admin/index.ts(3,1): error TS2322: Type 'string' is not assignable to type 'number'."],
    ["src/billing/index.ts(3,1): error TS2322: Type 'string' is not assignable to type 'number'."],
    ["src/a.c:3:1: error: expected ';' before '}' token"],
    ["src/a.c:3:1: error: expected ')' before '{' token"],
    ["FAILED a.py::test_api - assert 503 == 200"],
    ["FAILED a.py::test_api - assert 404 == 200"],
    ["FAILED a.py::test_mean - ZeroDivisionError: division by zero"],
    ["FAILED b.py::test_share - ZeroDivisionError: division by zero"],
    ["error: Failed to download package index"],
    ["error: Failed to download package index: invalid version constraint"],
    [
        "Could not transfer artifact org.a:core:jar:2.1 from/to central: Connection reset",
        "Could not transfer artifact com.b.tools:maps-api:pom:11.0.3 from/to central: Connection reset",
    ],
    [
        "error: failed to download `serde v1.0.1`: Timeout was reached",
        "error: failed to download `rand v0.8.5`: Timeout was reached",
    ],
    ["builder-17 has been removed or offline for 5 min", "k8s-cpu-4-qq8xw has been removed or offline for 10 min"],
]


def failed(number, line, **fields):
    return Job(number, "test", conclusion="failure", pr_number=number, failure_lines=(line,), **fields)


def signatures(triage, jobs):
    triage.add(jobs)
    triage.cluster()
    return {record["id"]: record["signature"] for record in triage.export()}


def lines_by_signature(found, lines):
    groups = {}
    for number, line in enumerate(lines, 1):
        groups.setdefault(found[number], []).append(line)
    return sorted(groups.values())


def test_variants_join_and_near_misses_stay_apart():
    lines = [line for cause in CAUSES for line in cause]
    found = signatures(Triage("store", Settings()), [failed(n, line) for n, line in enumerate(lines, 1)])
    groups = lines_by_signature(found, lines)
    assert [group for group in groups if group not in CAUSES] == []


def test_order_and_batch_size_change_neither_groups_nor_ids():
    jobs = [failed(n, line) for n, line in enumerate((line for cause in CAUSES for line in cause), 1)]
    piecemeal = Triage("piecemeal", Settings())
    for job in random.Random(1).sample(jobs, len(jobs)):
        piecemeal.add([job])
    assert signatures(piecemeal, []) == signatures(Triage("whole", Settings()), jobs)


@pytest.mark.parametrize("count", [1, 2, 3, 500])
def test_identical_failures_are_one_signature(count):
    jobs = [failed(n, f"KeyError: 'stride' after {n} ms") for n in range(1, count + 1)]
    (signature,) = set(signatures(Triage("store", Settings()), jobs).values())
    assert signature


def test_errors_that_each_differ_a_little_from_the_last_are_not_chained():
    rng = random.Random(0)
    words = ["".join(rng.choices("ghijklmnopqrstuvwxyz", k=5)) for _ in range(90)]
    lines = [f"RuntimeError: {' '.join(words[start : start + 10])}" for start in range(80)]
    found = signatures(Triage("store", Settings()), [failed(n, line) for n, line in enumerate(lines, 1)])
    assert found[1] != found[len(lines)]


def test_score_places_a_variant_where_the_next_clustering_does_and_says_new_otherwise():
    triage = Triage("store", Settings())
    triage.add([failed(1, "curl: (7) Failed to connect to mirror.example.org port 443")])
    triage.train()
    later = [
        failed(2, "curl: (7) Failed to connect to mirror.example.org port 443 after 21 ms"),
        failed(3, "ValueError: the palette is empty"),
    ]
    variant, stranger = triage.score_jobs(later).jobs
    found = signatures(triage, later)
    assert variant.signature == found[2] == found[1]
    assert stranger.signature is None


def test_a_line_that_sits_on_many_causes_is_learned_as_generic():
    wrapper = "The pipeline gremlin gave up, see above"
    errors = [f"KeyError: '{name}'" for name in ("apple", "brick", "cloud", "daisy", "eagle", "flute")]
    jobs = [failed(n, wrapper, failures=(Failure(error, error),)) for n, error in enumerate(errors, 1)]
    triage = Triage("store", Settings())
    assert len(set(signatures(triage, jobs[:3]).values())) == 1
    assert len(set(signatures(triage, jobs).values())) == len(errors)
    triage.train()
    (alone,) = triage.score_jobs([failed(99, wrapper)]).jobs
    assert (alone.verdict, alone.failures[0].generic) == ("UNSURE", True)


def test_a_shipped_generic_line_gives_way_to_the_log():
    job = failed(1, "##[error]Process completed with exit code 1.", log_tail="step 3\nKeyError: 'stride'\nbye\n")
    (scored,) = Triage("store", Settings()).score_jobs([job]).jobs
    assert [failure.text for failure in scored.failures] == ["KeyError: 'stride'"]


def test_fingerprints_ignore_what_varies_whatever_its_value():
    rng = random.Random(0)

    def message():
        temporary = "".join(rng.choices("abcdefghijklmnopqrstuvwxyz0123456789_", k=8))
        return (
            f"OSError: lease {rng.getrandbits(128):032x} on 10.{rng.randrange(255)}.0.7:{rng.randrange(1024, 65535)} "
            f"ran out after {rng.random() * 90:.2f}s at 0x{rng.getrandbits(40):x} with {rng.randrange(9999)} MiB in "
            f"/tmp/tmp{temporary}/lease.db, line {rng.randrange(999)}"
        )

    assert len({fingerprint_of(f"test_lease[{rng.random()}]", message()).id for _ in range(500)}) == 1


def test_any_text_has_a_fingerprint():
    rng = random.Random(0)
    pieces = ["/", "\\", "a", "-", "9", ".", ":", "'", " ", "<n>", "http://", "\ud800", "é", "\0", "[", "(", "tmp"]
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.choice([0, 3, 40, 5000])))
        assert len(fingerprint_of(text[:50], text).id) == 16
