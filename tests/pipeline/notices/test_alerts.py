"""Alerts, as a webhook on loopback gets them."""

import json

import pytest

from failsig import InputError
from histories import GENERIC, IMPORT, failsig, pool_error, write_jobs
from standin_server import Answer, StandIn

POOL = pool_error("checkout")
PATH = "/hooks/a-secret-part"


@pytest.fixture
def hook(monkeypatch, waits):
    with StandIn() as server:
        server.files[PATH] = b"ok"
        monkeypatch.setenv("FAILSIG_ALERT_URL", server.url + PATH)
        yield server


@pytest.mark.parametrize("provider", ["github", "gitlab"])
def test_a_broken_trunk_is_told_once_with_its_suspects_and_so_is_its_repair(provider, request, shop, hook):
    server = request.getfixturevalue(provider)
    good, untested, bad = shop.on_trunk(), "a" * 40, shop.on_trunk(IMPORT)
    for number, sha in enumerate((good, untested, bad), 10):
        server.add_merged(sha, number, f"Change {number}")
    assert shop.night(alerts=True) == ["trunk_broken"]
    (alert,) = hook.requests[0].body["alerts"]
    assert (alert["last_good"], alert["first_bad"]) == (good, bad)
    assert [change["number"] for change in alert["pull_requests"]] == [11, 12]
    assert "teapot" in alert["text"]
    assert not {"authorization", "private-token"} & set(hook.requests[0].headers)
    shop.on_trunk(IMPORT)
    assert shop.night(alerts=True) == []
    repair = shop.on_trunk()
    assert shop.night(alerts=True) == ["trunk_repaired"]
    assert hook.requests[1].body["alerts"][0]["repaired_by"] == repair
    assert shop.night(alerts=True) == []
    assert len(hook.requests) == 2


def test_an_unknown_cause_is_told_too_and_needs_no_provider(shop, hook):
    shop.on_trunk()
    shop.on_trunk(GENERIC)
    assert shop.night(alerts=True) == ["trunk_broken"]
    assert "Cause unknown" in shop.notified.notices[0].text


def test_the_alert_goes_out_when_the_provider_is_down(github, shop, hook):
    shop.on_trunk()
    shop.on_trunk(IMPORT)
    github.fail("GET", *[Answer(404)] * 9)
    assert shop.night(alerts=True, tickets=True) == ["trunk_broken"]


def test_a_breakage_that_nobody_was_told_of_ends_in_silence(shop, hook):
    for line in (None, IMPORT, None):
        shop.on_trunk(line)
    assert (shop.night(alerts=True), hook.requests) == ([], [])


def test_a_new_flake_is_told_once_and_is_no_broken_trunk(shop, hook):
    shop.passes(3)
    shop.flakes(POOL, 1)
    assert shop.night(alerts=True) == []
    shop.flakes(POOL, 2)
    assert shop.night(alerts=True) == ["new_flake"]
    shop.on_trunk(POOL)
    assert shop.night(alerts=True) == []


def test_a_growing_flake_is_told(shop, hook):
    for _ in range(4):
        shop.flakes(POOL, 1)
        for _ in range(170):
            shop.add()
    shop.flakes(POOL, 1)
    assert shop.night(alerts=True) == []
    shop.flakes(POOL, 14)
    assert shop.night(alerts=True) == ["growing_flake"]


def test_an_alert_that_did_not_arrive_is_sent_again_and_the_address_stays_secret(shop, hook):
    shop.on_trunk(IMPORT)
    shop.triage.nightly(write_jobs(shop.jobs))
    hook.fail("POST", Answer(500), Answer(302, headers={"Location": "/elsewhere"}))
    ran = failsig("notify", "--alerts", "--store", "store")
    assert ran.status == 3
    assert "answered 302" in ran.err
    assert "secret" not in ran.out + ran.err
    assert shop.night(alerts=True) == ["trunk_broken"]


def test_a_dry_run_sends_nothing_and_forgets(shop, hook):
    shop.on_trunk(IMPORT)
    assert (shop.night(alerts=True, dry_run=True), hook.requests) == (["trunk_broken"], [])
    assert shop.night(alerts=True) == ["trunk_broken"]


def test_slack_gets_a_log_s_text_only_as_plain_text(shop, hook):
    shop.on_trunk(f"{IMPORT} <!channel>", name="tests <!here>")
    shop.night(alerts=True, alert_format="slack")
    message = hook.requests[0].body
    parts = message["blocks"][0]["elements"][0]["elements"]
    assert message["text"] == "Trunk is broken in octo/app"
    assert {part["type"] for part in parts} == {"text", "link"}
    assert "<!here>" in json.dumps([part for part in parts if part["type"] == "text"])


def test_a_missing_address_is_named(shop, monkeypatch):
    monkeypatch.delenv("FAILSIG_ALERT_URL", raising=False)
    shop.on_trunk()
    with pytest.raises(InputError, match="FAILSIG_ALERT_URL"):
        shop.night(alerts=True)
