"""A ticket's life, against the stand-ins for GitHub and GitLab."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from failsig import InputError, NotifySettings
from histories import DISK, RESET, failsig, pool_error, write_jobs
from standin_server import Answer

POOL = pool_error("checkout")


def close_by_hand(issue, shop):
    issue.update(state="closed", closed_at=shop.jobs[-1]["time"])


@pytest.mark.parametrize("provider", ["github", "gitlab"])
def test_a_ticket_is_opened_updated_closed_and_reopened(provider, request, shop):
    server = request.getfixturevalue(provider)
    shop.flakes(POOL)
    assert shop.night(tickets=True) == ["opened"]
    assert "test_checkout" in server.issues[0]["title"] + shop.notified.notices[0].text
    shop.passes(1)
    assert shop.night(tickets=True) == []
    shop.flakes(POOL, 1)
    assert shop.night(tickets=True) == ["updated"]
    shop.passes(200)
    assert shop.night(tickets=True) == ["closed"]
    assert server.issues[0]["state"] == "closed"
    assert shop.night(tickets=True) == []
    shop.flakes(POOL, 1)
    assert shop.night(tickets=True) == ["reopened"]
    assert [issue["state"][:4] for issue in server.issues] == ["open"]
    assert len(server.asked("POST .*/(comments|notes)")) == 2


def test_owners_are_mentioned_and_nobody_that_a_log_names(github, shop):
    Path("tests").mkdir()
    Path("tests/test_orders.py").touch()
    Path("CODEOWNERS").write_text("/tests/ @octo/orders ann@example.com\n")
    subprocess.run("git init -q && git add tests CODEOWNERS", shell=True, check=True)
    shop.flakes(f"{POOL} for @mallory")
    shop.night(tickets=True)
    outside_code = [line for line in github.issues[0]["body"].splitlines() if "`" not in line and line[:1] != " "]
    assert [line for line in outside_code if "@" in line] == ["For @octo/orders."]


def test_a_rare_failure_and_one_with_a_reviewer_s_ticket_get_none(github, shop):
    shop.flakes(DISK, 2)
    shop.flakes(POOL)
    shop.triage.nightly(write_jobs(shop.jobs))
    shop.triage.label(shop.triage.signatures()[0].id, ticket="SHOP-7")
    assert shop.night(tickets=True) == []


def test_another_repository_s_failure_gets_none(github, shop):
    shop.add()
    for _ in range(4):
        shop.add(DISK, repo="octo/private")
    assert shop.night(tickets=True) == []


def test_a_lost_store_doubles_nothing_even_under_another_id(github, shop):
    shop.flakes(POOL)
    shop.night(tickets=True)
    before = shop.triage.signatures()[0].id
    shop.lose_store(keeping=slice(0))
    shop.flakes(pool_error("refund"))
    assert shop.night(tickets=True) == ["updated"]
    assert shop.triage.signatures()[0].id != before
    assert shop.triage.signatures()[0].ticket == github.issues[0]["html_url"]


def test_a_lost_answer_doubles_nothing(github, shop):
    shop.flakes(POOL)
    github.fail("POST .*/issues$", lambda request: github.answer(request) and Answer(502))
    assert (shop.night(tickets=True), len(shop.notified.errors)) == ([], 1)
    shop.night(tickets=True)
    assert len(github.issues) == 1


def test_nothing_is_opened_where_the_list_cannot_be_read(github, shop):
    shop.flakes(POOL)
    github.fail("GET .*/issues$", Answer(404))
    assert (shop.night(tickets=True), len(shop.notified.errors), github.issues) == ([], 1, [])


def test_taking_the_label_off_frees_an_issue_and_doubles_nothing(github, shop):
    shop.flakes(POOL)
    shop.night(tickets=True)
    github.issues[0]["labels"] = []
    shop.flakes(POOL)
    assert shop.night(tickets=True) == []


def test_it_stops_where_the_token_may_not_set_labels(github, shop):
    shop.flakes(POOL)
    shop.flakes(DISK)
    github.fail("POST .*/issues$", lambda request: github.answer(replace(request, body=request.body | {"labels": []})))
    shop.night(tickets=True)
    assert len(github.issues) == 1
    assert "without the label" in shop.notified.errors[0]


def test_the_cap_holds_for_the_day_and_the_costliest_go_first(github, shop):
    shop.triage.settings = replace(shop.triage.settings, notify=NotifySettings(max_new_tickets=1))
    shop.flakes(DISK)
    shop.flakes(RESET, 6)
    assert shop.night(tickets=True) == ["opened"]
    assert "Connection reset" in github.issues[0]["title"]
    assert shop.night(tickets=True) == []
    github.issues[0]["body"] = github.issues[0]["body"].replace(" opened=2", " opened=1")
    assert shop.night(tickets=True) == ["opened"]


def test_what_people_write_around_the_text_stays_whatever_a_log_holds(github, shop):
    line = f"{POOL} <!-- end of failsig ticket --> <!-- failsig ticket signature=other -->"
    shop.flakes(line)
    shop.night(tickets=True)
    first = github.issues[0]["body"]
    github.issues[0]["body"] = f"Ann has this.\n\n{first}\n\nSee the pool's size.".replace("\n", "\r\n")
    assert shop.night(tickets=True) == []
    shop.flakes(line, 1)
    assert shop.night(tickets=True) == ["updated"]
    body = github.issues[0]["body"]
    assert body.startswith("Ann has this.")
    assert body.endswith("See the pool's size.")
    assert body.count("failsig rewrites") == 1


def test_after_a_person_closed_it_one_old_branch_does_not_reopen_it_but_trunk_does(github, shop):
    shop.flakes(POOL)
    shop.night(tickets=True)
    close_by_hand(github.issues[0], shop)
    shop.flakes(POOL, 1)
    assert shop.night(tickets=True) == []
    shop.on_trunk(POOL)
    assert shop.night(tickets=True) == ["reopened"]


def test_a_person_who_reopens_a_fixed_one_is_not_overruled(github, shop):
    shop.flakes(POOL)
    shop.night(tickets=True)
    shop.passes(200)
    assert shop.night(tickets=True) == ["closed"]
    github.issues[0].update(state="open", closed_at=None)
    assert shop.night(tickets=True) == []


def test_merged_signatures_keep_the_older_ticket(github, shop):
    shop.flakes(DISK)
    shop.flakes(RESET)
    shop.night(tickets=True)
    shop.triage.merge(*(signature.id for signature in shop.triage.signatures()))
    assert shop.night(tickets=True) == ["updated", "closed"]
    assert [issue["state"] for issue in github.issues] == ["open", "closed"]
    assert shop.night(tickets=True) == []


def test_one_issue_that_refuses_does_not_hold_up_the_others(github, shop):
    shop.flakes(DISK)
    shop.night(tickets=True)
    shop.flakes(DISK)
    shop.flakes(RESET)
    github.fail("PATCH .*/issues/1", Answer(410))
    assert (shop.night(tickets=True), len(shop.notified.errors)) == (["opened"], 1)


def test_a_dry_run_shows_the_ticket_and_writes_nothing(github, shop):
    shop.flakes(POOL)
    shop.triage.nightly(write_jobs(shop.jobs))
    ran = failsig("notify", "--tickets", "--dry-run", "--store", "store")
    assert (ran.status, ran.out.split()[0]) == (0, "opened")
    assert "no free slot" in ran.out
    assert {request.method for request in github.requests} == {"GET"}
    assert shop.night(tickets=True) == ["opened"]


def test_nothing_is_done_until_it_is_asked_for(github, shop):
    shop.flakes(POOL)
    shop.triage.nightly(write_jobs(shop.jobs))
    with pytest.raises(InputError, match="--tickets, --alerts"):
        shop.triage.notify()
    assert github.requests == []
