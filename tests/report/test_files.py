import json
import re
import subprocess
import sys

import pytest

import report_history as made
from failsig import InputError, Triage, Verdict
from failsig.report import page, page_data
from failsig.store import Store
from failsig.store.jobs import find_jobs
from failsig.store.results import load_verdicts, save_verdicts
from report_history import add, record, signature_of, triage_with


def embedded(html, name="data"):
    return json.loads(re.search(rf'<script type="application/json" id="{name}">(.*?)</script>', html, re.DOTALL)[1])


def data_of(triage):
    return embedded(triage.report().read_text())


def test_the_nightly_run_writes_a_page_that_loads_nothing_and_a_digest(shop):
    html = (shop.folder / "report.html").read_text()
    assert not re.search(r"""<(?!a )[a-z]+ [^>]*(?:src|href)=["'](?!data:)|@import|url\(""", html)
    assert set(embedded(html, "details")["signatures"]) == {found.id for found in shop.signatures(generic=True)}
    digest = (shop.folder / "digest.md").read_text()
    assert "Signatures in the last 7 days: 1 new, 1 growing, 1 back." in digest
    assert "13 of 13 on runner linux-full" in digest


def test_the_next_night_tells_only_what_changed_since(shop):
    add(shop, [record(9000, 41, "KeyError: 'scone'", pr=9000), record(9001, 41, made.GONE, pr=9001)])
    changes = shop.nightly().changes
    assert changes[0] == "Signatures since the last run (2026-02-10 08:10 UTC): 1 new, 1 back."
    assert changes[1:] == (
        f"- new: {signature_of(shop, 'scone').id} KeyError: 'scone' (1 PR)",
        f"- back: {signature_of(shop, made.GONE).id} {made.GONE} (1 PR)",
    )


def test_the_same_jobs_in_another_order_give_the_same_report(shop, tmp_path):
    other = triage_with(tmp_path / "other", made.history()[::-1])
    assert other.report().read_text() == shop.report().read_text()


def test_the_minutes_by_verdict_add_up(shop):
    data = data_of(shop)
    failed = sum(entry["conclusion"] == "failure" for entry in made.history())
    assert sum(map(sum, data["losses"]["by_verdict"].values())) == 10 * failed
    assert data["coverage"] == {"failed": failed, "only_generic": 10, "no_text": 0}


def test_a_label_takes_a_signature_off_the_review_queue(shop):
    with Store(shop.folder).write() as db:
        save_verdicts(db, dict.fromkeys(load_verdicts(db), (Verdict.UNSURE, True, 0.5)), {})
    first, *rest = data_of(shop)["queue"]
    assert first == [signature_of(shop, made.STEADY).id, 20]
    assert signature_of(shop, made.GENERIC).id not in dict(rest)
    shop.label(first[0], "REAL")
    assert data_of(shop)["queue"] == rest


@pytest.mark.parametrize(("second_commit", "listed"), [(made.NEW, True), (None, False)])
def test_what_was_excused_and_then_kept_failing_on_trunk_is_listed(shop, second_commit, listed):
    new = signature_of(shop, made.NEW).id
    add(shop, [record(9000, 41, made.NEW, hour=1), record(9001, 41, second_commit, hour=2)])
    shop.nightly()
    with Store(shop.folder).write() as db:
        save_verdicts(db, dict.fromkeys(find_jobs(db, "4006").values(), (Verdict.FLAKY, False, 0.9)), {})
    data = data_of(shop)
    found = [(escape["signature"], escape["excused"]["pr"], escape["commits"]) for escape in data["escapes"]]
    assert (found, data["onTrunk"]) == (([(new, 4006, 2)], [new]) if listed else ([], []))
    assert ("then broke trunk" in (shop.folder / "digest.md").read_text()) == listed


def test_log_text_stays_inert_in_the_digest(tmp_path):
    error = "ValueError: @everyone see #12 [x](https://example.com) <img src=x> | ``"
    triage = triage_with(tmp_path / "store", [record(n, n, error, pr=n) for n in (1, 2)])
    triage.label(triage.signatures()[0].id, ticket="javascript:alert(1)")
    prose = re.sub(r"(`+).+?\1", "", triage.report("digest.md").read_text())
    assert "### Fix first" in prose
    assert not re.search(r"@|#\d|\]\(|<|javascript", prose)


def test_a_store_without_failures_has_a_report(tmp_path):
    assert data_of(triage_with(tmp_path / "empty", []))["rows"] == []
    assert data_of(triage_with(tmp_path / "green", [record(1, 1)]))["coverage"]["failed"] == 0


def test_a_report_before_any_training_clusters_first(tmp_path):
    triage = Triage(tmp_path / "store")
    add(triage, [record(1, 1, made.DISK)])
    data = data_of(triage)
    assert (len(data["rows"]), data["evaluation"], list(data["losses"]["by_verdict"])) == (1, None, ["not judged"])


def test_the_command_writes_where_it_is_told(shop, tmp_path):
    done = subprocess.run([sys.executable, "-m", "failsig", "report", "--output", "out/ci.html"], capture_output=True)
    assert done.returncode == 0
    assert (tmp_path / "out" / "ci.html").read_text() == (shop.folder / "report.html").read_text()


def test_a_folder_as_output_and_a_missing_store_are_refused(shop, tmp_path):
    with pytest.raises(InputError, match="must be a file"):
        shop.report(tmp_path)
    with pytest.raises(InputError, match="there is no store"):
        Triage(tmp_path / "nowhere").report()


def test_what_does_not_fit_the_file_is_left_out_least_important_first(shop, monkeypatch):
    whole = shop.report().read_text()
    monkeypatch.setattr(page_data, "_MOST_ROW_BYTES", 1500)
    monkeypatch.setattr("failsig.report.insights.catalog._MOST_LISTED_TESTS", 1)
    room = len(json.dumps(data_of(shop))) + 15_000
    monkeypatch.setattr(page, "_MOST_DATA_BYTES", room)
    html = shop.report().read_text()
    data, kept = embedded(html), embedded(html, "details")["signatures"]
    assert (data["signatures"], data["testCount"], len(data["tests"])) == (len(embedded(whole)["rows"]), 2, 1)
    assert 0 < len(kept) < len(data["rows"]) < data["signatures"]
    assert signature_of(shop, made.NEW).id in kept
    assert len(json.dumps([data, embedded(html, "details")], separators=(",", ":"))) < room + 100
