// The page's data, and a signature as one line of a table.

let data;
let rowsById;
let embeddedDetails;

function rowOf(values, columns) {
  const row = {};
  columns.forEach((name, at) => (row[name] = values[at]));
  return row;
}

function adopt(loaded) {
  const rows = loaded.rows.map((values) => rowOf(values, loaded.columns));
  data = { ...loaded, rows, tests: loaded.tests.map((values) => rowOf(values, loaded.testColumns)) };
  rowsById = new Map();
  for (const row of data.rows) for (const id of [row.id, ...row.oldIds]) rowsById.set(id, row);
}

// `kind` is "signatures" or "tests". A report holds the details of those that it has room for.
function embeddedDetail(kind, key) {
  embeddedDetails ??= JSON.parse(document.getElementById("details").textContent);
  return Object.hasOwn(embeddedDetails[kind], key) ? embeddedDetails[kind][key] : undefined;
}

function isAlive(row) {
  return row.trend !== "gone";
}

function signatureLink(id, title) {
  return h("a", { class: "title", href: pageAddress(`signatures/${encodeURIComponent(id)}`) }, marked(title ?? rowsById.get(id)?.title ?? id));
}

function badge(kind, text = kind) {
  return h("span", { class: `badge ${kind}` }, text);
}

function trendBadge(row) {
  const word = row.generic ? "generic" : row.state === "fixed" ? "fixed" : row.trend === "steady" && !row.recurring ? "one-off" : row.trend;
  const state = row.state === "broken" ? badge("red", "breaks trunk") : data.onTrunk.includes(row.id) && badge("red", "failing on trunk");
  return [badge(word), state];
}

function verdictClass(verdict) {
  return verdict.toLowerCase().replace(/[ _]/, "-");
}

function verdictBadge(verdict) {
  return verdict && h("span", { class: "verdict" }, h("i", { class: verdictClass(verdict) }), verdict);
}

function ticketLink(ticket) {
  if (!isWebAddress(ticket)) return ticket;
  const name = ticket.match(/\/([A-Z][A-Z0-9]*-\d+|\d+)\/?$/);
  return outsideLink(ticket, name ? `ticket ${name[1]}` : "ticket");
}

function lastSeen(row) {
  return row.last > 0 && h("time", null, `last seen ${dateOf(row.last)}`);
}

function signatureCell(row) {
  return [
    signatureLink(row.id, row.title),
    h("div", { class: "facts" }, trendBadge(row), " ", joined([h("code", null, row.id), lastSeen(row), row.owners.join(" "), ticketLink(row.ticket)], " · ")),
    row.concentration.map((sentence) => h("div", { class: "where" }, `Over all time, ${sentence}`)),
    row.together.length > 0 && h("div", { class: "where" }, "Comes with ", joined(row.together.map((id) => signatureLink(id, id)), ", ")),
  ];
}

function twoLines(first, second) {
  return [h("div", null, first), second && h("div", { class: "facts" }, second)];
}

// A column is [heading, class, a function of the row], or false where it does not apply.
function tableOf(rows, columns, kind) {
  const shown = columns.filter(Boolean);
  return table(shown, rows.map((row) => shown.map(([, , content]) => content(row))), `stacked ${kind ?? ""}`);
}

// What a signature or a test has cost in the period.
function costColumns(days) {
  const periods = chartPeriods(days);
  return [
    periods && [`Last ${spanName(periods)}`, null, (row) => sparkline(row, periods)],
    ["Hit", "number lead", (row) => twoLines(...reachParts(row))],
    data.hasPasses
      ? ["Rate", "number", (row) => (row.runs ? twoLines(percent(row.failures / row.runs), rateText(row)) : rateText(row))]
      : ["Failures", "number", (row) => number(row.failures)],
    data.losses?.unit === "minutes" && ["Minutes lost", "number", (row) => number(row.minutes)],
  ];
}

// `lead` is an optional first figure: [heading, a function of the row].
function signatureTable(rows, days, { lead, ticks } = {}) {
  const columns = [
    ["Signature", "wide", (row) => (ticks && !row.generic ? withTick(row.id, signatureCell(row)) : signatureCell(row))],
    lead && [lead[0], "number lead", (row) => twoLines(lead[1](row))],
    ...costColumns(days),
    ["Verdict on a new PR", null, (row) => twoLines(verdictBadge(row.verdict), verdictBasis(row))],
  ];
  return tableOf(rows, columns, "signatures");
}

function verdictBasis(row) {
  if (row.reviewed) return [row.overridden ? "set in the overrides file" : "set by a reviewer", row.expires && h("div", null, `until ${row.expires}`)];
  if (row.label) return `${row.label} for only a part`;
  return row.flaky !== null && !row.generic && `p_flaky ${row.flaky.toFixed(2)}`;
}

function commitLink(job) {
  return job.commit ? outsideLink(job.commit_url, h("code", null, job.commit.slice(0, 10))) : outsideLink(job.url, `job ${job.job_id}`);
}

function changeLinks(job) {
  return job.pr ? outsideLink(job.pr_url, `PR #${job.pr}`) : [job.trunk && "trunk ", job.commit && commitLink(job)];
}

function leftOut(listed, all, nouns, command) {
  const said = `To stay small, this page lists ${number(listed)} of ${number(all)} ${nouns} and leaves out those that matter least. `;
  return all > listed && note(said, h("code", null, `failsig ${command}`), " looks through all of them.");
}
