// The list of tests, and one test's page.

const TEST_KINDS = {
  "": ["All", () => true],
  ...Object.fromEntries(["broken", "flaky", "suspect", "fixed", "healthy"].map((state) => [state, [capitalised(state), (test) => test.state === state]])),
  quarantined: ["In quarantine", (test) => test.quarantined],
  retried: ["Passed on retry", (test) => test.retried > 0],
};
const TEST_ORDERS = { "": ["State", () => 0], ...COST_ORDERS };

function shortName(name) {
  return breakable(name.replace(new RegExp(data.package), ""));
}

function testLink({ name, repo }) {
  const address = pageAddress(`tests/${encodeURIComponent(name)}`, data.severalRepos && repo ? { repo } : {});
  return h("a", { class: "title", title: name, href: address }, shortName(name));
}

function shellWord(text) {
  return /^[\w@%+=:,./][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}

function testFacts(test) {
  const facts = [data.severalRepos && test.repo, lastSeen(test), test.retried > 0 && `${number(test.retried)} passed on retry`, test.owners.join(" "), ticketLink(test.ticket)];
  const badges = [badge(test.state), test.returned > 0 && badge("back", "failed after a fix"), test.quarantined > 0 && badge("held", "in quarantine")];
  return [badges, " ", joined([...facts, test.source && outsideLink(test.source, test.file ? "source" : "find its source")], " · ")];
}

function testResults(firstOf) {
  const [query, news] = [params.get("q")?.trim(), params.get("news")];
  const found = (query ? searchTests(query) : data.tests).filter((test) => !news || test.news === news).filter(chosen(TEST_KINDS, params.get("state")));
  const key = chosen(TEST_ORDERS, params.get("sort"));
  const tests = within(chosenDays(), found).filter(isOwned).sort((a, b) => key(b) - key(a));
  const columns = [["Test", "wide", (test) => twoLines(testLink(test), testFacts(test))], ...costColumns(chosenDays())];
  const states = Object.keys(TEST_KINDS).map((state) => [state, tests.filter((test) => test.state === state).length]);
  const tally = states.filter(([, count]) => count).map(([state, count]) => `${number(count)} ${state}`);
  const scope = news && [` Only those that are ${news} ${data.since} (`, h("a", { href: pageAddress("tests") }, "clear"), ")."];
  return [
    h("p", { class: "muted", role: "status" }, tests.length ? `${counted(tests.length, "test")}: ${tally.join(", ")}.` : "No test matches.", scope),
    (query || news) && outsideChoice(found, "tests"),
    firstOf(tests, (shown) => tableOf(shown, columns, "signatures")),
  ];
}

function testsPage() {
  if (!data.testCount) return [h("h1", null, "Tests"), note("No stored failure names a test.")];
  return [
    h("h1", null, "Tests"),
    note("Every test that has failed in a stored job. ", h("code", null, "failsig quarantine"), " lists those in quarantine for your test runner."),
    filtered([searchField("Search"), periodMenu(), ownerMenu(), menu("Show", "state", named(TEST_KINDS)), menu("Sort by", "sort", named(TEST_ORDERS))], testResults),
    leftOut(data.tests.length, data.testCount, "tests", "tests NAME"),
  ];
}

async function loadTest(name) {
  const repo = params.get("repo");
  if (data.live) {
    const { row, detail } = await ask(`page/tests?${new URLSearchParams({ name, ...(repo && { of: repo }) })}`);
    return [rowOf(row, data.testColumns), detail];
  }
  const test = data.tests.find((other) => other.name === name && (!repo || other.repo === repo));
  if (!test) throw new Error(`this report has no test ${name}. Its jobs may have been pruned, or left out for size`);
  return [test, embeddedDetail("tests", `${test.repo} ${name}`)];
}

function weeksSection(weeks) {
  const worst = Math.max(...weeks.map((week) => week.failures / week.runs));
  const columns = [
    ["Week from", "short", (week) => week.start],
    ["Runs", "number", (week) => number(week.runs)],
    ["Passed", "number", (week) => number(week.passes)],
    ["Failed", "number", (week) => number(week.failures)],
    ["Rate", "number", (week) => percent(week.failures / week.runs)],
    ["", null, (week) => shareBar(worst && week.failures / week.runs / worst)],
  ];
  const cells = weeks.toReversed().map((week) => columns.map(([, , content]) => content(week)));
  const how = note("Where no report names the tests that passed, it counts as passed only when its whole job did. In the other runs, something else failed.");
  return weeks.length > 0 && section("Passes and rate, by week", table(columns, cells, "narrow"), how);
}

function causesSection(test) {
  const columns = [
    ["Signature", "wide", ([id]) => (rowsById.has(id) ? signatureCell(rowsById.get(id)) : signatureLink(id))],
    ["Share", null, ([, failures]) => shareBar(failures / test.failures)],
    ["Failures", "number", ([, failures]) => number(failures)],
  ];
  return test.causes.length > 0 && section("Causes", tableOf(test.causes, columns));
}

async function testPage(name) {
  const [test, detail] = await loadTest(name);
  const argument = shellWord(test.name) + (data.severalRepos && test.repo ? ` --repo ${shellWord(test.repo)}` : "");
  const command = `failsig quarantine ${test.quarantined ? "release" : "add"} ${argument}`;
  return [
    h("h1", { class: "signature" }, shortName(test.name)),
    h("p", { class: "facts" }, testFacts(test)),
    !(test.file && test.name.startsWith(test.file)) && h("pre", { class: "template" }, breakable(test.name), test.file && h("span", { class: "muted" }, `in ${test.file}`)),
    h("blockquote", null, test.reason),
    h("dl", { class: "figures" }, costFigures(test)),
    data.live ? quarantineSection(test) : note(`To ${test.quarantined ? "release" : "quarantine"} it: `, h("code", null, command)),
    timelineSection(test),
    causesSection(test),
    detail && weeksSection(detail.weeks),
    detail ? latestSection(test, detail.latest) : note("To stay small, this report leaves out this test's jobs. ", h("code", null, `failsig tests ${argument}`), " shows them."),
    detail?.corrections.length > 0 && section("Reviewers' decisions", h("ul", { class: "history" }, detail.corrections.map(correctionItem))),
  ];
}
