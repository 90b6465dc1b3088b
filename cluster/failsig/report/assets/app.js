// Shows the page that the address names, and keeps a live one up to date.

const PAGES = new Map([
  ["", ["Overview", overviewPage]],
  ["signatures", ["Signatures", listPage, signaturePage]],
  ["tests", ["Tests", testsPage, testPage]],
  ["review", ["Review", queuePage]],
  ["health", ["Health", healthPage]],
]);
const POLL_SECONDS = 5;
const main = document.querySelector("main");
let currentPage = "";

function showNavigation() {
  const link = ([key, [title]]) => h("a", { href: pageAddress(key), "aria-current": key === currentPage && "page" }, title);
  document.querySelector("nav").replaceChildren(...[...PAGES].map(link));
}

async function showPage(arrived) {
  const address = location.hash;
  const [, name, id, query] = address.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  [currentPage, params] = [PAGES.has(name) ? name : "", new URLSearchParams(query)];
  const [, whole, single] = PAGES.get(currentPage);
  arrived ? ticked.clear() : rememberPlace();
  let content;
  try {
    content = id && single ? await single(decodeURIComponent(id)) : whole();
  } catch (error) {
    content = [h("h1", null, "Not shown"), h("p", null, `${capitalised(error.message)}.`)];
  }
  // The reader may have moved on while the service answered.
  if (address !== location.hash) return;
  showNavigation();
  if (arrived) main.replaceChildren();
  redraw(main, content);
  document.title = `${main.querySelector("h1").textContent} · failsig`;
  if (document.activeElement === document.body || arrived) main.focus({ preventScroll: true });
  if (arrived) scrollTo(0, history.state?.scrolled ?? 0);
}

// A menu that has dropped down, or text that is selected, would not outlast a redraw.
function isInUse() {
  const menuIsOpen = CSS.supports("selector(:open)") ? main.querySelector("select:open") : document.activeElement.matches("select");
  return menuIsOpen || (getSelection().type === "Range" && main.contains(getSelection().anchorNode));
}

async function reload() {
  adopt(await ask("page/data"));
  await showPage(false);
}

async function refresh() {
  if (!document.hidden && (await ask("page/version")).version !== data.version && !isInUse()) await reload();
}

async function keepFresh() {
  const stale = document.getElementById("stale");
  await refresh().then(() => (stale.hidden = true), () => (stale.hidden = false));
  setTimeout(keepFresh, 1000 * POLL_SECONDS);
}

main.addEventListener("click", ({ target }) => target.closest("a") && rememberPlace());
addEventListener("hashchange", () => showPage(true));
addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
adopt(JSON.parse(document.getElementById("data").textContent));
showPage(true);
if (data.live) setTimeout(keepFresh, 1000 * POLL_SECONDS);
