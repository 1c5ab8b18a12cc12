// Beside the matrix: what changed, and what is still wrong.

function news() {
  const cells = allCells(data.targets);
  const item = (target, cell, ...words) =>
    h("li", cellLink(target, cell, h("b", cell.op), ` on ${target.name}`), h("p", words));
  const counted = (kind) =>
    cells
      .filter(([, cell]) => changed(cell, kind))
      .map(([target, cell]) => item(target, cell, plural(changed(cell, kind), "case")));
  const failing = (test) =>
    cells
      .filter(([, cell]) => cell.failed && test(cell))
      .map(([target, cell]) => {
        const [first] = cell.featured
          .filter((each) => each.state === "failed")
          .sort((a, b) => b.since?.[0] - a.since?.[0]);
        return item(
          target,
          cell,
          claim(first),
          newest > 0 &&
            first.since &&
            (first.since[1] === null
              ? ", never seen to pass"
              : [", since ", revision(first.since[0])]),
        );
      });
  const problems = data.targets
    .filter((target) => target.problems.length)
    .map((target) =>
      h(
        "li",
        link("targets", { target: target.name }, h("b", target.name)),
        h("p.clamp", target.problems[0]),
      ),
    );
  const grown = cells
    .flatMap(([target, cell]) => cell.grown.map((each) => [target, cell, each]))
    .sort((a, b) => b[2].percent - a[2].percent)
    .map(([target, cell, each]) => item(target, cell, `${percent(each.percent)} ${each.what}`));
  const slower = cells
    .filter(([target, cell]) => cell.slower && cell.slower[0] < target.point)
    .sort(([, a], [, b]) => b.slower[0] - a.slower[0])
    .map(([target, cell]) =>
      item(
        target,
        cell,
        `${percent(cell.slower[1])} ${cell.unit}, since `,
        revision(cell.slower[0]),
      ),
    );
  const fresh = [
    group(
      "failed",
      "Newly failing",
      failing((cell) => changed(cell, "failing")),
    ),
    group("dead", "Did not run in full", problems),
    group("slower", "Cost grown", grown),
    group("dead", "No longer run", counted("missing")),
    group("known", "Newly known failures", counted("excused")),
    group("known", "No longer exact", counted("inexact")),
    group("passed", "Fixed", counted("fixed")),
  ].filter(Boolean);
  const lasting = failing((cell) => !changed(cell, "failing"));
  const notes = data.targets.flatMap((target) =>
    target.notes.map((text) => h("p.quiet", `${target.name}: ${text}`)),
  );
  const models = data.models.map((model) =>
    h(
      "li",
      modelLink(model, h("b", model.name), ` on ${model.target}`),
      h("p.clamp", model.notes[0]),
    ),
  );
  const earlier = [
    group("failed", "Still failing", lasting),
    group("slower", "Still slower", slower),
  ].filter(Boolean);
  const rest = models.length > 0 && card("Models", h("ul.news", models));
  if (data.targets.every((target) => target.baseline === null)) {
    const groups = [group("failed", "Failing", lasting), ...fresh].filter(Boolean);
    return [
      card("What needs a look", groups.length ? groups : h("p.quiet", "Nothing."), notes),
      rest,
    ];
  }
  const baselines = new Set(
    data.targets.map((target) => target.baseline).filter((index) => index !== null),
  );
  const since = baselines.size > 1 ? "each target’s run before" : revision([...baselines][0]);
  return [
    card(["What changed since ", since], fresh.length ? fresh : h("p.quiet", "Nothing."), notes),
    earlier.length > 0 && card("From earlier", earlier),
    rest,
  ];
}

function group(state, title, items) {
  const rest = items.slice(4);
  return (
    items.length > 0 && [
      h(`h3.${state}`, sign(state), title),
      h("ul.news", items.slice(0, 4)),
      rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("ul.news", rest)),
    ]
  );
}
