// The front page. Its first screen says whether trunk is red, what is new, and what costs most.

const MOST_IN_CARD = 3;
const MOST_TO_FIX = 10;

function card(kind, heading, items, more) {
  return h("div", { class: `card ${kind}` }, h("h2", null, heading), items.length > 0 && h("ul", null, items), more);
}

function outageCause({ signatures, errors }) {
  const others = errors.length > 1 && muted(` and ${number(errors.length - 1)} more`);
  if (!errors.length) return "Cause unknown: no log, or only a generic line";
  return [rowsById.has(signatures[0]) ? signatureLink(signatures[0]) : marked(errors[0]), others];
}

function outageItem(outage) {
  const { first_bad, last_good, repair, jobs } = outage;
  const facts = [
    h("span", null, outsideLink(outage.latest.url, jobs[0]), jobs.length > 1 && ` and ${counted(jobs.length - 1, "more job")}`),
    data.severalRepos && outage.repo,
    repair && h("span", null, "repaired ", timeText(repair.time), repair.commit === outage.latest.commit ? " by a rerun" : [" by ", commitLink(repair)]),
    // No commit is to blame for a flake.
    outage.flaky
      ? `a known flake, since ${timeText(first_bad.time)}`
      : h("span", null, repair ? "first bad " : `since ${timeText(first_bad.time)}, first bad `, commitLink(first_bad)),
    !outage.flaky && last_good && h("span", null, "last good ", outsideLink(outage.compare_url, h("code", null, last_good.slice(0, 10)))),
    outage.commits > 1 && counted(outage.commits, "commit"),
    !outage.flaky && outage.earlier > 0 && h("span", { class: "where" }, `it also failed on ${counted(outage.earlier, "earlier commit")}, so this one may be innocent`),
  ];
  const line = h("div", { class: "line" }, repair && badge("fixed", "repaired"), outageCause(outage));
  return h("li", null, line, h("div", { class: "facts" }, joined(facts, " · ")));
}

function trunkCard() {
  const { state, broken, repaired, latest } = data.trunk;
  const outages = [...broken, ...repaired];
  const more = [
    state === "unknown" && note("No finished job of a trunk branch is stored."),
    state === "green" && !outages.length && note("Its newest result is of ", commitLink(latest), latest.time && `, at ${timeText(latest.time)} UTC`, "."),
    data.onTrunk.length > 1 && h("a", { href: pageAddress("signatures", { news: "trunk" }) }, `All ${number(data.onTrunk.length)} signatures on trunk`),
  ];
  const showAll = ({ target }) => target.closest(".card").setAttribute("open", "");
  const tally = present([broken.length > 0 && `${number(broken.length)} open`, repaired.length > 0 && `${number(repaired.length)} repaired`]).join(", ");
  const all = outages.length > 1 && h("button", { type: "button", class: "show-all", click: showAll }, `Show all: ${tally}`);
  return card(`trunk ${state}`, [data.trunk.headline, all], outages.map(outageItem), more);
}

function newsCard() {
  const rows = data.rows.filter((row) => row.news && isOwned(row));
  const tests = data.tests.filter((test) => test.news && isOwned(test));
  const count = (kind, total, words, address) => total > 0 && h("a", { class: kind, href: address }, h("b", null, number(total)), ` ${words}`);
  const testCount = (news, words) => {
    const total = tests.filter((test) => test.news === news).length;
    return count(news, total, `${total === 1 ? "test" : "tests"} ${words}`, pageAddress("tests", { news }));
  };
  const counts = present([
    Object.entries(data.news).map(([news, all]) =>
      count(news, params.get("owner") ? rows.filter((row) => row.news === news).length : all, news, pageAddress("signatures", { news })),
    ),
    testCount("back", "failing after a fix"),
    testCount("fixed", "fixed"),
  ]);
  // What no longer fails has no figures for this span.
  const facts = (row) => (["gone", "fixed"].includes(row.news) ? [lastSeen(row)] : [reachParts(row).join(", "), lastSeen(row), verdictBadge(row.verdict)]);
  const item = (news, link, row) => h("li", null, h("div", { class: "line" }, badge(news), link), h("div", { class: "facts" }, joined(facts(row), " · ")));
  const ofTests = (news, some) => some.filter((test) => test.news === news).map((test) => [news, testLink(test), test]);
  const ofRows = (some) => some.sort((a, b) => b.changes - a.changes).map((row) => [row.news, signatureLink(row.id), row]);
  const told = [...ofTests("back", sinceLastRun(tests)), ...ofRows(sinceLastRun(rows.filter(isAlive))), ...ofTests("fixed", tests), ...ofRows(rows.filter((row) => !isAlive(row)))];
  const items = told.slice(0, MOST_IN_CARD).map((parts) => item(...parts));
  const heading = counts.length ? [h("span", { class: "counts" }, counts), " ", muted(data.since)] : `Nothing is new ${data.since}`;
  return card("news", heading, items, data.news.new > 0 && data.shortHistory && note("The history starts within this span, so everything in it is new."));
}

function fixFirstSection(days) {
  const rows = within(days, data.rows.filter((row) => (row.recurring || breaksTrunk(row)) && !row.generic && isAlive(row) && isOwned(row)));
  rows.sort((a, b) => breaksTrunk(b) - breaksTrunk(a) || b.changes - a.changes || b.minutes - a.minutes);
  return section(
    ["Fix first ", muted(`${rows.some(breaksTrunk) ? "what breaks trunk, then " : ""}by the PRs and commits hit`)],
    rows.length ? signatureTable(rows.slice(0, MOST_TO_FIX), days) : note("No recurring failure is active."),
    h("p", null, h("a", { href: pageAddress("signatures", { days }) }, "All signatures")),
  );
}

function lossesSection(days) {
  const periods = chartPeriods(days);
  const binned = (values) => byPeriod(values.flatMap((value, at) => [data.losses.first_day + at, value]), periods);
  const series = Object.entries(data.losses?.by_verdict ?? {})
    .map(([name, values]) => [name, verdictClass(name), binned(values)])
    .filter(([, , values]) => values.some(Boolean));
  if (!series.length) return null;
  const title = `${data.losses.unit === "minutes" ? "CI minutes lost" : "Failed jobs"} by verdict, per ${periodName(periods)}`;
  const total = (values) => number(values.reduce((a, b) => a + b));
  return section(
    [title, params.get("owner") && muted(" of all owners")],
    h("p", { class: "legend" }, series.map(([name, , values]) => h("span", null, verdictBadge(name), " ", muted(total(values))))),
    columnChart(series, periods, title),
    data.losses.unit !== "minutes" && note("These jobs have no durations, so the minutes lost are unknown."),
    series.some(([name]) => name === "not judged") && note("Each training judges the newest failed jobs; the others are “not judged”."),
  );
}

function warnings() {
  const recent = data.escapes.filter((escape) => Date.parse(escape.broke.time) / 1000 > data.newest - 7 * DAY).length;
  return [
    recent > 0 &&
      warning(`This week, trunk was broken by ${counted(recent, "signature")} that had been excused on a PR. `, h("a", { href: "#/health" }, "See which")),
    data.unclustered > 0 && warning(`The new failures of ${counted(data.unclustered, "job")} are waiting for their signatures.`),
  ];
}

function quickSearch() {
  const input = h("input", { type: "search", id: "search", placeholder: SEARCH_HINT, "aria-label": SEARCH_HINT, paste: pasteAsOneLine });
  const submit = (event) => {
    event.preventDefault();
    location.hash = pageAddress("signatures", { q: searchFor(input.value) });
  };
  return h("form", { class: "quick", role: "search", submit }, input, h("button", null, "Search"));
}

function overviewPage() {
  const [form, results] = filtered([periodMenu(data.priorityDays), ownerMenu()], () => [
    h("div", { class: "cards" }, trunkCard(), data.periods ? newsCard() : note("No job has a time, so there are no trends.")),
    warnings(),
    fixFirstSection(chosenDays(data.priorityDays)),
    data.periods && lossesSection(chosenDays(data.priorityDays)),
  ]);
  return [
    h("div", { class: "top" }, h("div", { class: "scope" }, h("h1", null, "CI failures ", muted(data.until)), note(data.scope)), form, quickSearch()),
    results,
    leftOut(data.rows.length, data.signatures, "signatures", "signatures --search TEXT"),
  ];
}
