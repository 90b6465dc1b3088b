// A reviewer's forms. Under `failsig serve` they act; a report on disk shows the command in their place.

const EXCUSES = ["FLAKY", "BROKEN_TRUNK", "UNSTABLE"];
const ticked = new Set();
let reviewerName = "";
let isCorrecting = false;

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // From the origin, because `fetch` refuses an address that was opened with a password in it.
  const address = new URL(path, location.origin + location.pathname);
  if (data.repo) address.searchParams.set("repo", data.repo);
  const response = await fetch(address, body && post).catch(() => Promise.reject(new Error("the service does not answer")));
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail || `the service answered ${response.status}`);
  return answer;
}

// `form` is the one that is being saved. What was typed in any other stays.
async function correct(path, body, form) {
  if (isCorrecting) return;
  isCorrecting = true;
  let done;
  try {
    done = await ask(`v1/${path}`, { ...body, author: reviewerName || null });
    form?.reset();
    ticked.clear();
    await reload();
    const split = done.signature && [" They are now ", signatureLink(done.signature, done.signature), "."];
    announce(done.undone_at ? `Undone: ${done.summary}.` : [`${capitalised(done.summary)}.`, split, " ", undoButton(done)]);
  } catch (error) {
    // The reviewer now sees what a colleague decided, and may save again.
    delete form?.dataset.seen;
    await reload().catch(() => {});
    announce(`${done ? "Saved, but not shown" : "Not saved"}: ${error.message}.`);
  } finally {
    isCorrecting = false;
  }
}

// The page is drawn again after the first click of two, so the second could land on another button.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

function signaturePath(id, action) {
  return `signatures/${encodeURIComponent(id)}/${action}`;
}

function undoButton(correction) {
  return h("button", { type: "button", click: () => correct(`corrections/${correction.number}/undo`, {}) }, "Undo");
}

function correctionItem(done) {
  return h("li", null, muted(timeText(done.time)), ` ${done.author} ${done.summary} `, done.undone_at ? muted(`(undone by ${done.undone_by})`) : data.live && undoButton(done));
}

// `request` turns the form's values into a path and a body. `seen` tells the service which decisions the reviewer knew.
function correctionForm(id, kind, request, ...children) {
  const submit = (event) => {
    event.preventDefault();
    const form = event.target;
    correct(...request(new FormData(form, event.submitter), form), form);
  };
  return h("form", { id, class: kind, "data-seen": data.lastDecision, submit }, children);
}

function nameField() {
  return field("Your name", h("input", { value: reviewerName, size: 12, maxlength: 100, input: ({ target }) => (reviewerName = target.value) }));
}

function expiryField(label, value) {
  return field(label, h("input", { type: "date", name: "expires", value, min: dateOf(data.newest) || null }));
}

// One form, so that a verdict takes along whatever was typed. Enter presses its first button, Save.
function reviewSection(row, label) {
  const request = (values, form) => {
    const changed = [...form.querySelectorAll("input[name]")].filter(isEdited).map(({ name, value }) => [name, value]);
    const verdict = values.has("verdict") && { verdict: values.get("verdict"), expires: values.get("expires") || null };
    return [signaturePath(row.id, "label"), { ...Object.fromEntries(changed), ...verdict, seen: form.dataset.seen }];
  };
  const texts = ["title", "ticket", "note"].map((key) => field(capitalised(key), h("input", { name: key, value: label?.[key] }), "grow"));
  const verdicts = VERDICTS.map((verdict) => h("button", { name: "verdict", value: verdict }, verdictBadge(verdict)));
  const expires = label?.expires >= dateOf(data.newest) && label.expires;
  return section(
    "Review",
    correctionForm(
      "review",
      null,
      request,
      h("div", { class: "controls" }, texts, h("button", { id: "save-label" }, "Save")),
      h("div", { class: "controls" }, nameField(), expiryField("Verdict holds until (optional)", expires), verdicts),
    ),
  );
}

function quarantineSection(test) {
  const request = (values, form) => {
    const { action, ...given } = Object.fromEntries([...values].filter(([, value]) => value));
    // The day that stands in the field ends the present decision, and says nothing of the opposite one.
    if ((action === "add") !== Boolean(test.quarantined) && !isEdited(form.elements.expires)) delete given.expires;
    return [`quarantine/${action}`, { test: test.name, repo: test.repo || null, ...given, seen: form.dataset.seen }];
  };
  const actions = test.quarantined ? [["add", "Keep in quarantine"], ["release", "Release"]] : [["add", "Quarantine"]];
  return section(
    "Quarantine",
    correctionForm(
      "quarantine",
      "controls",
      request,
      field("Ticket", h("input", { name: "ticket", value: test.ticket }), "grow"),
      field("Note", h("input", { name: "note" }), "grow"),
      expiryField("Until (optional)", test.expires),
      nameField(),
      actions.map(([value, text]) => h("button", { name: "action", value }, text)),
    ),
  );
}

// A label reaches all that is merged with its signature, unless another of them has a label that blocks.
function mergeWarning(ids) {
  const rows = present(ids.map((id) => rowsById.get(id)));
  const excusing = rows.find((row) => EXCUSES.includes(row.label));
  const excused = rows.filter((row) => !EXCUSES.includes(row.label));
  if (!excusing || !excused.length || excused.some((row) => row.label)) return null;
  const names = excused.map((row) => (row.verdict ? `${row.id} (now ${row.verdict})` : row.id));
  return `After this merge, the label ${excusing.label} of ${excusing.id} also excuses ${names.join(", ")}.`;
}

function withTick(id, content) {
  const box = h("input", { type: "checkbox", value: id, checked: ticked.has(id), "aria-label": `Select ${id} to merge` });
  return h("div", { class: "ticked" }, box, h("div", null, content));
}

// Adds a bar that merges the ticked signatures: into `into`, else into the one with the most failures.
function mergeable(list, into) {
  const bar = h("div", { class: "merge-bar" });
  const update = () => {
    for (const box of list.querySelectorAll("[type=checkbox]")) box.checked = ticked.has(box.value);
    const failures = (id) => rowsById.get(id)?.failures ?? 0;
    const [kept, ...others] = present([into, [...ticked].sort((a, b) => failures(b) - failures(a))]);
    const merge = data.live
      ? h("button", { type: "button", id: "merge-ticked", click: () => correct(signaturePath(kept, "merge"), { others }) }, `Merge into ${kept}`)
      : h("code", null, ["failsig merge", kept, ...others].join(" "));
    const setAll = (text, act) => h("button", { type: "button", click: () => (act(), update()) }, text);
    const parts = [
      `${number(ticked.size)} selected`,
      setAll("Select all shown", () => list.querySelectorAll("[type=checkbox]").forEach((box) => ticked.add(box.value))),
      setAll("Clear", () => ticked.clear()),
      others.length > 0 && merge,
      h("span", { class: "where" }, mergeWarning([kept, ...others])),
    ];
    bar.replaceChildren(...(ticked.size ? present(parts) : []));
  };
  const change = ({ target }) => {
    target.checked ? ticked.add(target.value) : ticked.delete(target.value);
    update();
  };
  update();
  return h("div", { class: "mergeable", change }, list, bar);
}

function mergeForm(row) {
  const others = (text) => text.trim().split(/[\s,]+/);
  const warn = ({ target }) => (target.form.querySelector(".where").textContent = mergeWarning([row.id, ...others(target.value)]));
  return correctionForm(
    "merge-ids",
    "controls",
    (values) => [signaturePath(row.id, "merge"), { others: others(values.get("other")) }],
    field("Other signatures' ids", h("input", { name: "other", required: true, size: 24, input: warn, focus: warn })),
    h("button", { id: "merge" }, "Merge into this"),
    h("span", { class: "where" }),
  );
}

function splitForm(row, members) {
  const request = (values) => [signaturePath(row.id, "split"), { fingerprints: values.getAll("fingerprint") }];
  return correctionForm("members", null, request, members, h("p", null, h("button", { id: "split" }, "Split off the ticked ones")));
}
