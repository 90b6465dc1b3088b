// Numbers and times in words. Times are in UTC.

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
