// Whether the verdicts can be trusted.

const GATE_MEASURES = {
  unattended: "Flaky jobs that needed no person",
  let_through: "Real failures let through",
  cleared: "Flaky jobs that did not block",
  recognised: "Flaky jobs called flaky, blocking or not",
  blamed: "Flaky jobs called REAL",
  told: "Real failures called REAL",
};

function shareText({ value, n }) {
  return value === null ? "–" : twoLines(percent(value), `${number(value * n)} of ${number(n)}`);
}

function gateSection({ gate, settings, baselines, rescued }) {
  const headline = ["unattended", "let_through", "cleared"].map((key) => {
    const { value, low, high, n } = gate[key];
    return value !== null && figure(GATE_MEASURES[key], `${number(value * n)} of ${number(n)}`, `${percent(value)}; likely between ${percent(low)} and ${percent(high)}`);
  });
  const minutes = [
    gate.minutes_saved + gate.minutes_spent >= 1 && figure("CI minutes of reruns", `${number(gate.minutes_saved)} saved`, `${number(gate.minutes_spent)} spent`),
    rescued > 0 && figure("Rescued by failsig run", counted(rescued, "job")),
  ];
  const rows = [["With your settings", gate], ...Object.entries(settings).map(([name, own]) => [["With ", h("code", null, name)], own]), ...Object.entries(baselines).map(([name, own]) => [`Baseline: ${name}`, own])];
  const columns = Object.entries(GATE_MEASURES).map(([key, name]) => [name, "number", ([, own]) => shareText(own[key])]);
  return section(
    "If failsig had gated your past jobs",
    note("Each job whose outcome is known was judged from what came before it. A flaky job needs no person if it is cleared or earns a rerun."),
    h("dl", { class: "figures" }, headline, minutes),
    tableOf(rows, [["Gate", "wide", ([name]) => name], ...columns]),
  );
}

function letThroughSection(jobs) {
  const columns = [
    ["Job", "wide", (job) => twoLines(outsideLink(job.url, job.job), `${job.id} · ${timeText(job.time)}`)],
    ["Verdict", "short", (job) => verdictBadge(job.verdict)],
    ["Why", "wide", (job) => job.reason],
  ];
  return jobs.length > 0 && section("Real failures that would have been let through", tableOf(jobs, columns));
}

function stillBlockedSection(counts) {
  const rows = Object.entries(counts).map(([why, jobs]) => [capitalised(why), number(jobs)]);
  return rows.length > 0 && section("Why the other flaky jobs still blocked", table([["Reason", "wide"], ["Jobs", "number"]], rows));
}

function classifierSection(methods) {
  const cell = ({ value, low, high, n }) => (value === null ? "–" : twoLines(value.toFixed(2), `${low.toFixed(2)} to ${high.toFixed(2)}, n = ${number(n)}`));
  const rows = Object.entries(methods).map(([name, { mcc }]) => [name, cell(mcc)]);
  const meaning = note("1 tells every flake from every real failure, and 0 is no better than chance. Ranges are 95% intervals.");
  const summary = h("summary", null, "How good the flaky probability is");
  return rows.length > 0 && h("details", { class: "technical" }, summary, meaning, table([["Method", "wide"], ["MCC", "number"]], rows, "narrow"));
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
    evaluation && classifierSection(evaluation.methods),
  ];
}
