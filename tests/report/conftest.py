"""One real browser, shared by all the tests of pages."""

import os
import shutil

import pytest

import report_history as made

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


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

    def click(self, selector):
        """Tries again if the page has drawn the element anew in between."""
        self.until(lambda: self.one(selector).click() or True)

    def shows(self, text, selector="main"):
        return self.until(lambda: text in self.one(selector).text)

    def choose(self, name, value):
        self.click(f"[name={name}] option[value='{value}']")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def titles(self):
        return [link.text for link in self.all("#results td a.title")]

    def until(self, condition):
        from selenium.common import NoSuchElementException, StaleElementReferenceException
        from selenium.webdriver.support.ui import WebDriverWait

        passing = (NoSuchElementException, StaleElementReferenceException)
        return WebDriverWait(self.driver, 30, 0.05, passing).until(lambda _: condition())

    def emulate(self, width=1280, height=720, scheme="light", scripts=True):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})


@pytest.fixture(scope="session")
def driver():
    webdriver = pytest.importorskip("selenium.webdriver", reason="the browser tests need selenium")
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
    # An open page would go on asking a service that has stopped.
    driver.get("about:blank")
    assert [entry["message"] for entry in driver.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def shop(tmp_path):
    return made.trained_shop(tmp_path / ".failsig")
