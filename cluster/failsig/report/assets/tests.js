// The list of tests, and one test's page.

const TEST_KINDS = {
  "": ["All", () => true],
  ...Object.fromEntries(["broken", "flaky", "fixed", "healthy"].map((state) => [state, [capitalised(state), (test) => test.state === state]])),
  quarantined: ["In quarantine", (test) => test.quarantined],
  retried: ["Passed on retry", (test) => test.retried > 0],
};

function shortName(name) {
  return breakable(name.replace(new RegExp(data.package), ""));
}

function testLink(name) {
  return h("a", { class: "title", title: name, href: pageAddress(`tests/${encodeURIComponent(name)}`) }, shortName(name));
}

// Part of a name, or a line that has the name in it.
function testFits({ name }, query) {
  const [own, asked] = [name.toLowerCase(), query.toLowerCase()];
  return asked.includes(own) || asked.split(/\s+/).every((word) => own.includes(word.replace("#", ".")));
}

function testFacts(test) {
  const facts = [lastSeen(test), test.retried > 0 && `${number(test.retried)} passed on retry`, test.owners.join(" "), ticketLink(test.ticket)];
  const badges = [badge(test.state), test.returned > 0 && badge("back", "failed after a fix"), test.quarantined > 0 && badge("held", "in quarantine")];
  return [badges, " ", joined([...facts, test.source && outsideLink(test.source, test.file ? "source" : "find its source")], " · ")];
}

function testResults(firstOf) {
  const [query, news] = [params.get("q")?.trim(), params.get("news")];
  const tests = within(chosenDays(), data.tests)
    .filter((test) => isOwned(test) && (!query || testFits(test, query)) && (!news || test.news === news))
    .filter(chosen(TEST_KINDS, params.get("state")));
  const columns = [["Test", "wide", (test) => twoLines(testLink(test.name), testFacts(test))], ...costColumns(chosenDays())];
  const states = Object.keys(TEST_KINDS).map((state) => [state, tests.filter((test) => test.state === state).length]);
  const tally = states.filter(([, count]) => count).map(([state, count]) => `${number(count)} ${state}`);
  const scope = news && [` Only those that are ${news} ${data.since} (`, h("a", { href: pageAddress("tests") }, "clear"), ")."];
  return [
    h("p", { class: "muted", role: "status" }, tests.length ? `${counted(tests.length, "test")}: ${tally.join(", ")}.` : "No test matches.", scope),
    firstOf(tests, (shown) => tableOf(shown, columns, "signatures")),
  ];
}

function testsPage() {
  if (!data.testCount) return [h("h1", null, "Tests"), note("No stored failure names a test.")];
  return [
    h("h1", null, "Tests"),
    note("Every test that has failed in a stored job. ", h("code", null, "failsig quarantine"), " lists those in quarantine for your test runner."),
    filtered([searchField("Search"), periodMenu(), ownerMenu(), menu("Show", "state", named(TEST_KINDS))], testResults),
    leftOut(data.tests.length, data.testCount, "tests", "tests NAME"),
  ];
}

async function loadTest(name) {
  if (data.live) {
    const { row, detail } = await ask(`page/tests?${new URLSearchParams({ name })}`);
    return [rowOf(row, data.testColumns), detail];
  }
  const test = data.tests.find((other) => other.name === name);
  if (!test) throw new Error(`this report has no test ${name}. Its jobs may have been pruned, or left out for size`);
  return [test, embeddedDetail("tests", name)];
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
  const command = `failsig quarantine ${test.quarantined ? "release" : "add"} NAME --ticket URL --expires DAY`;
  return [
    h("h1", { class: "signature" }, shortName(test.name)),
    h("p", { class: "facts" }, testFacts(test)),
    h("pre", { class: "template" }, breakable(test.name), test.file && h("span", { class: "muted" }, `in ${test.file}`)),
    h("blockquote", null, test.reason),
    h("dl", { class: "figures" }, costFigures(test)),
    data.live ? quarantineSection(test) : note(`To ${test.quarantined ? "release" : "quarantine"} it: `, h("code", null, command)),
    timelineSection(test),
    causesSection(test),
    detail ? latestSection(test, detail.latest) : note("To stay small, this report leaves out this test's jobs. ", h("code", null, "failsig tests NAME"), " shows them."),
    detail?.corrections.length > 0 && section("Reviewers' decisions", h("ul", { class: "history" }, detail.corrections.map(correctionItem))),
  ];
}
