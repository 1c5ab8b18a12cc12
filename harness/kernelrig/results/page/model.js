// A model's layers.

const modelLink = (model, ...children) =>
  link("model", { name: model.name, target: model.target }, children);

function modelView(query) {
  const model =
    data.models.find((each) => each.name === query.name && each.target === query.target) ??
    (!query.name && data.models[0]);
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
  const options = data.models.map((each, i) => [String(i), `${each.name} on ${each.target}`]);
  const go = (i) => (location.hash = modelLink(data.models[i]).hash);
  return [
    heading(
      [],
      `${model.name} on ${model.target}`,
      options.length > 1 && choose("Model", options, String(data.models.indexOf(model)), go),
    ),
    h(
      "p.quiet",
      `${plural(layers.length, "layer")}, each run alone on golden inputs, at `,
      revision(model.point),
    ),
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
      ),
    ),
  ];
}
