// A reviewer's forms. Under `failsig serve` they act; a report on disk shows the command in their place.

const ticked = new Set();
let reviewerName = "";
let isCorrecting = false;

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // From the origin, because `fetch` refuses an address that was opened with a password in it.
  const response = await fetch(new URL(path, location.origin + location.pathname), body && post);
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail || `the service answered ${response.status}`);
  return answer;
}

async function correct(path, body) {
  if (isCorrecting) return;
  isCorrecting = true;
  let done;
  try {
    done = await ask(`v1/${path}`, { ...body, author: reviewerName || null });
    ticked.clear();
    adopt(await ask("page/data"));
    await showPage(false);
    const split = done.signature && [" They are now ", signatureLink(done.signature, done.signature), "."];
    announce(done.undone_at ? `Undone: ${done.summary}.` : [`${capitalised(done.summary)}.`, split, " ", undoButton(done)]);
  } catch (error) {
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

function formThat(act, kind, ...children) {
  const submit = (event) => {
    event.preventDefault();
    act(new FormData(event.target, event.submitter));
  };
  return h("form", { class: kind, submit }, children);
}

function nameField() {
  return field("Your name", h("input", { value: reviewerName, size: 12, input: ({ target }) => (reviewerName = target.value) }));
}

// One form, so that a verdict takes along whatever was typed. Enter presses its first button, Save.
function reviewSection(row, label) {
  const texts = ["title", "ticket", "note"];
  const expires = (row.expires && label?.expires) || "";
  const save = (values) => {
    const changed = texts.filter((key) => values.get(key) !== (label?.[key] ?? "")).map((key) => [key, values.get(key)]);
    const verdict = values.get("verdict") ?? (values.get("expires") !== expires ? label?.verdict : null);
    const until = verdict || values.get("expires") !== expires ? values.get("expires") : null;
    correct(signaturePath(row.id, "label"), { ...Object.fromEntries(changed), verdict, expires: until || null });
  };
  return section(
    "Review",
    formThat(
      save,
      null,
      h(
        "div",
        { class: "controls" },
        texts.map((key) => field(capitalised(key), h("input", { name: key, value: label?.[key] }), "grow")),
        h("button", { id: "save-label" }, "Save"),
      ),
      h(
        "div",
        { class: "controls" },
        nameField(),
        field("Verdict holds until (optional)", h("input", { type: "date", name: "expires", value: expires })),
        VERDICTS.map((verdict) => h("button", { name: "verdict", value: verdict }, verdictBadge(verdict))),
      ),
    ),
  );
}

function quarantineSection(test) {
  const send = (values) => {
    const { action, ...given } = Object.fromEntries([...values].filter(([, value]) => value));
    correct(`quarantine/${action}`, { test: test.name, ...given });
  };
  const actions = test.quarantined ? [["add", "Keep in quarantine"], ["release", "Release"]] : [["add", "Quarantine"]];
  return section(
    "Quarantine",
    formThat(
      send,
      "controls",
      field("Ticket", h("input", { name: "ticket", value: test.ticket }), "grow"),
      field("Note", h("input", { name: "note" }), "grow"),
      field("Until (optional)", h("input", { type: "date", name: "expires" })),
      nameField(),
      actions.map(([value, text]) => h("button", { name: "action", value }, text)),
    ),
  );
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
  return formThat(
    (values) => correct(signaturePath(row.id, "merge"), { others: values.get("other").trim().split(/[\s,]+/) }),
    "controls",
    field("Other signatures' ids", h("input", { name: "other", required: true, size: 24 })),
    h("button", { id: "merge" }, "Merge into this"),
  );
}

function splitForm(row, members) {
  return formThat(
    (values) => correct(signaturePath(row.id, "split"), { fingerprints: values.getAll("fingerprint") }),
    null,
    members,
    h("p", null, h("button", { id: "split" }, "Split off the ticked ones")),
  );
}
