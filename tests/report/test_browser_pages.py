import os
import shutil

import httpx
import pytest

import report_history as made
from report_history import record, signature_of, triage_with

webdriver = pytest.importorskip("selenium.webdriver", reason="the browser tests need selenium")
pytest.importorskip("fastapi", reason="the service needs the extra `serve`")

from selenium.common import NoSuchElementException, StaleElementReferenceException  # noqa: E402
from selenium.webdriver.support.ui import Select, WebDriverWait  # noqa: E402

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)
MARKUP = """</script></textarea><!--<img src=x onerror="document.title='ran'"><blink>'{{7*7}}"""


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.driver.get("about:blank")
        self.driver.get(address)
        self.one("nav a")

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def shows(self, text, selector="main"):
        return self.until(lambda: text in self.one(selector).text)

    def titles(self):
        return [link.text for link in self.all("#results a.title")]

    def until(self, condition):
        passing = (NoSuchElementException, StaleElementReferenceException)
        return WebDriverWait(self.driver, 30, 0.05, passing).until(lambda _: condition())

    def emulate(self, width=1280, scheme="light", scripts=True):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})


@pytest.fixture(scope="module")
def driver():
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("chromium and chromedriver are not both on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (*FLAGS, "--no-sandbox") if os.geteuid() == 0 else FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield driver


@pytest.fixture
def browser(driver):
    browser = Browser(driver)
    browser.emulate()
    yield browser
    assert [entry["message"] for entry in driver.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def shop(tmp_path):
    return made.trained_shop(tmp_path / "store")


def report_of(triage):
    return triage.report().as_uri()


def test_search_then_open_a_signature_by_keyboard(browser, shop):
    browser.open(report_of(shop))
    assert made.NEW in browser.one(".card.new").text
    browser.one("main").send_keys("/")
    browser.driver.switch_to.active_element.send_keys("12:01:07 curl: (35) Recv failure: Connection reset by peer\n")
    browser.shows("1 signature like this error")
    browser.one("#results a.title").send_keys("\n")
    assert browser.one("mark").text == made.STEADY
    assert browser.driver.current_url.endswith(f"#/signatures/{signature_of(shop, made.STEADY).id}")
    assert browser.all('a[href="https://github.com/example/shop/pull/4000"]')
    assert "on 20 PRs" in browser.one("textarea").get_property("value")


def test_search_filters_and_sort_are_kept_in_the_address(browser, shop):
    browser.open(report_of(shop) + "#/signatures")
    assert not {made.ONE_OFF, made.GONE, made.GENERIC} & set(browser.titles())
    browser.one("[role=status] a").click()
    browser.until(lambda: {made.ONE_OFF, made.GONE} <= set(browser.titles()))
    browser.one("#search").send_keys("errno")
    assert browser.titles() == [made.DISK, made.BACK]
    Select(browser.one("[name=sort]")).select_by_value("last-seen")
    browser.open(browser.driver.current_url)
    assert (browser.titles(), browser.one("#search").get_property("value")) == ([made.BACK, made.DISK], "errno")


def test_an_old_id_leads_to_its_signature_and_an_unknown_one_is_explained(browser, shop):
    kept, merged = signature_of(shop, made.DISK).id, signature_of(shop, made.ONE_OFF).id
    shop.merge(kept, merged)
    browser.open(f"{report_of(shop)}#/signatures/{merged}")
    assert browser.one("h1").text == made.DISK
    browser.open(f"{report_of(shop)}#/signatures/constructor")
    assert "no signature constructor" in browser.one("main").text


def test_every_page_fits_a_phone_in_the_dark(browser, shop):
    browser.emulate(360, "dark")
    address = report_of(shop)
    for page in ("", "signatures", "review", "health", f"signatures/{signature_of(shop, made.TWO_TESTS).id}"):
        browser.open(f"{address}#/{page}")
        assert browser.one("h1").text != "Not shown"
        assert browser.driver.execute_script("return document.documentElement.scrollWidth") <= 360
    assert browser.one("body").value_of_css_property("background-color") == "rgba(17, 21, 27, 1)"


def test_without_scripts_the_ranking_is_still_there(browser, shop):
    browser.emulate(scripts=False)
    browser.driver.get(report_of(shop))
    assert made.DISK in browser.one("table").text


def test_a_click_on_a_verdict_changes_the_next_score(browser, shop):
    with made.serving(shop) as address:

        def next_verdict():
            job = record(9000, 41, made.NEW, pr=9000)
            return httpx.post(f"{address}v1/score", json=job, trust_env=False, timeout=60).json()["jobs"][0]["verdict"]

        before = next_verdict()
        browser.open(address)
        browser.one("#search").send_keys("format_total\n")
        browser.one("#results a.title").click()
        browser.one("button[value=FLAKY]").click()
        browser.shows("set by a reviewer")
        assert (before != "FLAKY", next_verdict()) == (True, "FLAKY")
        browser.one("#notice span button").click()
        browser.shows("Undone", "#notice")
        assert next_verdict() == before


def test_merge_and_split_with_a_click_behind_a_token(browser, shop):
    kept, other = signature_of(shop, made.TWO_TESTS).id, signature_of(shop, made.ONE_OFF).id
    with made.serving(shop, token="a-token-for-these-tests") as address:
        browser.open(f"{address.replace('//', '//ada:a-token-for-these-tests@')}#/signatures/{kept}")
        browser.one("#split").click()
        browser.shows("Not saved: name some of the 2 fingerprints", "#notice")
        browser.one("[name=fingerprint]").click()
        browser.one("#split").click()
        browser.shows("They are now", "#notice")
        browser.one("[name=other]").send_keys(f"{other}\n")
        browser.shows(f"Merged from {other}")
    assert [(done.kind, done.author) for done in shop.corrections()] == [("split", "ada"), ("merge", "ada")]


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
    with made.serving(triage) as live:
        for address in (report_of(triage), live):
            for page in (
                "",
                "review",
                "health",
                f"signatures?q={MARKUP}&news={MARKUP}",
                "signatures",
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
        assert MARKUP in browser.one("table").text
        assert browser.all("img, blink") == []
