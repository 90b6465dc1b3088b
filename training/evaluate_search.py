"""Measures how often a search puts the right signature first, on the report's page and in the command.

python training/evaluate_search.py STORE...

Each store has had its nightly run. The searches are every distinct failure line, every log line that holds a failure's
error, and every test's name. The right signature is that of the newest job that the search could have been copied
from. The page is searched in chromium, through its address.
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from selenium import webdriver

from failsig import Triage

_SEARCH_IN_PAGE = """
const [searches, done] = arguments, found = [];
(async () => {
  for (const q of searches) {
    const shown = new Promise((resolve) => addEventListener("hashchange", () => setTimeout(resolve), { once: true }));
    location.hash = `#/signatures?${new URLSearchParams({ q, try: found.length })}`;
    await shown;
    found.push(document.querySelector("#results td a.title")?.hash.match(/signatures\\/(\\w+)/)[1]);
  }
  done(found);
})();
"""


def searches_of(triage: Triage) -> dict[str, dict[str, str]]:
    """By kind, the right signature of each search."""
    named = {signature.id for signature in triage.signatures()}
    kinds: dict[str, dict[str, str]] = {"failure line": {}, "log line": {}, "test name": {}}
    for job in sorted(triage.export(), key=lambda job: job.get("completed_at") or job.get("time") or ""):
        failures, signatures = job.get("failures", ()), job.get("signatures", {}).values()
        for failure, signature in zip(failures, signatures, strict=True) if len(failures) == len(signatures) else ():
            start = failure.get("message", "")[:100]
            line = next((line for line in failure.get("tail", "").split("\n") if start and start in line), "")
            for kind, text in zip(kinds, (failure["text"], line, failure.get("test", "")), strict=True):
                if text.strip() and signature in named:
                    kinds[kind][" ".join(text.split())] = signature
    return kinds


def first_in_page(report: Path, searches: list[str]) -> list[str | None]:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ("--headless", "--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    # Chromium ignores a page that changes its address too often.
    options.add_argument("--disable-ipc-flooding-protection")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.set_script_timeout(600)
        driver.get(report.absolute().as_uri())
        found: list[str | None] = driver.execute_async_script(_SEARCH_IN_PAGE, searches)
        return found


def first_in_command(triage: Triage, searches: list[str]) -> Iterator[str | None]:
    from failsig.report.insights.search import Filters, select

    # Once, where the command would read the store again for each search.
    catalog = triage._catalog()
    for search in searches:
        found = select(
            catalog, Filters.checked(search, None, None, "", None, False, False, None), triage.settings.patterns
        )
        yield found[0].id if found else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stores", nargs="+", type=Path)
    parser.add_argument("--most", type=int, default=300, help="searches of each kind, drawn at random")
    parser.add_argument("--misses", action="store_true", help="print the searches that the page gets wrong")
    options = parser.parse_args()
    for store in options.stores:
        triage = Triage(store)
        for kind, right in searches_of(triage).items():
            searches = random.Random(0).sample(sorted(right), min(options.most, len(right)))
            page = first_in_page(store / "report.html", searches)
            hits = [
                sum(found == right[search] for search, found in zip(searches, first, strict=True))
                for first in (page, first_in_command(triage, searches))
            ]
            print(f"{store}, {kind}: of {len(searches)}, page {hits[0]}, command {hits[1]}", flush=True)
            for search, found in zip(searches, page, strict=True):
                if options.misses and found != right[search]:
                    print(f"  {right[search]} not {found}: {search[:200]}")


if __name__ == "__main__":
    main()
