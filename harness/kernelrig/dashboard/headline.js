// The top of the overview: whether the last commit is good, what broke, and at which commit.

function headline() {
  const cells = allCells(data.targets).map(([, cell]) => cell);
  const layers = currentModels().flatMap((model) => model.layers);
  const total = (state) =>
    sum(cells, (cell) => cell[state]) + layers.filter((each) => each.state === state).length;
  const [failed, known, passed, uncompared] = ["failed", "known", "passed", "uncompared"].map(
    total,
  );
  const troubled = new Set([
    ...data.targets.filter((each) => each.problems.length).map((each) => each.name),
    ...currentModels()
      .filter((each) => each.problems.length)
      .map((each) => each.target),
  ]).size;
  const trouble = troubled > 0 && `${plural(troubled, "target")} did not run in full`;
  const [state, words] = failed ? failureVerdict(cells, failed) : verdict(passed, known, trouble);
  const point = data.points[newest];
  const tile = (kind, count, word) =>
    h(`.tile.${count ? kind : "uncompared"}`, h("b", number(count)), h("span", sign(kind), word));
  return h(
    ".summary",
    h(
      "",
      h(`h1.${state}`, sign(state), words),
      breaks(),
      h(
        "p.quiet",
        point.commit && ["At ", revision(newest), " · "],
        `${when(newest)} UTC · ${plural(data.targets.length, "target")}`,
        point.runs > 1 && ` · ${point.runs} runs merged`,
        failed > 0 && trouble && ` · ${trouble}`,
      ),
    ),
    h(
      "",
      h(
        ".tiles",
        tile("passed", passed, "pass"),
        tile("failed", failed, "fail"),
        tile("known", known, "known"),
        tile("uncompared", uncompared, "not compared"),
      ),
      newest > 0 && recentPoints(),
    ),
  );
}

function failureVerdict(cells, failed) {
  const fresh =
    sum(cells, (cell) => changed(cell, "failing")) +
    sum(currentModels().filter(isNewlyFailing), failedLayers);
  const areAllNew = fresh >= failed || (fresh && !failureItems(false).length);
  const news = fresh ? `, ${areAllNew ? "all" : number(fresh)} new` : "";
  return ["failed", plural(failed, "failure") + news];
}

// The commit before had no cost to compare with, and an earlier one had a lower.
const isJustSlower = (cell) => Boolean(cell.slower?.some((each) => each.point === newest));

// Green only if `compare` would also find no regression, and no earlier failure is in doubt.
function verdict(passed, known, trouble) {
  const changes = changeables().map(([each]) => each);
  const unresolved =
    sum(changes, (each) => each.unresolved?.count ?? 0) + sum(unresolvedModels(), failedLayers);
  const [grown, missing, otherwise] = [
    sum(changes, (each) => each.grown.length || +isJustSlower(each)),
    sum(changes, (each) => changed(each, "missing")),
    sum(changes, (each) => changed(each, "changed")),
  ];
  if (trouble) return ["dead", trouble];
  if (!(passed + known)) return ["dead", "Nothing was compared"];
  if (otherwise) return ["failed", `${plural(otherwise, "excused case")} now failing in another way`];
  if (unresolved) return ["dead", `${plural(unresolved, "earlier failure")} not checked again`];
  if (grown) return ["slower", `No failure, but ${plural(grown, "cost")} grew`];
  if (missing) return ["dead", `No failure, but ${plural(missing, "case")} no longer run`];
  if (known) return ["passed", "No failure but the known ones"];
  return ["passed", `${plural(passed, "case")} compared, no failure`];
}

// One line for each commit at which something that still fails began to.
function breaks() {
  if (newest === 0) return null;
  const all = [
    ...allCells(data.targets).flatMap(([target, cell]) =>
      cell.failures.flatMap((each) =>
        each.since.map((date) => ({ date, name: cell.op, href: cellLink(target, cell).hash })),
      ),
    ),
    ...currentModels()
      .filter(failedLayers)
      .map((model) => ({
        date: [...model.since, failedLayers(model)],
        name: model.name,
        href: modelLink(model).hash,
      })),
  ];
  // Cases that are new to an operator which is known to have broken add no commit to look at.
  const dated = new Set(all.filter((each) => each.date[1] !== null).map((each) => each.name));
  const shown = all.filter((each) => each.date[1] !== null || !dated.has(each.name));
  // What never passed has a line of its own, since it did not break at that commit.
  const rank = ({ date }) => 2 * date[0] + (date[1] !== null);
  const lines = [...Map.groupBy(shown, rank)]
    .sort(([a], [b]) => b - a)
    .map(([, broken]) => {
      const [point] = broken[0].date;
      const passed = Math.max(...broken.map((each) => each.date[1] ?? -1));
      const cases = sum(broken, (each) => each.date[2]);
      const those = cases > 1 ? `those ${number(cases)} cases` : "it";
      const named = [...Map.groupBy(broken, (each) => each.name).values()].map(([first]) => first);
      return h(
        "p.break",
        named.slice(0, 3).map(({ name, href }, i) => [i > 0 && ", ", h("a", { href }, name)]),
        named.length > 3 && ` and ${named.length - 3} more`,
        passed < 0
          ? [" failed when first run, at ", revision(point)]
          : [" broke at ", revision(point), `; ${those} last passed at `, revision(passed)],
      );
    });
  return [lines.slice(0, 3), lines.length > 3 && h("p.quiet", "More broke earlier.")];
}

function recentPoints() {
  const from = Math.max(0, newest - 19);
  const words = { failed: "failing", passed: "passing", dead: "not fully checked" };
  const squares = data.points.slice(from).map(({ state }, i) => {
    const title = `${pointName(from + i)}: ${words[state]}`;
    return h(`span.${state}`, { title }, SIGNS[state]);
  });
  const label = `The last ${squares.length} commits, oldest first`;
  return h("a.recent", { href: href("trends"), "aria-label": label, title: label }, squares);
}
