"use strict";
// What every view uses. Text reaches the document only through h(), as text.

const data = JSON.parse(document.getElementById("data").textContent);
const newest = data.points.length - 1;

function h(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const drawn = ["svg", "g", "path", "circle", "line", "text", "rect"].includes(name);
  const element = drawn
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name || "div");
  if (classes.length) element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child === null || child === undefined || child === false) continue;
    if (child.constructor !== Object) element.append(child);
    else
      for (const [key, value] of Object.entries(child)) {
        if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
        else if (value !== null && value !== undefined && value !== false)
          element.setAttribute(key, value);
      }
  }
  return element;
}

function href(view, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `#${view}${given.length ? "?" + new URLSearchParams(given) : ""}`;
}

const link = (view, query, ...children) => h("a", { href: href(view, query) }, children);
const cellLink = (target, cell, ...children) =>
  link("cell", { target: target.name, op: cell.op }, children);
const number = (value) => (value == null ? "–" : Math.round(value).toLocaleString("en"));
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}%`;
const sum = (items, key) => items.reduce((total, item) => total + key(item), 0);
const compared = (cell) => cell.passed + cell.failed + cell.known;
const changed = (cell, kind) => cell.changes[kind]?.count ?? 0;
const minute = (time) => time.slice(0, 16).replace("T", " ");
const when = (index) => minute(data.points[index].started);
const allCells = (targets) =>
  targets.flatMap((target) => target.cells.map((cell) => [target, cell]));

const shortName = (commit) => (/^[0-9a-f]{13,}$/i.test(commit) ? commit.slice(0, 8) : commit);
const pointName = (index) => shortName(data.points[index].commit) ?? when(index);

const revision = (index) => h("code.revision", { title: `${when(index)} UTC` }, pointName(index));

// Each state has a sign and a word, so that colour only repeats them.
const SIGNS = {
  failed: "✕",
  passed: "✓",
  known: "◆",
  uncompared: "–",
  dead: "!",
  slower: "▲",
  faster: "▼",
};
const sign = (state) => h("span.sign", { "aria-hidden": "true" }, SIGNS[state]);
const badge = (state, ...words) => h(`span.badge.${state}`, sign(state), words);

function verdictBadge(each) {
  const state = ["error", "unchecked"].includes(each.verdict) ? "dead" : each.state;
  return badge(state, each.state === "known" ? `known ${each.verdict}` : each.verdict);
}

// A cell in a word or two: its state, and what to call it.
function standing(target, cell) {
  if (!target.ran) return ["dead", "did not run"];
  if (cell?.failed) return ["failed", `${number(cell.failed)} of ${number(compared(cell))} fail`];
  if (cell?.verdicts.error) return ["dead", "rig error"];
  if (cell?.verdicts.unchecked) return ["dead", "unchecked"];
  if (cell?.unresolved) return ["dead", `${number(cell.unresolved.count)} failed earlier`];
  if (cell?.known) return ["known", `${number(cell.known)} of ${number(compared(cell))} known`];
  if (cell?.passed) return ["passed", `${number(cell.passed)} pass`];
  return ["uncompared", cell?.uncompared ? "skipped" : "not run"];
}

const card = (title, ...children) => h("section.card", title && h("h2", title), children);
const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
const notice = (state, ...words) => h(`p.notice.${state}`, sign(state), h("span", words));

// Text to paste into a shell or a file.
function copyable(text) {
  const pre = h("pre", text);
  const copy = async ({ target: button }) => {
    getSelection().selectAllChildren(pre);
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no `navigator.clipboard`.
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  };
  return h(".copyable", pre, h("button", { onclick: copy, "aria-live": "polite" }, "Copy"));
}

// A heading that ends in # marks a column of numbers. On a phone, the rows of a table whose `style`
// is ".stacked" wrap.
function table(headings, rows, style = "") {
  const kind = (i) => (String(headings[i]).endsWith("#") ? ".number" : "");
  const head = headings.map((text, i) =>
    h(`th${kind(i)}`, { scope: "col" }, text.replace(/#$/, "")),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      row.map((value, i) =>
        h(`td${kind(i)}`, { "data-name": value !== "–" && headings[i].replace(/#$/, "") }, value),
      ),
    ),
  );
  return h(".scroll", h(`table.list${style}`, h("thead", h("tr", head)), h("tbody", body)));
}

function heading(trail, title, ...after) {
  const steps = [link("", {}, "Overview"), ...trail].flatMap((step) => [step, " / "]);
  return [
    h("nav.trail", { "aria-label": "Breadcrumb" }, steps),
    h(".title", h("h1", title), after),
  ];
}

function choose(label, options, value, onchange) {
  const items = options.map(([key, text]) =>
    h("option", { value: key, selected: key === value && "" }, text),
  );
  const select = h("select", { onchange: (event) => onchange(event.target.value) }, items);
  return h("label.choose", h("span", label), select);
}

// A view whose controls redraw its body, and keep the address a link to what is shown.
function filtered(view, query, draw) {
  const body = h("", draw());
  const set = (key) => (value) => {
    query[key] = value;
    history.replaceState(null, "", href(view, query));
    body.replaceChildren(h("", draw()));
  };
  return [body, set];
}

const absent = (what) => [heading([], "Not here"), h("p", `This report has no such ${what}.`)];
