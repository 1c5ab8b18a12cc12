// Beside the matrix: what changed, and what is still wrong.

function news() {
  const fresh = [
    group("failed", "Newly failing", failureItems(true)),
    group("failed", "Excused, but failing in another way", countedItems("changed")),
    group("dead", "Did not run in full", problemItems()),
    group("slower", "Cost grown", costItems("grown")),
    group("dead", "No longer run", countedItems("missing")),
    group("known", "Newly known failures", countedItems("excused")),
    group("known", "No longer exact", countedItems("inexact")),
    group("passed", "Fixed", countedItems("fixed")),
    group("faster", "Cost fallen", costItems("fallen")),
  ].filter(Boolean);
  const notes = data.targets.flatMap((target) =>
    target.notes.map((text) => h("p.quiet", `${target.name}: ${text}`)),
  );
  const spans = new Map(
    [...data.targets, ...currentModels()]
      .filter((each) => each.baseline !== null)
      .map((each) => [`${each.baseline} ${each.point}`, each]),
  );
  const earlier = [
    group("failed", spans.size ? "Still failing" : "Failing", failureItems(false)),
    group("dead", "Failed, and not checked again", unresolvedItems()),
    group("slower", "Still slower", slowerItems()),
  ].filter(Boolean);
  const orNothing = (groups) => (groups.length ? groups : h("p.quiet", "Nothing."));
  if (!spans.size)
    return [card("What needs a look", orNothing([...earlier, ...fresh]), notes), otherResults()];
  const [{ baseline, point }] = spans.values();
  const title =
    spans.size > 1
      ? "What changed in each target’s last run"
      : ["What changed since ", revision(baseline), point < newest && [", at ", revision(point)]];
  return [
    card(title, orNothing(fresh), notes),
    earlier.length > 0 && card("From earlier", earlier),
    otherResults(),
  ];
}

const cellItem = (target, cell, ...words) =>
  h("li", cellLink(target, cell, h("b", cell.op), ` on ${target.name}`), h("p", words));
const modelItem = (model, ...words) =>
  h("li", modelLink(model, h("b", model.name), ` on ${model.target}`), h("p.clamp", words));

// Whatever has changes, an operator's cell or an operator in a model, with how to make its item.
const changeables = () => [
  ...allCells(data.targets).map(([target, cell]) => [cell, cellItem.bind(null, target, cell)]),
  ...currentModels().flatMap((model) =>
    model.ops.map((each) => [each, modelItem.bind(null, model, `${each.op}: `)]),
  ),
];

function dated(dates) {
  if (newest === 0 || !dates?.length) return null;
  const [[failed, passed]] = dates;
  return passed === null ? ", never seen to pass" : [", since ", revision(failed)];
}

// A finding that gained cases is in both lists, each time with the date of the cases meant. Bugs
// that are known upstream come last.
function failureItems(areNew) {
  const ofCells = allCells(data.targets).flatMap(([target, cell]) =>
    cell.failures.flatMap((each) => {
      const [lead, old] = [leadOf(target, cell, each), each.count - each.new];
      if (!lead || !(areNew ? each.new : old)) return [];
      const words = h("a", { href: featuredHref(lead) }, claim(lead, cell.op));
      const cases = plural(areNew ? each.new : old, areNew && old ? "more case" : "case");
      const since = dated(areNew ? each.newSince : each.since);
      const upstream = lead.finding ? lead.finding.upstream : lead.upstream;
      const note = upstream && "; known upstream";
      return [{ upstream, item: cellItem(target, cell, words, `: ${cases}`, since, note) }];
    }),
  );
  const ofModels = currentModels()
    .filter((model) => failedLayers(model) && areNew === isNewlyFailing(model))
    .map((model) => modelItem(model, modelStanding(model)[1], dated([model.since])));
  const items = (areUpstream) =>
    ofCells.filter((each) => Boolean(each.upstream) === areUpstream).map((each) => each.item);
  return [...items(false), ...ofModels, ...items(true)];
}

const problemItems = () => [
  ...data.targets
    .filter((target) => target.problems.length)
    .map((target) =>
      h(
        "li",
        link("targets", { target: target.name }, h("b", target.name)),
        h("p.clamp", target.problems[0]),
      ),
    ),
  ...currentModels()
    .filter((model) => model.problems.length)
    .map((model) => modelItem(model, model.problems[0])),
];

const countedItems = (kind) =>
  changeables()
    .filter(([each]) => changed(each, kind))
    .map(([each, item]) => item(plural(changed(each, kind), "case")));

const costItems = (way) =>
  changeables()
    .flatMap(([each, item]) => each[way].map((cost) => [cost, item]))
    .sort(([a], [b]) => Math.abs(b.percent) - Math.abs(a.percent))
    .map(([cost, item]) => {
      const areSome = cost.cases > 1 && cost.cases < cost.among;
      return item(costWords(cost), areSome && cost.shape && `; ${cost.shape}`);
    });

const slowerItems = () =>
  allCells(data.targets)
    .flatMap(([target, cell]) => cell.slower.map((each) => [target, cell, each]))
    .sort((a, b) => b[2].point - a[2].point)
    .map(([target, cell, each]) => cellItem(target, cell, slowerWords(each)));

const unresolvedItems = () => [
  ...allCells(data.targets)
    .filter(([, cell]) => cell.unresolved)
    .map(([target, cell]) => {
      const { count, point } = cell.unresolved;
      return cellItem(target, cell, `${plural(count, "case")}, at `, revision(point));
    }),
  ...unresolvedModels().map((model) =>
    modelItem(model, `${modelStanding(model)[1]}${given(model)}, at `, revision(model.point)),
  ),
];

function otherResults() {
  const covered = data.targets
    .filter((target) => target.coverage.at(-1)?.[1].lines[1])
    .map(({ name, coverage }) => {
      const [[point, now], before] = [coverage.at(-1), coverage.at(-2)];
      const words = (counts) => `${share(counts.lines).toFixed(1)}%`;
      const was = before?.[1].lines[1] && words(before[1]) !== words(now);
      return h(
        "li",
        link("trends", {}, h("b", name)),
        h(
          "p",
          `${words(now)} of lines`,
          point < newest && [" at ", revision(point)],
          was ? [`, from ${words(before[1])} at `, revision(before[0])] : null,
        ),
      );
    });
  const speeds = data.benches
    .slice(0, 4)
    .map((bench) =>
      h(
        "li",
        link("speed", { of: benchName(bench) }, benchName(bench)),
        h("p", benchMeans(bench).join("; ")),
      ),
    );
  return [
    speeds.length > 0 && card("Speed", h("ul.news", speeds)),
    covered.length > 0 && card("Code reached", h("ul.news", covered)),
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
