// Builds elements, numbers in words, and charts. Times are in UTC.
// Strings only ever become text nodes and attribute values, so a log cannot add markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes || {})) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
}

function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function isWebAddress(url) {
  return /^https?:\/\/[^\s/]\S*$/i.test(url || "");
}

function outsideLink(url, ...label) {
  return isWebAddress(url) ? h("a", { href: url, rel: "noreferrer" }, label) : h("span", null, label);
}

function muted(...children) {
  return h("span", { class: "muted" }, children);
}

function note(...children) {
  return h("p", { class: "muted" }, children);
}

function warning(...children) {
  return h("p", { class: "warning" }, children);
}

function section(title, ...children) {
  return h("section", null, h("h2", null, title), children);
}

function joined(items, separator) {
  return present(items).map((item, at) => [at ? separator : "", item]);
}

// A column is [heading, class]. On a phone the cells stack, each under its heading.
function table(columns, rows, kind = "") {
  const head = h("tr", null, columns.map(([title, style]) => h("th", { scope: "col", class: style }, title)));
  const cell = (content, at) => h("td", { class: columns[at][1], "data-label": columns[at][0] }, content);
  const body = rows.map((cells) => h("tr", null, cells.map(cell)));
  return h("table", { class: kind }, h("thead", null, head), h("tbody", null, body));
}

const NOTICE_SECONDS = 10;
let noticeTimer;

function announce(...children) {
  const close = h("button", { type: "button", "aria-label": "Dismiss", click: dismiss }, "×");
  const notice = document.getElementById("notice");
  const expire = () => (notice.matches(":hover, :focus-within") ? (noticeTimer = setTimeout(expire, 1000)) : dismiss());
  notice.replaceChildren(h("span", null, children), close);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(expire, 1000 * NOTICE_SECONDS);
}

function dismiss() {
  document.getElementById("notice").replaceChildren();
}

function placesIn(root) {
  const [places, counts] = [new Map(), new Map()];
  for (const element of root.querySelectorAll("form[id], input, select, textarea, button, a, summary, details, pre, .card")) {
    const name = element.id || element.name || element.getAttribute("href") || element.querySelector("summary")?.textContent.replace(/\d/g, "");
    const kind = [element.tagName, element.form?.id, name, element.matches("button, [type=checkbox]") && element.value].join();
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    places.set(`${kind} ${counts.get(kind)}`, element);
  }
  return places;
}

function isEdited(input) {
  return input.type === "checkbox" ? input.checked !== input.defaultChecked : input.value !== input.defaultValue || input.validity.badInput;
}

// Replaces what `root` holds, and keeps what the reader did there: typed text, ticks, opened lists and the cursor.
function redraw(root, content) {
  const [before, focused, scrolled] = [placesIn(root), document.activeElement, scrollY];
  const selection = [focused.selectionStart, focused.selectionEnd];
  const edited = [...root.querySelectorAll("form input[name]")].filter(isEdited);
  root.replaceChildren(...present([content]));
  for (const [place, fresh] of placesIn(root)) {
    const old = before.get(place);
    // The field itself moves over, since half a date has no value to copy.
    const kept = edited.includes(old) ? old : fresh;
    if (kept !== fresh) fresh.replaceWith(kept);
    if (old?.hasAttribute("open")) kept.setAttribute("open", "");
    if (old?.dataset.seen && edited.some((input) => input.form === fresh || input.form === old)) kept.dataset.seen = old.dataset.seen;
    if (old !== focused) continue;
    kept.focus({ preventScroll: true });
    if (selection[0] != null) kept.setSelectionRange(...selection);
  }
  scrollTo(0, scrolled);
}

const DAY = 86400;
const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

function number(value) {
  return wholeNumbers.format(value);
}

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.99 && share < 1) return ">99%";
  return `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function dayText(day) {
  return new Date(day * DAY * 1000).toISOString().slice(0, 10);
}

function timeText(isoTime) {
  return isoTime ? isoTime.slice(0, 16).replace("T", " ") : "";
}

function dateOf(time) {
  return time ? dayText(time / DAY) : "";
}

function reachParts(row) {
  const others = row.changes - row.prs;
  return present([row.prs > 0 && counted(row.prs, "PR"), others > 0 && counted(others, row.commit ? "commit" : "job")]);
}

function rateText(row, unit = "run") {
  return row.runs ? `${number(row.failures)} of ${counted(row.runs, unit)}` : counted(row.failures, "failure");
}

function marked(template) {
  const parts = template.split(new RegExp(`(${data.varying})`));
  return parts.map((part, at) => (at % 2 ? h("var", { title: "This part varies" }, part) : breakable(part)));
}

// Without this, a narrow column breaks a long test name in the middle of a word.
function breakable(text) {
  return text.split(/(?<=\w(?:\.|::))(?=[A-Za-z]{4})|(?<=\w{20}[a-z])(?=[A-Z])|(?<=\w{3}\/|\w{20}_)(?=\w)/).map((piece, at) => [at > 0 && h("wbr"), piece]);
}

function byPeriod(daily, periods) {
  const counts = new Array(periods.columns).fill(0);
  for (let at = 0; at < daily.length; at += 2) {
    const column = Math.floor((daily[at] - periods.first_day) / periods.days_each);
    if (column >= 0 && column < periods.columns) counts[column] += daily[at + 1];
  }
  return counts;
}

function periodName(periods) {
  return { 1: "day", 7: "week" }[periods.days_each] || `${periods.days_each} days`;
}

function spanName(periods) {
  return counted(periods.columns, periodName(periods));
}

function sparkline(row, periods) {
  const counts = byPeriod(row.daily, periods);
  const top = Math.max(...counts, 3);
  const bars = counts.map((count, at) => (count ? `M${at + 0.1} 20h0.8v${-Math.max((19 * count) / top, 3)}h-0.8z` : ""));
  const label = `${counted(counts.reduce((a, b) => a + b), "failure")} in the last ${spanName(periods)}`;
  const shape = { class: "spark", viewBox: `0 0 ${counts.length} 20`, preserveAspectRatio: "none", role: "img" };
  return svg("svg", { ...shape, "aria-label": label }, svg("title", null, label), svg("path", { d: bars.join("") }));
}

function roundedUp(value) {
  const step = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  // Even, so that the middle line has a whole number too.
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((factor) => factor * step).find((top) => top >= value && top % 2 === 0);
}

// Columns are plain elements, not SVG, so that their labels stay legible at any width.
// `series` holds [name, class, a value for each period].
function columnChart(series, periods, label) {
  const totals = series[0][2].map((_, at) => series.reduce((sum, [, , values]) => sum + values[at], 0));
  const top = roundedUp(Math.max(...totals));
  const start = (at) => dayText(periods.first_day + at * periods.days_each);
  const heading = (at) => (periods.days_each > 1 ? `from ${start(at)}` : start(at));
  const columns = totals.map((_, at) => {
    const parts = series.filter(([, , values]) => values[at]);
    const title = [heading(at), ...parts.map(([name, , values]) => `${name}: ${number(values[at])}`)].join("\n");
    const bar = ([, kind, values]) => h("i", { class: kind, style: { height: `${(100 * values[at]) / top}%` } });
    return h("div", { title }, parts.map(bar));
  });
  const lastDay = dayText(periods.first_day + periods.columns * periods.days_each - 1);
  const figures = totals.flatMap((total, at) => (total ? [[heading(at), ...series.map((s) => number(s[2][at]))]] : []));
  return [
    h(
      "div",
      { class: "chart", role: "img", "aria-label": label },
      h("div", { class: "scale" }, [top, top / 2, 0].map((value) => h("span", null, number(value)))),
      h("div", { class: "columns" }, columns),
      h("div", { class: "dates" }, [start(0), start(periods.columns >> 1), lastDay].map((day) => h("span", null, day))),
    ),
    h(
      "details",
      null,
      h("summary", null, "As a table"),
      table([["Date"], ...series.map(([name]) => [name, "number"])], figures.reverse(), "stacked"),
    ),
  ];
}

function shareBar(share) {
  return h("span", { class: "share" }, h("i", { style: { width: `${100 * share}%` } }));
}
