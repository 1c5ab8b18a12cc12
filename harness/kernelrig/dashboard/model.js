// A model's layers.

const modelLink = (model, ...children) =>
  link("model", { name: model.name, target: model.target, check: model.key }, children);
const currentModels = () => data.models.filter((model) => model.isCurrent);
const unresolvedModels = () => data.models.filter((each) => !each.isCurrent && each.isRemembered);
const failedLayers = (model) => model.layers.filter((each) => each.state === "failed").length;
const isNewlyFailing = (model) => model.ops.some((each) => changed(each, "failing"));
const given = (model) => (model.given ? ` with ${model.given}` : "");

function modelStanding(model) {
  const layers = model.layers.filter((each) => each.layer !== undefined);
  const count = (state) => layers.filter((each) => each.state === state).length;
  const among = `of ${plural(layers.length, "layer")}`;
  if (count("failed")) return ["failed", `${number(count("failed"))} ${among} fail`];
  if (failedLayers(model)) return ["failed", "the whole fails"];
  if (model.problems.length) return ["dead", layers.length ? "not checked in full" : "did not run"];
  if (count("known")) return ["known", `${number(count("known"))} ${among} known`];
  return ["passed", `${plural(count("passed"), "layer")} pass`];
}

function worstFirst(models) {
  const weight = (model) => (failedLayers(model) ? 2 + model.isCurrent : +!!model.problems.length);
  return models.toSorted((a, b) => weight(b) - weight(a));
}

// One file's name may stand for several models, and one model may have run on several inputs.
function checksCard(shown) {
  const rows = worstFirst(data.models).map((model) => [
    modelLink(model, h(model === shown ? "b" : "span", `${model.name} on ${model.target}`)),
    badge(...modelStanding(model)),
    [model.given, " ", h("code", { title: "A digest of the model and its inputs" }, model.key)],
    revision(model.point),
  ]);
  return card(
    "Every model and input",
    table(["Model", "Result", "Input", "Run at"], rows, ".stacked"),
  );
}

function modelView(query) {
  const named = worstFirst(data.models).filter(
    (each) => !query.name || (each.name === query.name && each.target === query.target),
  );
  const model = named.find((each) => each.key === query.check) ?? named[0];
  if (!model) return absent("model");
  const layers = model.layers.filter((each) => each.layer !== undefined);
  const total = sum(layers, (each) => each.count ?? 0);
  const most = Math.max(...layers.map((each) => each.count ?? 0));
  const unit = layers.find((each) => each.count_unit)?.count_unit ?? "cost";
  const firstWrong = layers.find((each) => each.state === "failed");
  const rows = model.layers.map((each) => {
    const share = each.layer !== undefined && each.count && each.count / total;
    return [
      each.layer ?? "all",
      h("a", { href: featuredHref(each) }, each.layer === undefined ? "The whole model" : each.op),
      [verdictBadge(each), each === firstWrong && h("span.tag", "first wrong")],
      h(".cut.quiet", { title: each.tensor }, each.tensor),
      each.dtype,
      each.error ?? "–",
      number(each.count),
      share ? `${(100 * share).toFixed(1)}%` : "",
      share ? bar(0, each.count / most) : "",
    ];
  });
  return [
    heading([], `${model.name} on ${model.target}`, badge(...modelStanding(model))),
    h(
      "p.quiet",
      `${plural(layers.length, "layer")}, each run alone on golden inputs${given(model)}, at `,
      revision(model.point),
      model.since && newest > 0 && [". ", sinceWords([model.since])],
    ),
    !model.isCurrent &&
      notice(
        "dead",
        "Later runs under this name had another input or another model, so they do not show that this is fixed.",
      ),
    model.ops.map((each) => costNotices(each, model.baseline, `${each.op}: `)),
    model.problems.map((text) => notice("dead", text)),
    model.notes.map((text) => h("p.explanation", text)),
    card(
      null,
      table(
        [
          "Layer#",
          "Operator",
          "Verdict",
          "Output",
          "Type",
          "Largest error#",
          `${unit}#`,
          "Share#",
          "",
        ],
        rows,
        ".stacked",
      ),
    ),
    data.models.length > 1 && checksCard(model),
  ];
}
