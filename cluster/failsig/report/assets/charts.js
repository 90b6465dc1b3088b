// Charts. Columns are plain elements, not SVG, so that their labels stay legible at any width.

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
