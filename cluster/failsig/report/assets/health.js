// Whether the verdicts can be trusted.

const GATE_MEASURES = {
  let_through: "Real failures let through",
  cleared: "Flaky jobs that did not block",
  recognised: "Flaky jobs called flaky, blocking or not",
  blamed: "Flaky jobs called REAL",
  told: "Real failures called REAL",
};
const MEASURES = { precision: "Precision", recall: "Recall", f1: "F1", mcc: "MCC", calibration_error: "Calibration error" };

function shareText({ value, n }) {
  return value === null ? "–" : twoLines(percent(value), `${number(value * n)} of ${number(n)}`);
}

function gateSection({ gate, settings, baselines }) {
  const headline = ["let_through", "cleared"].map((key) => {
    const { value, low, high, n } = gate[key];
    return value !== null && figure(GATE_MEASURES[key], `${number(value * n)} of ${number(n)}`, `${percent(value)}; likely between ${percent(low)} and ${percent(high)}`);
  });
  const saved = figure("Reruns saved", number(gate.reruns_saved), gate.minutes_saved >= 1 && counted(Math.round(gate.minutes_saved), "CI minute"));
  const rows = [["With your settings", gate], ...Object.entries(settings).map(([name, own]) => [["With ", h("code", null, name)], own]), ...Object.entries(baselines).map(([name, own]) => [`Baseline: ${name}`, own])];
  const columns = Object.entries(GATE_MEASURES).map(([key, name]) => [name, "number", ([, own]) => shareText(own[key])]);
  return section(
    "If failsig had gated your past jobs",
    note("Each job whose outcome is known was judged from what came before it."),
    h("dl", { class: "figures" }, headline, saved),
    tableOf(rows, [["Gate", "wide", ([name]) => name], ...columns]),
  );
}

function letThroughSection(jobs) {
  const columns = [
    ["Job", "short", (job) => twoLines(outsideLink(job.url, job.name), `${job.id} · ${timeText(job.time)}`)],
    ["Verdict", "short", (job) => verdictBadge(job.verdict)],
    ["Why", "wide", (job) => job.reason],
  ];
  return jobs.length > 0 && section("Real failures that would have been let through", tableOf(jobs, columns));
}

function stillBlockedSection(counts) {
  const rows = Object.entries(counts).map(([why, jobs]) => [capitalised(why), number(jobs)]);
  return rows.length > 0 && section("Why the other flaky jobs still blocked", table([["Reason", "wide"], ["Jobs", "number"]], rows));
}

function classifierSection({ methods, calibration }) {
  const cell = ({ value, low, high, n }) => (value === null ? "–" : twoLines(value.toFixed(2), `${low.toFixed(2)} to ${high.toFixed(2)}, n = ${number(n)}`));
  const rows = Object.entries(MEASURES).map(([key, name]) => [name, ...Object.values(methods).map((of) => cell(of[key]))]);
  const columns = [["Measure", "wide"], ...Object.keys(methods).map((name) => [name, "number"])];
  return h(
    "details",
    { class: "technical" },
    h("summary", null, "How good the flaky probability is"),
    h(
      "div",
      { class: "pair uneven" },
      section("Beside two baselines", note("Ranges are 95% intervals."), table(columns, rows, "stacked")),
      section("Calibration", note("On the diagonal, a probability means what it says. Larger dots hold more jobs."), calibrationPlot(calibration)),
    ),
  );
}

function escapesSection() {
  const job = (sighting) => twoLines(outsideLink(sighting.url, sighting.name), [changeLinks(sighting), ` · ${timeText(sighting.time)}`]);
  const rows = data.escapes.map((escape) => [signatureLink(escape.signature), job(escape.excused), job(escape.broke), number(escape.commits)]);
  return section(
    "Excused on a PR, then broke trunk",
    rows.length
      ? table([["Signature", "wide"], ["Excused"], ["Broke trunk"], ["Commits in a row", "number"]], rows, "stacked")
      : note("None among the jobs that were judged."),
  );
}

function coverageSection({ failed, only_generic, no_text }) {
  const share = (label, count) => figure(label, percent(failed ? count / failed : 0), `${number(count)} of ${counted(failed, "failed job")}`);
  return section(
    "What the logs gave",
    h("dl", { class: "figures" }, share("A cause was found", failed - only_generic - no_text), share("Only a generic line", only_generic), share("No text at all", no_text)),
    only_generic > 0 && note("A generic line excuses nothing. Pass the logs of ", h("a", { href: "#/signatures?show=generic" }, "these jobs"), ", or add a pattern that picks their error."),
  );
}

function healthPage() {
  const { evaluation, training } = data;
  return [
    h("h1", null, "Can failsig gate your merges?"),
    evaluation ? h("p", { class: evaluation.ready_to_gate ? "good" : "warning" }, evaluation.advice) : note("No model is trained yet: run ", h("code", null, "failsig nightly"), "."),
    evaluation?.gate && [gateSection(evaluation), letThroughSection(evaluation.let_through), stillBlockedSection(evaluation.still_blocked)],
    escapesSection(),
    coverageSection(data.coverage),
    training && section("Training", note(training.summary)),
    evaluation?.calibration.length > 0 && classifierSection(evaluation),
  ];
}
