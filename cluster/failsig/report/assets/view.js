// What the reader has chosen: the period and the owner, which follow from page to page, and each list's filters.
// They live in the address, so that a view can be sent to someone.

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
