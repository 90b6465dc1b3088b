"""The store's tables. A release never edits a migration: it appends one."""

APPLICATION_ID = 0x66736967  # "fsig"

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
        "CREATE TABLE bookmarks (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
        # `details` is JSON with the fields that no query needs. `revision` counts the ingests.
        """CREATE TABLE jobs (
            key INTEGER PRIMARY KEY, repo TEXT NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL,
            conclusion TEXT NOT NULL, time REAL NOT NULL, completed_at REAL NOT NULL,
            head_sha TEXT NOT NULL, head_branch TEXT NOT NULL, head_repo TEXT NOT NULL, base_sha TEXT NOT NULL,
            pr_number INTEGER, run_attempt INTEGER, runner_name TEXT NOT NULL, html_url TEXT NOT NULL,
            author_hash TEXT NOT NULL, label TEXT, label_source TEXT NOT NULL, details TEXT,
            state INTEGER NOT NULL, sources INTEGER NOT NULL, revision INTEGER NOT NULL,
            UNIQUE (repo, id))""",
        "CREATE INDEX jobs_by_revision ON jobs (revision)",
        # `picked` orders those from a log or report, and is null for one from the record's own lines.
        """CREATE TABLE failures (
            job INTEGER NOT NULL, position INTEGER NOT NULL, fingerprint TEXT NOT NULL,
            passed_on_retry INTEGER NOT NULL, picked INTEGER, line_number INTEGER,
            text TEXT NOT NULL, message TEXT NOT NULL, test TEXT NOT NULL, error_type TEXT NOT NULL, tail TEXT NOT NULL,
            PRIMARY KEY (job, position))""",
        "CREATE INDEX failures_by_fingerprint ON failures (fingerprint, job, position, passed_on_retry)",
        # `cluster` is the grouping before a reviewer's corrections, `signature` the one after them.
        """CREATE TABLE fingerprints (
            id TEXT PRIMARY KEY, cluster TEXT, signature TEXT, learned_generic INTEGER NOT NULL DEFAULT 0,
            generic INTEGER NOT NULL, cause TEXT NOT NULL, traits TEXT NOT NULL, test TEXT NOT NULL,
            message TEXT NOT NULL, first_seen REAL NOT NULL,
            example_rank TEXT NOT NULL, example_text TEXT NOT NULL, example_test TEXT NOT NULL,
            example_message TEXT NOT NULL, tail_summary TEXT NOT NULL)""",
        "CREATE INDEX fingerprints_by_signature ON fingerprints (signature)",
        """CREATE TABLE vectors (
            encoder TEXT NOT NULL, text_hash TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (encoder, text_hash))""",
        # An id follows its founder, a fingerprint, wherever that goes.
        """CREATE TABLE signatures (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, founder TEXT NOT NULL,
            merged_into TEXT, split_from TEXT)""",
        """CREATE TABLE corrections (
            number INTEGER PRIMARY KEY, time REAL NOT NULL, author TEXT NOT NULL, kind TEXT NOT NULL,
            subject TEXT NOT NULL, details TEXT NOT NULL, undone_at REAL, undone_by TEXT)""",
        # What the rules say of recent failed jobs, and of each signature were it to turn up on a new PR.
        """CREATE TABLE verdicts (
            job INTEGER PRIMARY KEY, verdict TEXT NOT NULL, blocking INTEGER NOT NULL, p_flaky REAL NOT NULL)""",
        """CREATE TABLE outlooks (
            signature TEXT PRIMARY KEY, verdict TEXT NOT NULL, p_flaky REAL NOT NULL) WITHOUT ROWID""",
    ),
    (
        *(f"ALTER TABLE failures ADD COLUMN {name} TEXT NOT NULL DEFAULT ''" for name in ("subject", "place")),
        *(
            f"ALTER TABLE fingerprints ADD COLUMN {name} TEXT NOT NULL DEFAULT ''"
            for name in ("error_type", "subject", "place", "line_id", "parameters")
        ),
        "UPDATE fingerprints SET line_id = id",
        "CREATE INDEX fingerprints_by_line ON fingerprints (line_id)",
        "CREATE INDEX fingerprints_by_cause ON fingerprints (cause)",
        # It was a cache. `reach` is how near a newcomer must be; `text_vector` is the classifier's.
        "DROP TABLE vectors",
        """CREATE TABLE causes (
            key TEXT PRIMARY KEY, traits TEXT NOT NULL, reach REAL NOT NULL, vector BLOB NOT NULL,
            text_vector BLOB NOT NULL)""",
        "CREATE INDEX causes_by_traits ON causes (traits)",
        # The newest few of each job. `lines` holds their hashes.
        """CREATE TABLE passing_logs (
            repo TEXT NOT NULL, family TEXT NOT NULL, change TEXT NOT NULL, time REAL NOT NULL, lines BLOB NOT NULL,
            on_pull_request INTEGER NOT NULL, PRIMARY KEY (repo, family, change))""",
    ),
    (
        "ALTER TABLE failures ADD COLUMN attempts INTEGER NOT NULL DEFAULT 1",
        # A failure's `numbers_of`, with a tab after each.
        "ALTER TABLE failures ADD COLUMN numbers TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE jobs ADD COLUMN names_tests INTEGER NOT NULL DEFAULT 0",
        # The numbers that its message had in every job, with spaces between them.
        "ALTER TABLE fingerprints ADD COLUMN steady_numbers TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE fingerprints ADD COLUMN kind INTEGER NOT NULL DEFAULT 0",
        # The next training replays the gate by today's rules.
        "DELETE FROM meta WHERE key = 'evaluation'",
        # A test has one row, dated by its first day, until it fails. From then on it has one for each day.
        """CREATE TABLE test_passes (
            repo TEXT NOT NULL, test TEXT NOT NULL, day REAL NOT NULL, passes INTEGER NOT NULL,
            PRIMARY KEY (repo, test, day)) WITHOUT ROWID""",
        "CREATE TABLE runs (repo TEXT NOT NULL, name TEXT NOT NULL, rows BLOB NOT NULL)",
        # Each spares a night one pass over all jobs or all failures.
        "CREATE INDEX jobs_read ON jobs (key) WHERE sources AND state = 2",
        """CREATE INDEX passes_accounted ON jobs (key) WHERE state = 1 AND instr(details, '"account":')""",
        "CREATE INDEX failures_retried ON failures (job) WHERE passed_on_retry",
        "CREATE INDEX failures_with_tails ON failures (job) WHERE tail != ''",
    ),
)
