// The page's data as rows of tables, and what the reader has chosen of it: the period, the owner and each list's filters.
// The choices live in the address, so that a view can be sent to someone.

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

// One that is broken only in an unstable job does not keep trunk red.
function breaksTrunk(row) {
  return row.state === "broken" && data.onTrunk.includes(row.id);
}

function signatureLink(id, title) {
  return h("a", { class: "title", href: pageAddress(`signatures/${encodeURIComponent(id)}`) }, marked(title ?? rowsById.get(id)?.title ?? id));
}

function badge(kind, text = kind) {
  return h("span", { class: `badge ${kind}` }, text);
}

function trendBadge(row) {
  const word = row.generic ? "generic" : row.state === "fixed" ? "fixed" : row.trend === "steady" && !row.recurring ? "one-off" : row.trend;
  const state = breaksTrunk(row) ? badge("red", "breaks trunk") : data.onTrunk.includes(row.id) && badge("red", "failing on trunk");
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
    ["Hit", "number lead", (row) => twoLines(...reachParts(row).map((part, at) => (at ? `and ${part}` : part)))],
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

const ROWS_AT_ONCE = 50;
let params = new URLSearchParams();

function pageAddress(page, more = {}) {
  const kept = ["days", "owner"].filter((name) => params.has(name)).map((name) => [name, params.get(name)]);
  const query = new URLSearchParams({ ...Object.fromEntries(kept), ...more });
  return `#/${page}${query.size ? `?${query}` : ""}`;
}

// 0 stands for all stored jobs.
function chosenDays(fallback = 0) {
  const days = Number(params.get("days") ?? fallback);
  return data.periods && data.periodDays.includes(days) ? days : 0;
}

function chartPeriods(days) {
  return days ? { first_day: Math.floor(data.newest / DAY) + 1 - days, days_each: 1, columns: days } : data.periods;
}

// The rows that were seen in a period, with that period's figures. A cost of null means that all of it lies within.
function inPeriod(at, rows) {
  return rows.filter((row) => row.costs[at] !== 0).map((row) => ({ ...row, ...(row.costs[at] && rowOf(row.costs[at], data.costColumns)) }));
}

function within(days, rows) {
  return days ? inPeriod(data.periodDays.indexOf(days), rows) : rows;
}

function sinceLastRun(rows) {
  return inPeriod(data.periodDays.length, rows);
}

// As `--owner` has it: in any case, and with or without the @.
function sameOwner(a, b) {
  const [one, other] = [a, b].map((name) => name.toLowerCase().replace(/^@/, ""));
  return one === other;
}

function isOwned({ owners }) {
  const owner = params.get("owner");
  return !owner || (owners.length ? owners : ["none"]).some((name) => sameOwner(name, owner));
}

// A period or an owner that was chosen earlier must not hide what a search finds without a word.
function outsideChoice(found, page) {
  const count = found.length - within(chosenDays(), found).filter(isOwned).length;
  const where = present([chosenDays() > 0 && `the last ${chosenDays()} days`, params.get("owner") && `the owner ${params.get("owner")}`]);
  const all = new URLSearchParams([...params].filter(([name]) => !["days", "owner"].includes(name)));
  return count > 0 && warning(`${number(count)} more ${count === 1 ? "match lies" : "matches lie"} outside ${where.join(" or ")}. `, h("a", { href: `#/${page}?${all}` }, "Show all"));
}

// Some browsers drop the line breaks of pasted text, which would glue its words together.
function pasteAsOneLine(event) {
  event.preventDefault();
  const input = event.target;
  input.setRangeText(searchFor(event.clipboardData.getData("text")), input.selectionStart, input.selectionEnd, "end");
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

function field(label, control, kind) {
  return h("label", { class: kind }, h("span", null, label), control);
}

// `options` holds [value, text].
function menu(label, name, options, value = params.get(name)) {
  return field(label, h("select", { name }, options.map(([key, text]) => h("option", { value: key, selected: key === value }, text))));
}

function searchField(label) {
  return field(label, h("input", { type: "search", id: "search", name: "q", value: params.get("q"), paste: pasteAsOneLine }), "grow");
}

function periodMenu(fallback = 0) {
  const options = [...data.periodDays.map((days) => [String(days), `Last ${days} days`]), ["0", "All stored jobs"]];
  return data.periods && menu("Period", "days", options, String(chosenDays(fallback)));
}

function ownerMenu() {
  const [asked, known] = [params.get("owner"), [...data.owners, "none"]];
  const owner = asked && (known.find((name) => sameOwner(name, asked)) ?? asked);
  const options = [...new Set(present([known, owner]))].map((name) => [name, name === "none" ? "No owner" : name]);
  return (options.length > 1 || owner) && menu("Owner", "owner", [["", "Anyone"], ...options], owner);
}

// An unknown key gets the first option.
function chosen(options, key) {
  return (Object.hasOwn(options, key) ? options[key] : Object.values(options)[0])[1];
}

function named(options) {
  return Object.entries(options).map(([key, [text]]) => [key, text]);
}

// Returns the form and the results. `render` gives the results for today's `params`, and is told how many rows to show.
function filtered(controls, render) {
  const form = h("form", { class: "controls", role: "search", submit: (event) => event.preventDefault() }, controls);
  const results = h("div", { id: "results" });
  const show = (count) => {
    const more = () => {
      show(count + 4 * ROWS_AT_ONCE);
      results.querySelectorAll("td a.title")[count].focus();
    };
    const firstOf = (rows, asTable) => [
      rows.length > 0 && asTable(rows.slice(0, count)),
      rows.length > count && h("p", null, h("button", { type: "button", click: more }, `Show more (${number(rows.length - count)} left)`)),
    ];
    results.dataset.count = count;
    results.replaceChildren(...present([render(firstOf, form)]));
  };
  const update = ({ target }) => {
    const value = target.value.length > LONGEST_QUERY ? (target.value = searchFor(target.value)) : target.value;
    value ? params.set(target.name, value) : params.delete(target.name);
    history.replaceState(null, "", `${location.hash.split("?")[0] || "#/"}?${params}`);
    showNavigation();
    show(ROWS_AT_ONCE);
  };
  form.addEventListener("input", (event) => event.target.matches("select") || update(event));
  form.addEventListener("change", (event) => event.target.matches("select") && update(event));
  show(history.state?.shown ?? ROWS_AT_ONCE);
  return [form, results];
}

// So that Back, and a refresh, return to the same place in a long list.
function rememberPlace() {
  history.replaceState({ scrolled: scrollY, shown: Number(document.getElementById("results")?.dataset.count) || null }, "");
}
