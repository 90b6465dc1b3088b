from pathlib import Path
from urllib.parse import quote

import pytest

import report_history as made
from report_history import add, failed_test, flakes, passes, record, signature_of, triage_with
from report_servers import serving_folder

DRAIN = "tests/test_queue.py::test_drain"
JENKINS_POLICY = "sandbox; default-src 'none'; img-src 'self'; style-src 'self';"
MARKUP = """</script></textarea><!--<img src=x onerror="document.title='ran'"><blink>'{{7*7}}"""


def report_of(triage):
    return triage.report().as_uri()


def test_search_then_open_a_signature_by_keyboard(browser, shop):
    browser.open(report_of(shop))
    assert made.NEW in browser.one(".card.news").text
    browser.one("main").send_keys("/")
    browser.driver.switch_to.active_element.send_keys("12:01:07 curl: (35) Recv failure: Connection reset by peer\n")
    browser.shows("1 signature.")
    browser.one("#results td a.title").send_keys("\n")
    assert browser.one("mark").text == made.STEADY
    assert browser.driver.current_url.endswith(f"#/signatures/{signature_of(shop, made.STEADY).id}")
    assert browser.all('a[href="https://github.com/example/shop/pull/4000"]')
    assert "on 20 PRs" in browser.one("textarea").get_property("value")


def test_search_filters_and_sort_are_kept_in_the_address(browser, shop):
    browser.open(report_of(shop) + "#/signatures")
    assert not {made.ONE_OFF, made.GONE, made.GENERIC} & set(browser.titles())
    browser.click("[role=status] a")
    browser.until(lambda: {made.ONE_OFF, made.GONE} <= set(browser.titles()))
    browser.one("#search").send_keys("errno")
    browser.choose("sort", "last-seen")
    assert browser.titles() == [made.BACK, made.DISK]
    browser.choose("sort", "first-seen")
    browser.open(browser.driver.current_url)
    assert (browser.titles(), browser.one("#search").get_property("value")) == ([made.DISK, made.BACK], "errno")


def test_an_old_id_leads_to_its_signature_and_an_unknown_one_is_explained(browser, shop):
    kept, merged = signature_of(shop, made.DISK).id, signature_of(shop, made.ONE_OFF).id
    shop.merge(kept, merged)
    browser.open(f"{report_of(shop)}#/signatures/{merged}")
    assert browser.one("h1").text == made.DISK
    browser.open(f"{report_of(shop)}#/signatures/constructor")
    assert "no signature constructor" in browser.one("main").text


def test_every_page_fits_a_phone_in_the_dark(browser, shop):
    browser.emulate(360, scheme="dark")
    address = report_of(shop)
    single = (f"signatures/{signature_of(shop, made.TWO_TESTS).id}", f"tests/{quote(shop.tests()[0].name, safe='')}")
    for page in ("", "signatures", "tests", "review", "health", *single):
        browser.open(f"{address}#/{page}")
        assert browser.one("h1").text != "Not shown"
        assert browser.driver.execute_script("return document.documentElement.scrollWidth") <= 360, page
    assert browser.one("body").value_of_css_property("background-color") == "rgba(17, 21, 27, 1)"


def test_as_jenkins_serves_it_the_page_has_trunk_and_what_to_fix_and_fits_a_phone(browser, shop):
    long = failed_test("tests/test_" + "replication_" * 9 + "lag.py::test_" + "x" * 70)
    add(shop, [record(9000, 41, long)])
    browser.emulate(360)
    with serving_folder(shop.report().parent, {"Content-Security-Policy": JENKINS_POLICY}) as address:
        browser.driver.get(f"{address}report.html")
        assert "Scripts are off" in (text := browser.one("main").text)
        assert browser.run("return document.documentElement.scrollWidth") <= 360
    assert "first bad commit" in text.partition("Trunk is red")[2]
    assert made.DISK in text.partition("Fix first")[2]
    # The policy's refusals of the page's own script and style.
    browser.driver.get_log("browser")


@pytest.mark.parametrize(("width", "height"), [(1280, 650), (375, 667)])
def test_the_first_screen_says_whether_trunk_is_red_what_is_new_and_what_to_fix_first(browser, shop, width, height):
    Path("CODEOWNERS").write_text("* @example/all")
    add(
        shop,
        [record(9000 + n, 41, f"KeyError: '{w}'", hour=n, name=w) for n, w in enumerate(("tax", "fee", "tip", "vat"))],
    )
    browser.emulate(width, height)
    browser.open(report_of(shop))
    for selector, text in ((".trunk h2", "Trunk is red"), (".news h2", "5 new"), ("td a.title", "KeyError")):
        found = browser.one(selector)
        assert (text in found.text, found.rect["y"] + found.rect["height"] < height) == (True, True), selector
    browser.click(".show-all")
    assert all(f"KeyError: '{word}'" in browser.one(".trunk").text for word in ("tax", "fee", "tip", "vat"))


def test_trunk_is_red_without_a_cause_and_then_repaired(browser, shop):
    add(shop, [record(9000, 41, made.GENERIC)])
    browser.open(report_of(shop))
    assert browser.one(".trunk h2").text == "Trunk is red, cause unknown"
    assert browser.all('.trunk a[href$="/job/9000"]') and browser.all('.trunk a[href*="/compare/"]')
    add(shop, [record(9001, 42)])
    browser.open(report_of(shop))
    assert browser.one(".trunk h2").text == "Trunk is green again"
    assert f"repaired 2026-02-12 12:10 by {record(0, 42)['head_sha'][:10]}" in browser.one(".trunk li").text


def test_the_trunk_card_blames_each_failure_on_its_own_commit_and_fix_first_leads_with_what_is_red(browser, tmp_path):
    vat, rebuild = failed_test("t.py::test_vat", "KeyError: 'vat'"), failed_test("t.py::test_rebuild")
    trunk = [record(n, n // 10, vat if 37 <= n <= 40 else rebuild if n > 40 else None, hour=n % 10) for n in range(43)]
    triage = triage_with(tmp_path / "store", trunk + flakes(made.GROWING, range(4), name="docs"))
    sha = [job["head_sha"][:10] for job in trunk]
    browser.open(report_of(triage))
    broken, repaired = (item.text for item in browser.all(".trunk li"))
    assert "test_rebuild" in broken and f"first bad {sha[41]} · last good {sha[40]}" in broken
    assert "test_vat" in repaired and f"by {sha[41]} · first bad {sha[37]}" in repaired
    assert [title[:16] for title in browser.titles()] == ["t.py::test_rebui", "PoolTimeoutError"]
    news = browser.one(".news").text.splitlines()
    assert [line[:20] for line in news if line.startswith("newt.py")] == ["newt.py::test_rebuil"]
    told = triage_with(tmp_path / "other", trunk[:39])
    add(told, trunk[39:])
    assert any(line.startswith("- repaired on trunk: t.py::test_vat") for line in told.nightly().changes)


def test_what_is_broken_only_in_an_unstable_job_does_not_lead_fix_first(browser, tmp_path):
    jobs = [record(day, day, made.DISK if day > 2 else None, name="test (next, 1, 1, unstable)") for day in range(10)]
    jobs += [record(100 + day, day, made.NEW if day > 7 else None) for day in range(10)]
    triage = triage_with(tmp_path / "store", jobs)
    browser.open(report_of(triage))
    assert (browser.titles(), browser.one("tbody").text.count("breaks trunk")) == ([made.NEW, made.DISK], 1)
    first, second = (triage.folder / "digest.md").read_text().partition("Fix first")[2].splitlines()[2:4]
    assert made.NEW in first and "breaks trunk" in first and "breaks trunk" not in second


def test_no_commit_is_blamed_for_a_flake_and_a_failure_that_came_before_says_so(browser, tmp_path):
    errors = [None, made.NEW, None, None, made.NEW]
    trunk = [record(day, day, error) for day, error in enumerate(errors, 10)] + [record(20, 14, made.RACE, name="e2e")]
    triage = triage_with(tmp_path / "store", trunk + flakes(made.RACE, range(5), name="e2e") + passes([5], name="e2e"))
    browser.open(report_of(triage))
    broken, flake = (item.text for item in browser.all(".trunk li")[:2])
    assert "first bad" in broken and "it also failed on 1 earlier commit" in broken
    assert "a known flake" in flake and "first bad" not in flake
    digest = (triage.folder / "digest.md").read_text().partition("Trunk is red")[2].partition("###")[0]
    assert (digest.count("first bad"), digest.count("1 earlier commit")) == (1, 1)


def test_the_news_has_its_own_periods_figures_with_scripts_and_without(browser, shop):
    browser.open(address := report_of(shop))
    news, lead = browser.one(".news").text, browser.one("td.lead").text
    browser.emulate(scripts=False)
    browser.driver.get("about:blank")
    browser.driver.get(address)
    plain = browser.one("main").text
    growing = plain.partition("Growing in the last 7 days")[2].partition("Back in")[0]
    assert "\n7 PRs · " in news and "on 7 PRs" in growing
    assert "on 1 PR;" in plain.partition("Back in the last 7 days")[2].partition("Fix first")[0]
    assert f"on {lead};" in plain.partition("Fix first")[2].splitlines()[2]


def test_without_scripts_trunk_has_all_its_errors(browser, shop):
    errors = [f"KeyError: '{word}'" for word in ("tax", "fee", "tip", "vat")]
    add(shop, [record(9000, 41, errors)])
    browser.emulate(scripts=False)
    browser.driver.get(report_of(shop))
    trunk = browser.one("main").text.partition("Trunk is red")[2].partition("first bad commit")[0]
    assert [error for error in errors if error in trunk] == errors


def test_on_a_phone_the_date_shows_and_trunks_error_says_what_it_is(browser, shop):
    test = "tests/test_replication.py::TestFollowerCatchesUp::test_after_a_snapshot_was_installed"
    add(shop, [record(9000, 41, failed_test(test, "KeyError: 'term'"))])
    browser.emulate(360, 667)
    browser.open(report_of(shop))
    assert "up to 2026-02-11" in browser.one("h1").text
    line = browser.one(".trunk .line")
    for side in ("Height", "Width"):
        assert line.get_property(f"scroll{side}") == line.get_property(f"client{side}")
    assert "KeyError: 'term'" in browser.one(".trunk .line").text


def test_a_search_keeps_the_period_and_the_owner_and_says_what_they_hide(browser, shop):
    Path("CODEOWNERS").write_text("* @Example/All")
    browser.open(f"{report_of(shop)}#/?days=7&owner=example/all")
    assert browser.titles() and browser.one("[name=owner]").get_property("value") == "@Example/All"
    browser.one("#search").send_keys(f"{made.GONE}\n")
    browser.shows("1 more match lies outside the last 7 days or the owner example/all.")
    assert browser.titles() == []
    browser.click(".warning a")
    browser.until(lambda: browser.titles() == [made.GONE])


def test_a_pasted_log_is_searched_whole_and_the_page_says_for_what(browser, shop):
    log = "\n".join(["Collecting the tests", made.GONE, *(f"test {n} of the shop passed" for n in range(2000))])
    paste = """const clipboardData = new DataTransfer(); clipboardData.setData("text", arguments[0]);
        document.getElementById("search").dispatchEvent(new ClipboardEvent("paste", { clipboardData }))"""
    browser.open(f"{report_of(shop)}#/signatures")
    browser.run(paste, log)
    assert browser.titles() == [made.GONE]
    assert "The search is for its 1 line with a known error" in browser.one("#notice").text


def test_tests_are_sorted_found_by_a_pasted_line_and_named_in_their_command(browser, tmp_path):
    def java(name, day):
        tail = f"[ERROR] com.example.shop.{name}  <<< FAILURE!\njava.lang.IllegalStateException: {name} is sealed"
        return record(f"{name}-{day}", day, pr=100 + day, conclusion="failure", log_tail=tail)

    jobs = [*(java("CartTest.testTotal", day) for day in (1, 2, 3)), java("VaultTest.testOpen", 9), *passes(range(10))]
    triage = triage_with(tmp_path / "store", jobs)
    browser.open(f"{report_of(triage)}#/tests")
    assert browser.titles() == ["CartTest.testTotal", "VaultTest.testOpen"]
    browser.choose("sort", "last-seen")
    assert browser.titles() == ["VaultTest.testOpen", "CartTest.testTotal"]
    for line in (
        "[ERROR]   CartTest>BaseTest.testTotal:41->check:7 IllegalState the basket is sealed",
        "testTotal(com.example.shop.CartTest)  Time elapsed: 0.3 s  <<< ERROR!",
    ):
        browser.open(f"{report_of(triage)}#/tests?q={quote(line)}")
        assert browser.titles() == ["CartTest.testTotal"]
        assert [test.name for test in triage.tests(line)] == ["com.example.shop.CartTest.testTotal"]
    browser.click("td a.title")
    browser.shows("failsig quarantine add com.example.shop.CartTest.testTotal")
    assert [row.text for row in browser.all(".narrow tbody tr")] == [
        "2026-01-04 72 70 1 1.4%",
        "2025-12-28 32 30 2 6.3%",
    ]


def test_a_signatures_page_tells_its_onset_what_comes_with_it_and_how_to_run_it(browser, tmp_path):
    triage = triage_with(tmp_path / "store", made.story())
    detail = triage.signature(signature_of(triage, made.RACE).id)
    browser.open(f"{report_of(triage)}#/signatures/{detail.signature.id}")
    text = browser.one("main").text
    assert f"Onset\n{detail.onset.earliest[:10]} to {detail.onset.latest[:10]}" in text
    assert browser.all(f"a[href='{detail.onset.compare_url}']")
    assert made.GROWING[:16] in text.partition("Nearly always comes with")[2].partition("Spread over")[0]
    assert f"failsig repeat {DRAIN} -- your test command" in text
    browser.click("nav a")
    browser.shows(f"Comes with {detail.together[0]}", "#results")


def test_the_period_changes_what_to_fix_first_and_follows_to_the_list(browser, shop):
    browser.open(report_of(shop))
    assert (browser.titles()[0], browser.one("td.lead").text) == (made.STEADY, "15 PRs")
    browser.choose("days", "7")
    assert (browser.titles()[0][:16], browser.one("td.lead").text) == ("PoolTimeoutError", "7 PRs")
    browser.click("nav a[href^='#/signatures']")
    browser.shows("Signatures", "h1")
    assert browser.one("td.lead").text == "7 PRs"
    browser.choose("days", "0")
    assert browser.one("td.lead").text == "20 PRs"


def test_tests_have_a_list_and_a_page_and_every_list_follows_the_owner(browser, shop):
    Path("CODEOWNERS").write_text("* @example/all\ntest_queue.py @example/queues\n")
    retried = {"failures": [{"text": "flush", "test": "t.py::test_flush", "message": "late", "passed_on_retry": True}]}
    add(shop, [*flakes(failed_test(DRAIN), range(36, 40)), record(9000, 40, pr=9000, **retried)])
    browser.open(f"{report_of(shop)}#/tests")
    browser.choose("state", "retried")
    assert (browser.titles(), "1 passed on retry" in browser.one("tbody").text) == (["t.py::test_flush"], True)
    browser.choose("state", "")
    browser.choose("owner", "@example/queues")
    assert browser.titles() == [DRAIN]
    for page in ("", "signatures"):
        browser.click(f"nav a[href^='#/{page}?']")
        browser.until(lambda: [title[:25] for title in browser.titles()] == ["test_queue.py::test_drain"])
    browser.click("td a.title")
    browser.click(f"a[title='{DRAIN}']")
    browser.shows("It failed on 4 changes")
    assert {"flaky", "in quarantine"} <= {badge.text for badge in browser.all(".badge")}
    assert browser.all("a[href$='/blob/HEAD/tests/test_queue.py']") and browser.all("a[href$='/pull/139']")


def test_the_page_ranks_a_search_as_the_command_does(browser, tmp_path):
    def java(day, test, error, number):
        tail = f"[ERROR] com.example.shop.{test}  <<< FAILURE!\njava.lang.{error}"
        return record(f"{number}-{day}", day, pr=100 * number + day, conclusion="failure", log_tail=tail)

    frame, taken = "\tat com.example.shop.Port.open(Port.java:7)", "java.net.BindException: Address already in use"
    cases = [
        (range(1, 20), "CartTest.testTotal", "IllegalStateException: the basket is sealed"),
        (range(58, 61), "CartTest.testTotal", "AssertionError: expected [3] but found [2]"),
        (range(40, 60), "CartTest.testTotalTwice", "AssertionError: expected [7] but found [9]"),
        (range(30, 33), "PortTest.testBind", f"RuntimeException: no server came up\n{frame}\nCaused by: {taken}"),
        (range(59, 61), "VaultTest.testOpen", "IllegalArgumentException: no key 7f3a9c2e1b for /var/run/app/lock"),
    ]
    jobs = [java(day, test, error, n) for n, (days, test, error) in enumerate(cases, 1) for day in days]
    triage = triage_with(tmp_path / "store", jobs + passes(range(61), each=4))
    by_job = {job["id"]: job["signature"] for job in triage.export()}
    browser.open(report_of(triage))
    for search, job in [
        ("com.example.shop.CartTest.testTotal", "2-60"),
        ("CartTest#testTotal", "2-60"),
        ("[ERROR]   CartTest.testTotal:41 IllegalStateException the basket is sealed", "1-1"),
        ("2026-03-01T10:00:00Z java.lang.AssertionError: expected [3] but found [2]", "2-60"),
        ("java.lang.AssertionError: expected [7] but found [9]", "3-59"),
        ("Caused by: java.lang.IllegalArgumentException: no key 00aa11bb22 for /tmp/other/lock", "5-60"),
        ("java.lang.RuntimeException: no server came up", "4-32"),
        (taken, "4-32"),
    ]:
        found = [signature.id for signature in triage.signatures(search)]
        assert found[0] == by_job[job], search
        assert browser.run("return searchRows(arguments[0]).map((row) => row.id)", search) == found, search


def test_health_first_says_whether_to_gate_and_counts_only_what_did_not_block(browser, tmp_path):
    """A flake's first sightings block, whatever they are called."""
    triage = triage_with(tmp_path / "store", flakes(failed_test(DRAIN), range(12)) + passes(range(12)))
    cleared = triage.evaluate().gate.cleared
    browser.open(f"{report_of(triage)}#/health")
    lines = browser.one("main").text.splitlines()
    assert lines[1].startswith("Not ready to gate")
    assert 0 < cleared.value < 1
    assert lines[lines.index("Flaky jobs that did not block") + 1] == f"{round(cleared.value * 12)} of 12"
    assert "Why the other flaky jobs still blocked" in lines
    assert not {"MCC", "Calibration"} & set(lines)


def test_health_names_and_links_a_job_that_was_let_through_and_fits_a_phone(browser, tmp_path):
    key, error = "20260113-ubuntu-latest-python-3.11-with-the-queue-and-without-numpy", failed_test(DRAIN)
    real = record(key, 12, error, pr=900, label="FAILED")
    triage = triage_with(tmp_path / "store", [*flakes(error, range(12)), *passes(range(13)), real])
    browser.emulate(360)
    browser.open(f"{report_of(triage)}#/health")
    assert browser.one(f"a[href$='{key}']").text == "unit"
    assert browser.run("return document.documentElement.scrollWidth") <= 360
    assert browser.run("return [1050 / 1053, 1].map(percent)") == [">99%", "100%"]


def test_ticking_signatures_in_a_report_on_disk_gives_the_command(browser, shop):
    browser.open(f"{report_of(shop)}#/signatures")
    first, second = browser.all("[type=checkbox]")[:2]
    second.click()
    first.click()
    assert browser.one(".merge-bar code").text == f"failsig merge {' '.join(s.id for s in shop.signatures()[:2])}"


def test_markup_in_every_field_stays_text(browser, tmp_path):
    fields = ("repo", "jobName", "runnerName", "step", "head_repo", "base_sha", "workflowId", "authorEmail", "logUrl")
    records = []
    for day in range(1, 9):
        failure = dict.fromkeys(("text", "tail", "error_type"), MARKUP)
        failure |= {"test": f"{day % 2} {MARKUP}", "message": f"LedgerError: cannot balance the ledger {MARKUP}"}
        more = dict.fromkeys(fields, MARKUP) | {"conclusion": "failure", "failures": [failure]}
        more |= {"html_url": "javascript:document.title='ran'", "head_sha": f"{day}{MARKUP}"}
        records.append(record(f"{day}{MARKUP}", day, pr=day % 4 or None, name=MARKUP, **more))
    triage = triage_with(tmp_path / "store", records)
    key = triage.signatures()[0].id
    triage.label(key, "REAL", title=MARKUP, note=MARKUP, ticket=f"javascript:{MARKUP}", author=MARKUP)
    triage.quarantine(triage.tests()[0].name, note=MARKUP, ticket=f"javascript:{MARKUP}", author=MARKUP)
    pytest.importorskip("fastapi", reason="the service needs the extra `serve`")
    with made.serving(triage) as live:
        for address in (report_of(triage), live):
            for page in (
                "",
                "review",
                "health",
                f"signatures?q={MARKUP}&news={MARKUP}",
                "signatures",
                f"tests?owner={MARKUP}&news={MARKUP}",
                "tests",
                f"tests/{quote(triage.tests()[0].name, safe='')}",
                f"signatures/{key}",
            ):
                browser.open(f"{address}#/{page}")
                assert browser.one("h1").text != "Not shown"
                assert (browser.all("img, blink"), len(browser.all("script"))) == ([], 3)
                assert browser.all('a:not([href^="#/"])') == []
            assert [browser.one(place).text for place in ("h1", "blockquote", "mark", ".repos")] == [MARKUP] * 4
        browser.emulate(scripts=False)
        browser.driver.get("about:blank")
        browser.driver.get(live)
        assert MARKUP in browser.one("main").text
        assert browser.all("img, blink") == []
