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
let hasUnsavedInput = false;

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
  const focused = !arrived && document.activeElement.closest(".controls[role=search] [name]");
  showNavigation();
  main.replaceChildren(...present([content]));
  hasUnsavedInput = false;
  document.title = `${main.querySelector("h1").textContent} · failsig`;
  const again = focused && main.querySelector(`[name=${focused.name}]`);
  (again || main).focus({ preventScroll: true });
  again?.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
  if (arrived) scrollTo(0, history.state?.scrolled ?? 0);
}

async function refresh() {
  if (document.hidden || (await ask("page/version")).version === data.version) return;
  adopt(await ask("page/data"));
  if (!hasUnsavedInput) return showPage(false);
  const showNow = () => showPage(false).then(dismiss);
  announce("There are new results. Showing them clears what you have typed. ", h("button", { type: "button", click: showNow }, "Show"));
}

async function keepFresh() {
  const stale = document.getElementById("stale");
  await refresh().then(() => (stale.hidden = true), () => (stale.hidden = false));
  setTimeout(keepFresh, 1000 * POLL_SECONDS);
}

main.addEventListener("click", ({ target }) => target.closest("a") && rememberPlace());
// A list's filters are in the address, and its ticks are kept, so a refresh loses neither.
main.addEventListener("input", ({ target }) => (hasUnsavedInput ||= !target.closest(".controls[role=search], .mergeable [type=checkbox]")));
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
