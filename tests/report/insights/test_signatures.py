import json
import subprocess
import sys
from datetime import date

import pytest

import report_history as made
from failsig import InputError, Verdict
from report_history import add, record, signature_of, triage_with


@pytest.fixture
def shop(tmp_path):
    return made.trained_shop(tmp_path / ".failsig")


def command(*arguments, stdin=""):
    line = [sys.executable, "-m", "failsig", "signatures", *arguments]
    return subprocess.run(line, input=stdin, capture_output=True, text=True)


def test_a_signature_has_its_reach_rate_cost_and_days(shop):
    found = signature_of(shop, made.NEW)
    assert (found.prs, found.changes, found.authors, found.jobs, found.runners) == (2, 2, 1, 1, 2)
    # Six jobs ran from its first sighting on.
    assert (found.failures, found.runs, found.minutes) == (2, 6, 20)
    assert found.daily == {date(2026, 2, 10): 2}
    assert (found.first_seen.hour, found.last_seen.hour) == (3, 8)
    assert found.first_commit == record(1, 40, hour=3, pr=4001)["head_sha"]


@pytest.mark.parametrize("trend", ["new", "growing", "back", "gone", "steady"])
def test_each_trend_is_told(shop, trend):
    error = getattr(made, trend.upper())
    assert signature_of(shop, error).trend == trend
    assert {found.trend for found in shop.signatures(trend=trend)} == {trend}


def test_only_a_runner_beyond_chance_is_named(shop):
    named = {found.id: found.concentration for found in shop.signatures() if found.concentration}
    assert list(named) == [signature_of(shop, made.DISK).id]
    assert named.popitem()[1][0].startswith("13 of 13 on runner linux-full, which ran 1")


def test_a_job_with_one_runner_does_not_blame_that_runner(tmp_path):
    gpu = [record(n, n, made.DISK if n % 2 else None, pr=n, name="gpu", runnerName="gpu-1") for n in range(1, 30)]
    cpu = [record(100 + n, n // 10, pr=n, runnerName=f"cpu-{n % 5}") for n in range(1, 300)]
    assert signature_of(triage_with(tmp_path, gpu + cpu), made.DISK).concentration == ()


def test_the_template_marks_what_varies_and_the_title_counts_tests(shop):
    assert signature_of(shop, made.GROWING).template.endswith("orders pool after <duration>")
    title = signature_of(shop, made.TWO_TESTS).title
    assert title == "LedgerError: the ledger does not balance after the refund (in 2 tests)"


def test_generic_lines_stay_out_of_rankings(shop):
    assert not any(found.generic for found in shop.signatures())
    assert [found.generic for found in shop.signatures(generic=True, sort="failures")][-2:] == [False, True]


def test_without_passed_jobs_or_times_there_is_no_rate_and_no_date(tmp_path):
    records = [{"id": number, "name": "unit", "failure_lines": [made.DISK]} for number in range(5)]
    (found,) = triage_with(tmp_path, records).signatures()
    assert (found.failures, found.rate, found.first_seen, found.daily, found.trend) == (5, None, None, {}, "steady")


def test_a_job_with_two_signatures_shares_its_minutes(tmp_path):
    triage = triage_with(tmp_path, [record(1, 1, [made.DISK, made.NEW], minutes=30)])
    assert [found.minutes for found in triage.signatures()] == [15, 15]


@pytest.mark.parametrize(
    "search",
    [
        "ORDERS pool",
        "PoolTimeoutError: no free slot in the orders pool after 45.5s",
        "Running\n2026-02-11T01:02:03.0000000Z PoolTimeoutError: no free slot in the orders pool after 2s\nDone",
        "it says PoolTimeoutError, no free slot in the orders pool, help",
    ],
)
def test_search_finds_words_and_pasted_errors(shop, search):
    assert [found.title.partition(":")[0] for found in shop.signatures(search)] == ["PoolTimeoutError"]


def test_search_finds_nothing_for_an_unknown_error(shop):
    assert shop.signatures("ZeroDivisionError: division by zero in the tax table") == []


def test_filters_and_sorts(shop):
    everything = shop.signatures()
    assert [found.prs for found in everything] == sorted((found.prs for found in everything), reverse=True)
    assert shop.signatures(sort="rate")[0].id == signature_of(shop, made.NEW).id
    assert set(everything_but(everything, shop.signatures(recurring=True))) == {signature_of(shop, made.ONE_OFF).id}
    assert len(everything_but(everything, shop.signatures(days=7))) == 2
    assert (shop.signatures(job="UNI"), shop.signatures(job="docs")) == (everything, [])
    shop.label(everything[0].id, "UNSTABLE")
    assert [(found.id, found.reviewed) for found in shop.signatures(verdict="unstable")] == [(everything[0].id, True)]


def test_a_period_has_its_own_figures_and_ranking(shop):
    assert shop.signatures(sort="minutes")[0].id == signature_of(shop, made.STEADY).id
    first = shop.signatures(days=7, sort="minutes")[0]
    assert (first.id, first.prs, first.minutes) == (signature_of(shop, made.GROWING).id, 7, 70)


def test_a_signature_tells_its_onset_and_what_comes_with_it(tmp_path):
    triage = triage_with(tmp_path / ".failsig", made.story())
    race, pool, steady = (signature_of(triage, error).id for error in (made.RACE, made.GROWING, made.STEADY))
    told = json.loads(command(race, "--format", "json").stdout)
    assert made.story()[200]["head_sha"] in told["onset"]["commits"] and len(told["onset"]["commits"]) < 15
    assert (told["onset"]["rate_before"], told["together"]) == (0, [pool])
    assert (triage.signature(steady).onset, triage.signature(steady).together) == (None, ())
    for expected in (
        f"- Comes with: `{pool}`",
        f"[changes]({told['onset']['compare_url']})",
        "\n    failsig repeat tests/test_queue.py::test_drain -- COMMAND\n",
        f"--good {told['onset']['before']} --bad {told['onset']['latest']} -- COMMAND\n",
    ):
        assert expected in told["ticket_text"]


def everything_but(everything, some):
    return [found.id for found in everything if found.id not in [other.id for other in some]]


def test_the_overrides_file_shows_and_a_broken_one_only_warns(shop, tmp_path, caplog):
    new, file = signature_of(shop, made.NEW).id, tmp_path / "failsig-overrides.toml"
    file.write_text(f'[[override]]\nsignature = "{new}"\nverdict = "UNSTABLE"\nticket = "SHOP-1"')
    assert [(found.id, found.ticket) for found in shop.signatures(verdict="UNSTABLE")] == [(new, "SHOP-1")]
    file.write_text("[[")
    assert shop.signatures(verdict="UNSTABLE") == []
    assert "overrides are not shown" in caplog.text


def test_an_expired_verdict_is_not_shown(shop):
    shop.label(signature_of(shop, made.NEW).id, "UNSTABLE", expires="2026-02-10", title="Money moved")
    add(shop, [record(9000, 41)])
    found = signature_of(shop, made.NEW)
    assert (found.title, found.reviewed, found.verdict == Verdict.UNSTABLE) == ("Money moved", False, False)


@pytest.mark.parametrize("wrong", [{"sort": "size"}, {"trend": "up"}, {"verdict": "maybe"}, {"days": 0}])
def test_a_wrong_filter_is_refused(shop, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        shop.signatures(**wrong)


def test_the_detail_has_examples_places_and_links(shop):
    detail = shop.signature(signature_of(shop, made.STEADY).id)
    example = detail.examples[0]
    assert example.tail[example.failure_line] == made.STEADY
    assert [(place.name, place.failures) for place in detail.jobs] == [("unit", 20)]
    assert detail.latest[0].pr_url == "https://github.com/example/shop/pull/4000"
    assert detail.first.job_id == "200"
    assert "on 20 PRs; 200 CI minutes lost" in detail.ticket_text


def test_the_rate_and_its_job_count_the_same_runs_of_a_sharded_job(tmp_path):
    jobs = [
        record(f"{day}-{n}", day, made.DISK if (day % 3, n) == (0, 1) else None, pr=day, name=f"test (unit, {n}, 2)")
        for day in range(3, 12)
        for n in (1, 2)
    ]
    triage = made.triage_with(tmp_path, jobs)
    detail = triage.signature(triage.signatures()[0].id)
    assert [(place.failures, place.runs) for place in (detail.signature, *detail.jobs)] == [(3, 9), (3, 9)]


def test_members_that_read_alike_say_what_tells_them_apart(tmp_path):
    jobs = [record(n, n, made.failed_test(f"t.py::test_drain[{size}]"), pr=n) for n, size in enumerate(("s", "xl"), 1)]
    triage = made.triage_with(tmp_path, jobs)
    assert sorted(own.detail for own in triage.signature(triage.signatures()[0].id).variants) == ["[s]", "[xl]"]


def test_a_merged_id_resolves_and_the_odd_member_comes_first(shop):
    kept, merged = signature_of(shop, made.DISK).id, signature_of(shop, made.ONE_OFF).id
    shop.merge(kept, merged, author="ada")
    detail = shop.signature(merged)
    assert (detail.signature.id, detail.merged_from, detail.signature.failures) == (kept, (merged,), 14)
    assert [variant.message for variant in detail.variants] == [made.ONE_OFF, made.DISK]
    assert [correction.author for correction in detail.corrections] == ["ada"]
    assert shop.signatures(merged)[0].id == kept


def test_a_listed_fingerprint_can_be_split_off_and_both_parts_say_so(shop):
    before = shop.signature(signature_of(shop, made.TWO_TESTS).id)
    _, new = shop.split(before.signature.id, before.variants[1].fingerprint)
    assert shop.signature(before.signature.id).split_into == (new,)
    part = shop.signature(new)
    assert (part.split_from, part.corrections[0].kind) == (before.signature.id, "split")
    assert part.related[0].id == before.signature.id


def test_a_signature_whose_jobs_were_pruned_is_unlisted_but_resolves(shop):
    gone = signature_of(shop, made.GONE).id
    shop.prune(10)
    assert gone not in [found.id for found in shop.signatures()]
    assert shop.signature(gone).signature.failures == 0


def test_unclustered_failures_are_warned_of(shop, caplog):
    add(shop, [record(9000, 41, "KeyError: 'scone'", pr=9000)])
    assert shop.signatures("scone") == []
    assert "failsig cluster" in caplog.text


def test_the_command_lists_searches_and_shows(shop):
    disk = signature_of(shop, made.DISK)
    assert "2 of 8 signatures" in command("--limit", "2").stdout
    listed = json.loads(command("--search", "-", "--format", "json", stdin=made.DISK).stdout)
    assert [(entry["id"], entry["prs"], entry["daily"]["2026-01-04"]) for entry in listed["signatures"]] == [
        (disk.id, 13, 1)
    ]
    shop.label(disk.id, note="\x1b[2Jwiped ##[error]x")
    shown = command(disk.id).stdout
    assert shop.signature(disk.id).variants[0].fingerprint in shown
    assert "wiped" in shown and "\x1b" not in shown and "##[" not in shown


def test_the_command_names_an_unknown_id(shop):
    done = command("nothing")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no signature 'nothing'" in done.stderr
