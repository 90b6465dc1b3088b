// Builds elements. Strings only ever become text nodes and attribute values, so a log cannot add markup.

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
