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
import re
import shutil
from pathlib import Path

from selenium import webdriver

from failsig import JobDefaults, Patterns, Triage
from failsig.inputs import read_jobs
from failsig.support.opening import decoded, file_chunks
from failsig.support.problems import Problems

_EXCEPTION = re.compile(r"^((?:[a-z]\w*\.)+\w*(?:Exception|Error))\b.*", re.MULTILINE)
_SAYS_LITTLE = re.compile(r"^\S+\s*$|test timed out after|\) timed out after")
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


def first_exceptions(triage: Triage, history: Path) -> str:
    """Whether each log's first exception line, if it is no assertion, finds one of that job's signatures."""
    signatures = {str(job.get("id")): set(job.get("signatures", {}).values()) for job in triage.export()}
    hits: list[tuple[bool, bool, bool]] = []
    for job in read_jobs([history], Problems(), input_format=None, defaults=JobDefaults(), patterns=Patterns()):
        line = job.log_path and _EXCEPTION.search("".join(decoded(file_chunks(job.log_path))))
        if line and "Assertion" not in line[1] and "ComparisonFailure" not in line[1]:
            found, right = [signature.id for signature in triage.signatures(line[0])], signatures[str(job.id)]
            hits.append((bool(right & set(found[:3])), bool(right & set(found)), not _SAYS_LITTLE.search(line[0])))
    telling = [top for top, _, tells in hits if tells]
    return (
        f"of {len(hits)}, {sum(hit[0] for hit in hits)} among the first three and {sum(hit[1] for hit in hits)} at all;"
        f" of the {len(telling)} that are no bare type or timeout, {sum(telling)} among the first three"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stores", nargs="+", type=Path)
    parser.add_argument("--most", type=int, default=300, help="searches of each kind, drawn at random")
    parser.add_argument("--misses", action="store_true", help="print the searches that the page gets wrong")
    parser.add_argument("--logs", type=Path, help="the store's input, to search for the first exception of each log")
    options = parser.parse_args()
    for store in options.stores:
        triage = Triage(store)
        if options.logs:
            print(f"{store}, first exception line: {first_exceptions(triage, options.logs)}", flush=True)
        for kind, right in searches_of(triage).items():
            searches = random.Random(0).sample(sorted(right), min(options.most, len(right)))
            page = first_in_page(store / "report.html", searches)
            command = [next((found.id for found in triage.signatures(search)), None) for search in searches]
            hits = [
                sum(found == right[search] for search, found in zip(searches, first, strict=True))
                for first in (page, command)
            ]
            print(f"{store}, {kind}: of {len(searches)}, page {hits[0]}, command {hits[1]}", flush=True)
            for search, found in zip(searches, page, strict=True):
                if options.misses and found != right[search]:
                    print(f"  {right[search]} not {found}: {search[:200]}")


if __name__ == "__main__":
    main()
