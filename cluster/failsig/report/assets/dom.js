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

function announce(...children) {
  const close = h("button", { type: "button", "aria-label": "Dismiss", click: dismiss }, "×");
  document.getElementById("notice").replaceChildren(h("span", null, children), close);
}

function dismiss() {
  document.getElementById("notice").replaceChildren();
}
