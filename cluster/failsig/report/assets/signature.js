// One signature's page.

const MOST_TIMELINE_COLUMNS = 92;
const MEMBERS_AT_ONCE = 10;

async function loadSignature(id) {
  if (data.live) {
    const { row, detail } = await ask(`page/signatures/${encodeURIComponent(id)}`);
    return [rowOf(row, data.columns), detail];
  }
  const row = rowsById.get(id);
  if (!row) throw new Error(`this report has no signature ${id}. Its jobs may have been pruned, or left out for size`);
  return [row, embeddedDetail("signatures", row.id)];
}

function figure(label, value, remark) {
  return h("div", null, h("dt", null, label), h("dd", null, twoLines(value, remark)));
}

function costFigures(row, firstCommitUrl) {
  const commit = row.commit && ["at ", outsideLink(firstCommitUrl, h("code", null, row.commit))];
  const noRate = "no passed runs stored, so no rate";
  return [
    figure("Hit", reachParts(row).join(", ") || "nothing stored", row.authors > 0 && counted(row.authors, "author")),
    row.runs ? figure("Rate since first seen", percent(row.failures / row.runs), rateText(row)) : figure("Failures", number(row.failures), noRate),
    row.minutes > 0 && figure("CI minutes lost", number(row.minutes)),
    row.first > 0 && [figure("First seen", dateOf(row.first), commit), figure("Last seen", dateOf(row.last))],
  ];
}

function rateChange(label, change) {
  const commit = (sha) => sha.slice(0, 10);
  const several = change.commits.length > 1;
  const range = several ? `${commit(change.earliest)} to ${commit(change.latest)}` : commit(change.earliest);
  const rates = `from ${percent(change.rate_before)} to ${percent(change.rate_after)} of trunk's commits`;
  return figure(label, outsideLink(change.compare_url, range), [several && `one of ${number(change.commits.length)} commits, `, [...new Set(change.days)].join(" to "), h("div", null, rates)]);
}

function storyFigures({ category_in_words: category, onset, improvement }) {
  return present([
    Boolean(category) && figure("Category", capitalised(category), "a guess from its text"),
    onset && rateChange("Onset", onset),
    improvement && rateChange("Better since", improvement),
  ]);
}

function togetherSection({ together }) {
  const cell = (id) => (rowsById.has(id) ? signatureCell(rowsById.get(id)) : signatureLink(id));
  return together.length > 0 && section("Nearly always comes with", h("ul", { class: "history" }, together.map((id) => h("li", null, cell(id)))));
}

function commandsSection({ commands }) {
  const block = ([purpose, command]) => h("figure", null, h("figcaption", null, purpose), h("pre", { class: "template" }, `${command} `, h("var", null, "your test command")));
  return Object.keys(commands).length > 0 && section("Run it yourself", Object.entries(commands).map(block));
}

function testsSection({ tests, test_count }) {
  const columns = [["Test", "wide", testLink], ["Failures", "number", ({ failures }) => number(failures)]];
  const more = test_count > tests.length && note(`And ${number(test_count - tests.length)} more.`);
  return tests.length > 0 && section(`Seen in ${counted(test_count, "test")}`, tableOf(tests, columns), more);
}

function timelineSection(row) {
  if (!row.daily.length) return null;
  const lastDay = Math.floor(data.newest / DAY);
  const span = Math.max(lastDay - row.daily[0] + 1, data.periods.days_each === 1 ? data.periods.columns : 30);
  const each = span <= MOST_TIMELINE_COLUMNS ? 1 : 7 * Math.ceil(span / 7 / MOST_TIMELINE_COLUMNS);
  const columns = Math.ceil(span / each);
  const periods = { first_day: lastDay + 1 - each * columns, days_each: each, columns };
  const title = `Failures per ${periodName(periods)}`;
  return section(title, columnChart([["Failures", "accent", byPeriod(row.daily, periods)]], periods, title));
}

function spreadSection(noun, places, total, failures) {
  if (!places.length) return null;
  // Hosted runners are new for each job, and a list of them says nothing.
  if (noun === "runner" && total > 1 && places[0].failures === 1) {
    return section(`Spread over ${counted(total, noun)}`, note("No runner had it twice."));
  }
  const cells = places.map((place) => [place.name, shareBar(place.failures / failures), place.runs ? rateText(place, noun === "runner" ? "job" : "run") : number(place.failures)]);
  return section(
    `Spread over ${counted(total, noun)}`,
    table([[capitalised(noun), "wide"], ["Share"], ["Failures", "number"]], cells),
    total > places.length && note(`And ${number(total - places.length)} more.`),
  );
}

function exampleBlock({ sighting, text, tail, failure_line }) {
  const lines = failure_line === null ? [text, ...tail] : tail;
  const line = (content, at) => h(at === (failure_line ?? 0) ? "mark" : "span", null, content || " ");
  const origin = [outsideLink(sighting.url, sighting.name), present([changeLinks(sighting)]).length > 0 && h("span", null, changeLinks(sighting)), timeText(sighting.time)];
  return h("figure", null, h("figcaption", null, joined(origin, " · ")), h("pre", { tabindex: 0 }, lines.map(line)));
}

function latestSection(row, jobs) {
  const columns = [
    ["Job", "wide", (job) => outsideLink(job.url, job.name)],
    jobs.some((job) => job.pr || job.commit) && ["Change", "short", changeLinks],
    ["Ended (UTC)", "short", (job) => timeText(job.time)],
    jobs.some((job) => job.runner) && ["Runner", null, (job) => job.runner],
    ["Verdict", null, (job) => verdictBadge(job.verdict) || muted("not judged")],
    jobs.some((job) => job.passed_on_retry) && ["Retry", "short", (job) => (job.passed_on_retry ? "passed" : "–")],
  ];
  return section(
    "Latest jobs",
    row.failures > jobs.length && note(`The newest job of each PR or commit: ${number(jobs.length)} of ${number(row.failures)} jobs.`),
    tableOf(jobs, columns),
  );
}

function membersSection(row, { variants, variant_count }) {
  if (variant_count < 2) return null;
  const cells = (variant) => {
    const id = h("code", null, variant.fingerprint);
    const box = h("input", { type: "checkbox", name: "fingerprint", value: variant.fingerprint });
    const text = [h("div", { class: "log" }, marked(variant.message)), h("div", { class: "facts" }, joined([variant.test, variant.detail], " · "))];
    return [text, number(variant.failures), variant.similarity.toFixed(2), data.live ? h("label", { class: "tick" }, box, id) : id];
  };
  const list = (some) => table([["Error and test", "wide"], ["Failures", "number"], ["Likeness", "number"], ["Fingerprint", "short"]], some.map(cells), "stacked");
  const rest = variants.slice(MEMBERS_AT_ONCE);
  const members = [list(variants.slice(0, MEMBERS_AT_ONCE)), rest.length > 0 && h("details", null, h("summary", null, `${number(rest.length)} more`), list(rest))];
  return section(
    "Least alike members",
    note(`${counted(variant_count, "fingerprint")}, each compared with the commonest. If one has another cause, split it off`, !data.live && [" with ", h("code", null, `failsig split ${row.id} FINGERPRINT`)], "."),
    data.live ? splitForm(row, members) : members,
    variant_count > variants.length && note(h("code", null, `failsig signatures ${row.id}`), ` lists the other ${number(variant_count - variants.length)}.`),
  );
}

function relatedSection(row, related) {
  const canMerge = data.live && !row.generic;
  if (!related.length && !canMerge) return null;
  const facts = (other) => [h("code", null, other.id), other.same_test && " · same test"];
  const columns = [
    ["Signature (tick those with the same cause)", "wide", (other) => withTick(other.id, twoLines(signatureLink(other.id, other.title), facts(other)))],
    ["Likeness", "number", (other) => other.similarity.toFixed(2)],
  ];
  return section("Related signatures", related.length > 0 && mergeable(tableOf(related, columns), row.id), canMerge && mergeForm(row));
}

function historySection(detail) {
  const links = (ids) => joined(ids.map((id) => signatureLink(id, id)), ", ");
  const entries = present([
    detail.merged_from.length > 0 && h("li", null, `Merged from ${detail.merged_from.join(", ")}. Those ids still lead here.`),
    detail.split_from && h("li", null, "Split from ", links([detail.split_from]), "."),
    detail.split_into.length > 0 && h("li", null, "Split off from this: ", links(detail.split_into), "."),
    detail.corrections.map(correctionItem),
  ]);
  return entries.length > 0 && section("Merges, splits and labels", h("ul", { class: "history" }, entries));
}

function ticketSection(text) {
  const area = h("textarea", { readonly: true, rows: 14, "aria-label": "Ticket text" }, text);
  const copy = () => {
    area.select();
    // Unlike the clipboard API, this also works on a page that is not served over HTTPS.
    announce(document.execCommand("copy") ? "Copied." : "Selected: copy it with the keyboard.");
  };
  return section("Ticket text", area, h("p", null, h("button", { type: "button", click: copy }, "Copy")));
}

function detailSections(row, detail) {
  const spread = [spreadSection("job", detail.jobs, row.jobs, row.failures), spreadSection("runner", detail.runners, row.runners, row.failures)];
  return [
    togetherSection(detail),
    h("div", { class: "pair" }, spread),
    testsSection(detail),
    detail.examples.length > 0 && section("Examples", detail.examples.map(exampleBlock)),
    commandsSection(detail),
    detail.latest.length > 0 && latestSection(row, detail.latest),
    membersSection(row, detail),
    relatedSection(row, detail.related),
    historySection(detail),
    ticketSection(detail.ticket_text),
  ];
}

async function signaturePage(id) {
  const [row, detail] = await loadSignature(id);
  const template = detail?.template ?? data.texts[row.template];
  const onlyTest = detail?.variant_count === 1 && detail.variants[0].test;
  const verdict = row.verdict && figure(row.reviewed ? "Verdict" : "Verdict on a new PR", verdictBadge(row.verdict), verdictBasis(row));
  const facts = [h("code", null, row.id), row.id !== id && `${id} is now part of this signature`, row.owners.join(" "), ticketLink(row.ticket)];
  return [
    h("h1", { class: "signature" }, marked(row.title)),
    h("p", { class: "facts" }, trendBadge(row), " ", joined(facts, " · ")),
    template && h("pre", { class: "template" }, marked(template), onlyTest && h("span", { class: "muted" }, "in ", breakable(onlyTest))),
    row.generic > 0 && warning("This line names no cause, so its jobs may have nothing in common. Give failsig their logs."),
    row.note && h("blockquote", null, row.note),
    !row.generic && row.reason && h("p", null, badge(row.state), row.reason),
    h("dl", { class: "figures" }, costFigures(row, detail?.first?.commit_url), verdict),
    detail && storyFigures(detail).length > 0 && h("dl", { class: "figures" }, storyFigures(detail)),
    detail?.review_notes.map((sentence) => warning(sentence)),
    row.concentration.map((sentence) => warning(`Beyond chance: ${sentence}.`)),
    data.live && reviewSection(row, detail.label),
    timelineSection(row),
    detail
      ? detailSections(row, detail)
      : note("To stay small, this report leaves out this signature's examples, jobs and members. ", h("code", null, `failsig signatures ${row.id}`), " shows them."),
  ];
}
