// The list of signatures.

const VERDICTS = ["FLAKY", "REAL", "BROKEN_TRUNK", "UNSTABLE", "UNSURE"];
const SEARCH_HINT = "Search, or paste an error or test";
const MOST_TESTS_OFFERED = 3;

const COST_ORDERS = {
  prs: ["PRs hit", (row) => row.prs],
  minutes: ["Minutes lost", (row) => row.minutes],
  failures: ["Failures", (row) => row.failures],
  rate: ["Rate", (row) => (row.runs ? row.failures / row.runs : 0)],
  "last-seen": ["Last seen", (row) => row.last],
  "first-seen": ["First seen", (row) => row.first],
};
const ORDERS = { "": ["Best match, or most hit", () => 0], ...COST_ORDERS, flaky: ["Flaky probability", (row) => row.flaky ?? 0] };

const KINDS = {
  all: ["All", () => true],
  recurring: ["Recurring", (row) => row.recurring && !row.generic],
  "one-off": ["One-off", (row) => !row.recurring && !row.generic],
  generic: ["Generic lines", (row) => row.generic],
};

const TRENDS = {
  any: ["Any", () => true],
  active: ["Not gone", isAlive],
  ...Object.fromEntries(["new", "growing", "back", "steady", "gone"].map((word) => [word, [capitalised(word), (row) => row.trend === word]])),
};

// A search looks everywhere. Without one, what is one-off or gone stays out of the way, unless nothing else is left.
function listChoices() {
  const browsing = !params.get("q")?.trim() && !params.get("news");
  const recurring = browsing ? data.rows.filter(KINDS.recurring[1]) : [];
  const defaults = { show: recurring.length ? "recurring" : "all", trend: recurring.some(isAlive) ? "active" : "any" };
  return { ...defaults, ...Object.fromEntries(params) };
}

function isNews(row, news) {
  return news === "trunk" ? data.onTrunk.includes(row.id) : row.news === news;
}

function selectRows({ q, show, trend, news, verdict, job, sort }) {
  const query = q?.trim();
  const jobFits = (at) => data.texts[at].toLowerCase().includes(job.trim().toLowerCase());
  const found = (query ? searchRows(query) : data.rows).filter(
    (row) => (!news || isNews(row, news)) && (!verdict || row.verdict === verdict) && (!job || row.jobNames.some(jobFits)),
  );
  const wanted = within(chosenDays(), found).filter(isOwned);
  const rows = wanted.filter(chosen(KINDS, show)).filter(chosen(TRENDS, trend));
  const key = chosen(ORDERS, sort);
  rows.sort((a, b) => a.generic - b.generic || key(b) - key(a) || (query ? 0 : b.prs - a.prs || b.changes - a.changes));
  return { rows, hidden: wanted.length - rows.length, outside: (query || news) && outsideChoice(found, "signatures") };
}

function testsOffered(query) {
  const tests = query ? searchTests(query) : [];
  const more = tests.length > MOST_TESTS_OFFERED && h("a", { href: pageAddress("tests", { q: query }) }, `all ${number(tests.length)}`);
  return tests.length > 0 && note("Tests: ", joined([...tests.slice(0, MOST_TESTS_OFFERED).map((test) => h("span", null, testLink(test))), more], " · "));
}

function listResults(firstOf, form) {
  const choices = listChoices();
  const { rows, hidden, outside } = selectRows(choices);
  for (const name of ["show", "trend"]) form.elements[name].value = choices[name];
  const addressWith = (changes) => pageAddress("signatures", { ...Object.fromEntries(params), ...changes });
  const news = choices.news === "trunk" ? "failing on trunk now" : `${choices.news} ${data.since}`;
  const summary = [
    rows.length ? counted(rows.length, "signature") : "No signature matches",
    choices.news && [`, ${news} (`, h("a", { href: addressWith({ news: "" }) }, "clear"), ")"],
    ". ",
    hidden > 0 && h("a", { href: addressWith({ show: "all", trend: "any" }) }, `Show the other ${number(hidden)}, such as those that are one-off or gone`),
  ];
  return [
    h("p", { class: "muted", role: "status" }, summary),
    outside,
    testsOffered(choices.q?.trim()),
    firstOf(rows, (shown) => mergeable(signatureTable(shown, chosenDays(), { ticks: true }))),
  ];
}

function listPage() {
  const controls = [
    searchField(SEARCH_HINT),
    periodMenu(),
    ownerMenu(),
    menu("Show", "show", named(KINDS)),
    menu("Trend", "trend", named(TRENDS)),
    menu("Verdict", "verdict", [["", "Any"], ...VERDICTS.map((verdict) => [verdict, verdict])]),
    field("Job name", h("input", { type: "search", name: "job", value: params.get("job"), size: 10 })),
    menu("Sort by", "sort", named(ORDERS)),
  ];
  return [h("h1", null, "Signatures"), filtered(controls, listResults), leftOut(data.rows.length, data.signatures, "signatures", "signatures --search TEXT")];
}

function queuePage() {
  const how = data.live ? "Open one to label it." : ["Label one with ", h("code", null, "failsig label ID FLAKY"), " or ", h("code", null, "REAL"), "."];
  const settles = new Map(data.queue);
  const results = (firstOf) => {
    const rows = present(data.queue.map(([id]) => rowsById.get(id))).filter(isOwned);
    const lead = ["Would settle", (row) => number(settles.get(row.id))];
    return rows.length
      ? [note("The signatures where one label would settle the most UNSURE jobs. Those that are gone come last. ", how), firstOf(rows, (shown) => signatureTable(shown, 0, { lead }))]
      : note("No UNSURE job is waiting for a label. Those that have no text, or only a generic line, need their log instead.");
  };
  return [h("h1", null, "Review queue"), filtered([ownerMenu()], results)];
}
