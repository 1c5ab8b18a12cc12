// One finding, failing case or layer.

function featuredView(query, view) {
  const [target, cell] = locate(query);
  const all = [
    ...(cell?.featured ?? []),
    ...data.models
      .filter((model) => model.target === query.target)
      .flatMap((model) => model.layers),
  ];
  const each = all.find(
    (one) => Boolean(one.finding) === (view === "finding") && featuredKey(one) === query.id,
  );
  if (!each) return absent(view);
  const { finding, evidence } = each;
  const folder = evidence?.folder;
  const since = sinceWords(each);
  const original = finding && all.find((one) => !one.finding && one.id === each.id);
  const named = new Set(finding?.condition?.match(/\w+/g));
  const choices = (evidence?.params ?? each.params)
    .toSorted(([a], [b]) => named.has(b) - named.has(a))
    .map((pair) => (named.has(pair[0]) ? pair.map((text) => h("b", text)) : pair));
  const about = [
    [
      finding?.smallest ? "began as" : "case",
      original ? h("a", { href: featuredHref(original) }, each.id) : each.id,
    ],
    ["shrunk", finding?.shrunk],
    ["layer", each.layer],
    ["tensor", each.tensor],
    [each.count_unit, each.count && !finding?.smallest ? number(each.count) : null],
    ["checks", each.checks?.join(", ")],
    ["retries", each.retries],
  ].filter(([, value]) => value != null);
  return [
    heading(
      [link("cell", { target: target.name, op: each.op }, `${each.op} on ${target.name}`)],
      finding ? [`${each.op} `, claim(each)] : each.id,
      verdictBadge(each),
    ),
    (finding || since) && h("p.quiet", finding && fit(finding), finding && since && ". ", since),
    h("p.explanation", finding?.explanation ?? each.explanation),
    each.known && notice("known", `A known failure: ${each.known}`),
    h(
      ".split",
      h(
        "",
        evidence?.difference
          ? [heatMap(evidence.difference), bitTable(evidence.difference)]
          : each.state !== "passed" &&
              each.state !== "uncompared" &&
              card(
                "No picture",
                h(
                  "p.quiet",
                  evidence
                    ? "The target gave no output that differs from the expected one, element by element."
                    : "Only findings and the first failures of each kind keep one, and only if the run’s failures folder was at hand.",
                ),
              ),
        each.log && card("The device’s log", h("pre", each.log)),
        folder &&
          card(
            "Run it again",
            h("p.quiet", "In the run’s folder, with this target’s name or file:"),
            h("pre", `kernelrig replay ${quoted(folder)} -t ${quoted(target.name)}`),
            data.besideFailures &&
              h(
                "p.files",
                ["model.tflite", "data.npz", "case.json", finding?.smallest && "report.md"]
                  .filter(Boolean)
                  .map((name) =>
                    h(
                      "a",
                      { href: `./${folder.split("/").map(encodeURIComponent).join("/")}/${name}` },
                      name,
                    ),
                  ),
              ),
          ),
        finding?.entry && card("To mark it as known", h("pre", finding.entry)),
      ),
      h(
        "aside",
        card(
          finding?.smallest && evidence ? "The smallest case" : "The case",
          facts(about),
          h("h3", "Choices"),
          facts(choices),
        ),
      ),
    ),
  ];
}

const quoted = (word) => (/^[\w./+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
