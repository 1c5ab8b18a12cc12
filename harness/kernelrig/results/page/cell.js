// One operator on one target.

function locate(query) {
  const target = data.targets.find((each) => each.name === query.target);
  return [target, target?.cells.find((each) => each.op === query.op)];
}

// A finding or a case in a few words.
function claim(each) {
  const finding = each.finding;
  if (!finding) return `${each.verdict} in ${each.dtype}`;
  if (finding.condition === "true") return `${finding.dtype} always fails`;
  if (!finding.condition)
    return `${finding.dtype} fails in ${plural(finding.failed_inside, "case")}`;
  return [`${finding.dtype} fails when `, h("code", finding.condition)];
}

const featuredKey = (each) =>
  each.finding ? `${each.id} ${each.finding.condition ?? ""}`.trim() : each.id;
const featuredHref = (each) =>
  href(each.finding ? "finding" : "case", {
    target: each.target,
    op: each.op,
    id: featuredKey(each),
  });

function sinceWords(each) {
  if (!each.since || newest === 0) return null;
  const [failed, passed] = each.since;
  if (passed === null) return ["Never seen to pass; first run at ", revision(failed)];
  return ["Failing since ", revision(failed), "; last passed at ", revision(passed)];
}

function fit(finding) {
  const inside = `${number(finding.failed_inside)} of ${number(finding.inside)}`;
  if (!finding.condition || !finding.outside) return `${inside} cases fail`;
  return `${inside} such cases fail, and ${number(finding.failed_outside)} of ${number(finding.outside)} others`;
}

function cellView(query) {
  const [target, cell] = locate(query);
  if (!target) return absent("target");
  const top = [
    heading(
      [link("targets", { target: target.name }, target.name)],
      `${query.op} on ${target.name}`,
      badge(...standing(target, cell)),
    ),
    target.problems.map((text) => notice("dead", text)),
  ];
  if (!cell) return [top, h("p", "No case of this operator has run on this target.")];
  const findings = cell.featured.filter((each) => each.finding);
  const cases = cell.featured.filter((each) => !each.finding);
  const lead = findings.length
    ? findings
    : cases.filter((each) => each.state !== "passed").slice(0, 1);
  const costs = [
    [`mean ${cell.unit}`, cell.cost],
    ["most arena, bytes", cell.arena],
    ["most stack, bytes", cell.stack],
  ];
  const figures = [...Object.entries(cell.verdicts), ...costs].filter(
    ([, value]) => value !== null,
  );
  return [
    top,
    figures.length > 0 &&
      h(
        ".tiles.row",
        figures.map(([name, value]) => h(".tile", h("b", number(value)), h("span", name))),
      ),
    cell.why &&
      notice(
        "uncompared",
        `${plural(cell.uncompared, "case")} not compared, the first because: ${cell.why}`,
      ),
    cell.grown.map((each) =>
      notice(
        "slower",
        `${percent(each.percent)} ${each.what} since `,
        revision(target.baseline),
        `: from ${number(each.before)} to ${number(each.after)} over ${plural(each.cases, "case")}, most in ${each.worst}.`,
      ),
    ),
    cell.slower &&
      cell.slower[0] < target.point &&
      notice(
        "slower",
        `${percent(cell.slower[1])} ${cell.unit} since `,
        revision(cell.slower[0]),
        ".",
      ),
    lead.map(leadCard),
    newest > 0 && trendCharts(target, cell),
    cases.length > 0 &&
      card(
        "The first cases of each verdict",
        table(
          ["Case", "Verdict", "Type", "Why"],
          cases.map((each) => [
            h("a", { href: featuredHref(each) }, each.id),
            verdictBadge(each),
            each.dtype,
            h(".prose", each.explanation),
          ]),
        ),
      ),
    changeCards(target, cell),
  ];
}

function leadCard(each) {
  const since = sinceWords(each);
  return h(
    `a.card.lead.${each.state}`,
    { href: featuredHref(each) },
    h(
      "",
      h("h2", verdictBadge(each), " ", each.finding ? claim(each) : each.id),
      h("p.lines", each.finding?.explanation ?? each.explanation),
      h("p.quiet", each.finding && fit(each.finding), each.finding && since && ". ", since),
    ),
    h("span.go", each.evidence?.difference ? "See the bits →" : "Open →"),
  );
}

function changeCards(target, cell) {
  const titles = {
    failing: "Newly failing",
    missing: "No longer run",
    fixed: "Fixed",
    excused: "Newly known",
    inexact: "No longer exact",
    drawn_failing: "Failing, in cases that are new in this version of kernelrig",
    undrawn: "Not drawn by this version of kernelrig",
  };
  return Object.entries(titles)
    .filter(([kind]) => changed(cell, kind))
    .map(([kind, title]) => {
      const { count, first } = cell.changes[kind];
      return card(
        [`${title}, compared with `, revision(target.baseline)],
        h(
          "p",
          first.map(([id]) => [h("code", id), " "]),
          count > first.length && `and ${number(count - first.length)} more`,
        ),
      );
    });
}
