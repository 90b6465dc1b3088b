"""The pages under `failsig serve`, in a real browser."""

import hashlib
import hmac
import json
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

import report_history as made
import standin_github
from report_history import add, failed_test, flakes, record, signature_of
from report_servers import proxy_to

pytest.importorskip("fastapi", reason="the service needs the extra `serve`")

LEFT = "\ue012"
TOKEN = "a-token-for-these-tests"
UNSEEN = "AttributeError: 'Basket' object has no attribute 'coupons'"


def post(address, **given):
    return httpx.post(address, trust_env=False, timeout=60, **given).raise_for_status().json()


def test_a_click_on_a_verdict_changes_the_next_score(browser, shop):
    with made.serving(shop) as address:

        def next_verdict():
            job = record(9000, 41, made.NEW, pr=9000)
            return post(f"{address}v1/score", json=job)["jobs"][0]["verdict"]

        before = next_verdict()
        browser.open(address)
        browser.one("#search").send_keys("format_total\n")
        browser.until(lambda: (titles := browser.titles()) and all("format_total" in title for title in titles))
        browser.click("#results td a.title")
        browser.click("button[value=FLAKY]")
        browser.shows("set by a reviewer")
        assert (before != "FLAKY", next_verdict()) == (True, "FLAKY")
        browser.click("#notice span button")
        browser.shows("Undone", "#notice")
        assert next_verdict() == before


def test_merge_and_split_with_a_click_behind_a_token(browser, shop):
    kept, other = signature_of(shop, made.TWO_TESTS).id, signature_of(shop, made.ONE_OFF).id
    with made.serving(shop, token="a-token-for-these-tests") as address:
        browser.open(f"{address.replace('//', '//ada:a-token-for-these-tests@')}#/signatures/{kept}")
        browser.click("#split")
        browser.shows("Not saved: name some of the 2 fingerprints", "#notice")
        browser.click("[name=fingerprint]")
        browser.click("#split")
        browser.shows("They are now", "#notice")
        browser.one("[name=other]").send_keys(f"{other}\n")
        browser.shows(f"Merged from {other}")
    assert [(done.kind, done.author) for done in shop.corrections()] == [("split", "ada"), ("merge", "ada")]


def test_a_verdict_takes_along_the_ticket_the_note_and_the_expiry(browser, shop):
    key = signature_of(shop, made.NEW).id
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{key}")
        browser.one("[name=ticket]").send_keys("SHOP-7")
        browser.one("[name=note]").send_keys("A race in the import")
        browser.run("document.querySelector('[name=expires]').value = '2026-03-31'")
        browser.click("button[value=FLAKY]")
        browser.shows("until 2026-03-31", ".figures")
        browser.open(f"{address}#/signatures?q={key}")
        browser.shows("until 2026-03-31")
    review = shop.signature(key).review
    assert (review.verdict, review.ticket, review.note) == ("FLAKY", "SHOP-7", "A race in the import")
    assert len(shop.corrections()) == 1


def test_enter_in_a_field_saves_and_gives_no_verdict(browser, shop):
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{signature_of(shop, made.NEW).id}")
        browser.one("[name=note]").send_keys("Look at this\n")
        browser.shows("Look at this", "blockquote")
    assert [done.details for done in shop.corrections()] == [{"note": "Look at this"}]


def test_a_double_click_is_one_correction_and_one_undo_takes_it_back(browser, shop):
    from selenium.webdriver import ActionChains

    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{signature_of(shop, made.NEW).id}")
        browser.one("[name=note]").send_keys("Twice")
        ActionChains(browser.driver).double_click(browser.one("button[value=FLAKY]")).perform()
        ActionChains(browser.driver).double_click(browser.one("#notice span button")).perform()
        browser.shows("Undone", "#notice")
    assert [bool(done.undone_at) for done in shop.corrections()] == [True]


def test_the_page_says_when_a_label_has_expired_or_is_overruled(browser, shop):
    old, overruled = signature_of(shop, made.DISK).id, signature_of(shop, made.NEW).id
    shop.label(old, "FLAKY", expires="2026-02-10", author="ada")
    add(shop, [record(9000, 41)])
    shop.label(overruled, "FLAKY", author="ada")
    Path("failsig-overrides.toml").write_text(f'[[override]]\nsignature = "{overruled}"\nverdict = "REAL"')
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{old}")
        browser.shows("The verdict FLAKY by ada expired on 2026-02-10.")
        browser.open(f"{address}#/signatures/{overruled}")
        browser.shows("The label FLAKY by ada has no effect: failsig-overrides.toml overrules it with REAL.")
        browser.shows("set in the overrides file", ".figures")


def test_many_signatures_are_merged_in_one_trip(browser, shop):
    before = shop.signatures()
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures?trend=any&show=all")
        browser.click("[type=checkbox]")
        browser.click(".merge-bar button")
        browser.click("#merge-ticked")
        browser.shows("Merged", "#notice")
    (merge,) = shop.corrections()
    assert (merge.subject, len(merge.details["merged"]), len(shop.signatures())) == (before[0].id, len(before) - 1, 1)


def test_a_test_is_released_and_quarantined_with_a_click(browser, shop):
    add(shop, flakes(failed_test("test_q.py::test_drain"), range(36, 40)))
    with made.serving(shop) as address:
        browser.open(f"{address}#/tests?q=drain")
        browser.click("td a.title")
        browser.click("button[value=release]")
        browser.shows("released it from quarantine")
        assert shop.tests("test_drain", quarantined=True) == []
        browser.one("[name=ticket]").send_keys("SHOP-7\n")
        browser.shows("put it in quarantine")
    assert [test.ticket for test in shop.tests("test_drain", quarantined=True)] == ["SHOP-7"]


def test_a_posted_trunk_failure_reaches_an_open_page_with_its_signature(browser, shop):
    with made.serving(shop) as address:
        browser.open(address)
        browser.shows("Trunk is green", ".trunk")
        post(f"{address}v1/jobs", json=record(9000, 41, UNSEEN))
        browser.shows("Trunk is red", ".trunk")
        browser.until(lambda: browser.click(".trunk a.title") or True)
        browser.shows(UNSEEN, "h1")
    browser.shows("does not answer", "#stale")


def redrawn(browser, act):
    heading = browser.one("h1")
    act()
    browser.until(lambda: browser.one("h1") != heading)


def test_a_refresh_keeps_what_is_typed_the_cursor_and_open_lists(browser, shop):
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{signature_of(shop, made.STEADY).id}")
        browser.click("summary")
        browser.one("[name=note]").send_keys("Half a thought", *[LEFT] * 8)
        redrawn(browser, lambda: post(f"{address}v1/jobs", json=record(9000, 41)))
        browser.driver.switch_to.active_element.send_keys(" good")
        assert browser.one("[name=note]").get_property("value") == "Half a good thought"
        assert browser.one("details").get_property("open")


def test_merge_split_and_undo_keep_what_is_typed_elsewhere(browser, shop):
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{signature_of(shop, made.TWO_TESTS).id}")
        browser.one("[name=note]").send_keys("Half a thought")
        browser.click("[name=fingerprint]")
        redrawn(browser, lambda: browser.one("[name=other]").send_keys(f"{signature_of(shop, made.ONE_OFF).id}\n"))
        assert browser.one("[name=other]").get_property("value") == ""
        redrawn(browser, lambda: browser.click("#split"))
        browser.shows("They are now", "#notice")
        redrawn(browser, lambda: browser.click("#notice span button"))
        assert browser.one("[name=note]").get_property("value") == "Half a thought"


def test_a_page_that_is_behind_does_not_overwrite_a_colleague(browser, shop):
    key = signature_of(shop, made.NEW).id
    shop.label(key, "FLAKY", author="bao")
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{key}")
        browser.run("document.querySelector('[name=expires]').value = '2026-03-31'")
        redrawn(browser, lambda: shop.label(key, "REAL", author="ada"))
        browser.click("#save-label")
        browser.shows(f"there is a newer decision: ada labelled signature {key}: verdict REAL", "#notice")
        assert len(shop.corrections()) == 2
        browser.click("#save-label")
        browser.shows("until 2026-03-31", ".figures")
    assert (shop.signature(key).review.verdict, shop.corrections()[-1].details) == ("REAL", {"expires": "2026-03-31"})


def test_keeping_a_test_in_quarantine_keeps_its_expiry_and_releasing_it_does_not(browser, shop):
    name = shop.tests()[0].name
    shop.quarantine(name, expires="2026-03-31")
    with made.serving(shop) as address:
        browser.open(f"{address}#/tests/{quote(name, safe='')}")
        browser.one("[name=note]").send_keys("Still flaky")
        for action in ("add", "release"):
            redrawn(browser, lambda action=action: browser.click(f"button[value={action}]"))
    assert [done.details.get("expires") for done in shop.corrections()] == ["2026-03-31", "2026-03-31", None]


def test_a_verdict_on_a_part_is_not_shown_for_the_whole(browser, shop):
    whole, other = signature_of(shop, made.DISK).id, signature_of(shop, made.NEW).id
    odd = shop.signature(other).variants[0].fingerprint
    shop.merge(whole, other)
    split, part = shop.split(whole, odd)
    shop.label(part, "UNSTABLE", author="ada")
    shop.undo(split.number)
    with made.serving(shop) as address:
        assert post(f"{address}v1/score", json=record(9000, 41, made.DISK, pr=9000))["jobs"][0]["verdict"] != "UNSTABLE"
        browser.open(f"{address}#/signatures/{whole}")
        browser.shows("The verdict UNSTABLE by ada holds for 1 of its 2 fingerprints")
        assert browser.one(".figures .verdict").text != "UNSTABLE"


def test_a_merge_says_first_what_it_will_excuse(browser, shop):
    flaky, real = signature_of(shop, made.STEADY).id, signature_of(shop, made.NEW).id
    shop.label(flaky, "FLAKY")
    warning = f"the label FLAKY of {flaky} also excuses {real} (now REAL)"
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures")
        for key in (flaky, real):
            browser.click(f"[value='{key}']")
        assert warning in browser.one(".merge-bar").text
        browser.open(f"{address}#/signatures/{real}")
        browser.one("[name=other]").send_keys(flaky)
        assert warning in browser.one("#merge-ids").text


def test_an_error_is_in_words_keeps_the_text_covers_no_button_and_goes(browser, shop):
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{signature_of(shop, made.NEW).id}")
        browser.run("document.querySelector('[name=note]').value = 'x'.repeat(2001)")
        # Timers run ten times as fast.
        browser.run("const wait = setTimeout; window.setTimeout = (act, ms) => wait(act, ms / 10)")
        browser.click("#save-label")
        read = "const notice = document.getElementById('notice'); return [notice.innerText, notice.offsetTop]"
        text, top = browser.until(lambda: (found := browser.run(read))[0] and found)
        assert text.startswith("Not saved: the note has 2,001 characters; the limit is 2,000.") and top < 50
        browser.until(lambda: not browser.one("#notice").text)
        assert len(browser.one("[name=note]").get_property("value")) == 2001


def test_a_title_pasted_in_place_of_an_id_is_refused_in_words(browser, shop):
    with made.serving(shop) as address:
        browser.open(f"{address}#/signatures/{signature_of(shop, made.NEW).id}")
        browser.one("[name=other]").send_keys("test_queue.py::test_" + "drain" * 20 + "\n")
        browser.shows("Not saved: the store has no signature", "#notice")


def test_a_login_is_the_author_whatever_the_body_says(shop):
    with made.serving(shop, token=TOKEN) as address:
        path, body = f"{address}v1/signatures/{signature_of(shop, made.NEW).id}/label", {"note": "x", "author": "bao"}
        assert post(path, json=body, auth=("ada", TOKEN))["author"] == "ada"
        assert post(path, json=body, headers={"Authorization": f"Bearer {TOKEN}"})["author"] == "bao"


def test_a_webhooks_delivery_reaches_the_page_with_the_error_from_its_log(browser, shop, monkeypatch):
    with standin_github.GitHubStandIn() as github, made.serving(shop, webhook_secret="shared") as address:
        monkeypatch.setenv("GITHUB_API_URL", github.url)
        monkeypatch.setenv("GITHUB_TOKEN", standin_github.TOKEN)
        run = github.add_run("broken", {"unit": UNSEEN})
        event = {"action": "completed", "repository": run["repository"], "workflow_job": github.jobs[run["id"]][0]}
        body = json.dumps(event).encode()
        signature = "sha256=" + hmac.new(b"shared", body, hashlib.sha256).hexdigest()
        browser.open(address)
        headers = {"X-GitHub-Event": "workflow_job", "X-Hub-Signature-256": signature}
        post(f"{address}v1/webhooks/github", content=body, headers=headers)
        browser.shows(UNSEEN, ".trunk.red")


def test_login_and_review_work_behind_a_proxy_with_a_prefix(browser, shop):
    key = signature_of(shop, made.NEW).id
    with made.serving(shop, token=TOKEN) as inner, proxy_to(inner, prefix="/ci/failsig/") as address:
        assert httpx.get(address, trust_env=False).headers["www-authenticate"].startswith("Basic")
        assert httpx.get(address, trust_env=False, auth=("ada", "wrong")).status_code == 401
        browser.open(f"{address.replace('//', f'//ada:{TOKEN}@')}#/signatures/{key}")
        browser.click("button[value=REAL]")
        browser.shows("set by a reviewer")
    assert [(done.author, done.subject) for done in shop.corrections()] == [("ada", key)]
