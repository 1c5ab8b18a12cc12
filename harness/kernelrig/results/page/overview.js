// The first screen: the matrix of operators and targets.

const hasNews = (cell) =>
  cell.grown.length || Object.keys(cell.changes).some((kind) => kind !== "still");

function overview(query) {
  if (!data.targets.length) return h("h1", "No target has run yet");
  const [body, set] = filtered("", query, () => matrix(query));
  const shows = [
    ["", "Compared"],
    ["failing", "Failing"],
    ["changed", "Changed"],
    ["all", "All"],
  ];
  const search = h("input", {
    type: "search",
    placeholder: "Filter by operator, target or label  ( / )",
    "aria-label": "Filter by operator, target or label",
    value: query.q,
    oninput: (event) => set("q")(event.target.value),
  });
  const controls = h(".controls", search, choose("Show", shows, query.show ?? "", set("show")));
  return [summary(), h(".split", card(null, controls, body), h("aside", news()))];
}

function summary() {
  const cells = allCells(data.targets).map(([, cell]) => cell);
  const [failed, known, passed, uncompared] = ["failed", "known", "passed", "uncompared"].map(
    (key) => sum(cells, (cell) => cell[key]),
  );
  const fresh = sum(cells, (cell) => changed(cell, "failing"));
  const troubled = data.targets.filter((target) => target.problems.length).length;
  const trouble = `${plural(troubled, "target")} did not run in full`;
  let [state, words] = [
    "passed",
    known ? "No failure but the known ones" : `${plural(passed, "case")} compared, no failure`,
  ];
  if (failed)
    [state, words] = [
      "failed",
      `${plural(failed, "failure")}` +
        (fresh ? `, ${fresh < failed ? number(fresh) : "all"} new` : ""),
    ];
  else if (troubled || !(passed + known))
    [state, words] = ["dead", troubled ? trouble : "Nothing was compared"];
  const point = data.points[newest];
  const tile = (kind, count, word) =>
    h(`.tile.${count ? kind : "uncompared"}`, h("b", number(count)), h("span", sign(kind), word));
  return h(
    ".summary",
    h(
      "",
      h(`h1.${state}`, sign(state), words),
      h(
        "p.quiet",
        point.commit && ["At ", revision(newest), " · "],
        `${when(newest)} UTC · ${plural(data.targets.length, "target")}`,
        point.runs > 1 && ` · ${point.runs} runs merged`,
        failed > 0 && troubled > 0 && ` · ${trouble}`,
      ),
    ),
    h(
      ".tiles",
      tile("passed", passed, "pass"),
      tile("failed", failed, "fail"),
      tile("known", known, "known"),
      tile("uncompared", uncompared, "not compared"),
    ),
  );
}

// A word narrows the targets if it is in a target's name or label, and the operators otherwise.
function selection(query) {
  const words = (query.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const text = (target) =>
    [target.name, ...target.labels.map((pair) => pair.join("="))].join(" ").toLowerCase();
  const names = [...new Set(allCells(data.targets).map(([, cell]) => cell.op))];
  const ofOps = words.filter(
    (word) =>
      names.some((op) => op.toLowerCase().includes(word)) ||
      !data.targets.some((each) => text(each).includes(word)),
  );
  const ofTargets = words.filter((word) => !ofOps.includes(word));
  return [
    names.filter((op) => !ofOps.length || ofOps.some((word) => op.toLowerCase().includes(word))),
    data.targets.filter(
      (each) => !ofTargets.length || ofTargets.some((word) => text(each).includes(word)),
    ),
  ];
}

// How much a cell deserves a look; 0 if its operator has only ever been skipped.
function weight(cell) {
  if (!cell) return 0;
  const odd = hasNews(cell) || cell.verdicts.error || cell.verdicts.unchecked;
  const signs = [
    compared(cell) || cell.absent,
    cell.known,
    odd,
    cell.failed,
    changed(cell, "failing"),
  ];
  return signs.findLastIndex(Boolean) + 1;
}

function matrix(query) {
  const [ops, targets] = selection(query);
  const byOp = targets.map((target) => new Map(target.cells.map((cell) => [cell.op, cell])));
  const wanted = {
    failing: (cell) => cell?.failed,
    changed: (cell) => cell && hasNews(cell),
    all: () => true,
  };
  const test = Object.hasOwn(wanted, query.show) ? wanted[query.show] : weight;
  const rows = ops
    .map((op) => ({ op, cells: byOp.map((cells) => cells.get(op)) }))
    .filter((row) => row.cells.some(test))
    .map((row) => ({ ...row, weight: Math.max(...row.cells.map(weight)) }))
    .sort((a, b) => b.weight - a.weight || a.op.localeCompare(b.op, "en"));
  if (!rows.length) return h("p.empty", "No operator to show.");
  const head = targets.map((target) =>
    h(
      "th",
      { scope: "col" },
      link("targets", { target: target.name }, target.name),
      h("small", target.labels.map((pair) => pair[1]).join(" · ")),
      target.point < newest && h("small", "last run at ", pointName(target.point)),
    ),
  );
  const body = rows.map(({ op, cells }) =>
    h(
      "tr",
      h("th", { scope: "row" }, op),
      cells.map((cell, i) => h("td", matrixCell(targets[i], op, cell))),
    ),
  );
  const grid = h(
    "table.matrix",
    { onkeydown: walk },
    h("thead", h("tr", h("th", { scope: "col" }, "Operator"), head)),
    h("tbody", body),
  );
  grid.querySelector("td a").tabIndex = 0;
  const hidden = ops.length - rows.length;
  return [
    h(".scroll.tall", grid),
    h(
      "p.quiet.foot",
      "Worst first. ",
      newest > 0 && "▲ marks a cost that grew. ",
      "Arrow keys move and Enter opens.",
      hidden > 0 && ` Choose “All” for ${plural(hidden, "other operator")}.`,
    ),
  ];
}

function matrixCell(target, op, cell) {
  const [state, words] = standing(target, cell);
  const tags =
    cell &&
    [
      changed(cell, "failing") > 0 && "new",
      changed(cell, "fixed") > 0 && "fixed",
      changed(cell, "missing") > 0 && `${number(changed(cell, "missing"))} gone`,
      cell.grown.length > 0 && `▲ ${Math.round(cell.grown[0].percent)}%`,
    ].filter(Boolean);
  const label = `${op} on ${target.name}: ${[words, ...(tags ?? [])].join(", ")}`;
  return h(
    `a.cell.${state}`,
    { href: href("cell", { target: target.name, op }), tabindex: -1, "aria-label": label },
    sign(state),
    h("span", words),
    tags?.map((tag) => h(`span.tag${tag[0] === "▲" ? ".slower" : ""}`, tag)),
  );
}

// The matrix is one stop for Tab, so that a keyboard can also get past it.
function walk(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
    event.key
  ];
  const from = event.target.closest("td");
  if (!step || !from || event.altKey) return;
  event.preventDefault();
  const row = event.currentTarget.rows[from.parentElement.rowIndex + step[0]];
  const to = row?.cells[from.cellIndex + step[1]]?.querySelector("a.cell");
  if (!to) return;
  [event.target.tabIndex, to.tabIndex] = [-1, 0];
  to.focus();
}
