// The header, and which view an address stands for.

function show() {
  const [view, search] = location.hash.slice(1).split("?");
  const views = new Map([
    ["cell", cellView],
    ["finding", featuredView],
    ["case", featuredView],
    ["model", modelView],
    ["trends", trendsView],
    ["pair", pairView],
    ["targets", targetsView],
  ]);
  const query = Object.fromEntries(new URLSearchParams(search));
  const main = document.querySelector("main");
  main.replaceChildren(h("", (views.get(view) ?? overview)(query, view)));
  document.title = `${main.querySelector("h1").textContent} · kernelrig`;
  const tabs = [...document.querySelectorAll("header nav a")];
  const current = tabs.find((tab) => tab.hash === `#${view}`) ?? tabs[0];
  for (const tab of tabs) tab.ariaCurrent = tab === current ? "page" : null;
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = getComputedStyle(root).colorScheme === "dark";
  root.dataset.theme = dark ? "light" : "dark";
}

document.addEventListener("DOMContentLoaded", () => {
  const tabs = [
    link("", {}, "Overview"),
    newest > 0 && link("trends", {}, "Over time"),
    data.targets.length > 1 && link("pair", {}, "Side by side"),
    data.models.length > 0 && link("model", {}, "Models"),
    link("targets", {}, "Targets"),
    data.besideCoverage && h("a", { href: "coverage.html" }, "Coverage"),
  ];
  document
    .querySelector("header")
    .append(
      h("span.brand", h("span.mark", { "aria-hidden": "true" }), "kernelrig"),
      h("nav", { "aria-label": "Views" }, tabs),
      h("button", { onclick: toggleTheme }, "Light / dark"),
    );
  show();
  addEventListener("hashchange", () => {
    show();
    scrollTo(0, 0);
    document.querySelector("main").focus({ preventScroll: true });
  });
  addEventListener("keydown", (event) => {
    const search = document.querySelector("input[type=search]");
    if (event.key === "/" && search && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
});
