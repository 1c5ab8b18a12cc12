// Pass rate, cost and coverage over time.

const overTime = () => ({ from: 0, to: newest, name: pointName });

let trends;
// Parsed when first needed: it is most of a long history's page, and the first screen has none of it.
function samples(target, cell) {
  trends ??= JSON.parse(document.getElementById("trends").textContent);
  return trends[data.targets.indexOf(target)][target.cells.indexOf(cell)];
}

// Over all operators, cost is an index: each step is taken over those whose lines go on.
function wholeTarget(target) {
  const steps = new Map();
  for (const cell of target.cells) {
    let before;
    for (const [point, passed, failed, known, cost, comparable] of samples(target, cell)) {
      if (!steps.has(point))
        steps.set(point, { point, passed: 0, failed: 0, known: 0, logs: [], costed: false });
      const step = steps.get(point);
      step.passed += passed;
      step.failed += failed;
      step.known += known;
      step.costed ||= cost > 0;
      if (comparable && cost && before) step.logs.push(Math.log(cost / before));
      before = cost ?? before;
    }
  }
  const costed = target.cells.filter((cell) => cell.unit).length;
  let index = 100;
  return [...steps.values()]
    .sort((a, b) => a.point - b.point)
    .map(({ point, passed, failed, known, logs, costed: hasCost }) => {
      index *= Math.exp(sum(logs, (log) => log) / (costed || 1));
      return [point, passed, failed, known, hasCost ? index : null, logs.length];
    });
}

function trendCharts(target, cell) {
  const series = cell ? samples(target, cell) : wholeTarget(target);
  const rate = series.map(([x, passed, failed, known]) => ({
    x,
    value: (100 * passed) / (passed + failed + known),
    joined: true,
    bad: failed > 0,
    words: `${number(passed)} pass, ${number(failed)} fail${known ? `, ${number(known)} known` : ""}`,
  }));
  return (
    rate.length > 0 &&
    h(
      ".halves",
      card(
        "Pass rate, % (✕ marks a run with failures)",
        chart([{ samples: rate }], overTime(), 100),
      ),
      costCard(target, cell, series),
      !cell && target.coverage.length > 0 && coverageCard(target),
    )
  );
}

function costCard(target, cell, series) {
  const cost = series
    .filter((sample) => sample[4] !== null)
    .map(([x, , , , value, joined]) => ({
      x,
      value,
      joined,
      words: cell ? `${number(value)} ${cell.unit} a case` : value.toFixed(1),
    }));
  if (!cost.length) {
    const why = (cell ? [cell] : target.cells).some((each) => each.unit)
      ? "No case has passed, and a wrong kernel’s cost is not counted."
      : "This target reports no count of instructions or cycles. Targets on QEMU do, and so do boards whose port has a cycle counter.";
    return card("No cost to show", h("p.quiet", why));
  }
  return card(
    cell ? `Mean ${cell.unit} a case` : "Cost, geometric mean of operators (first run is 100)",
    chart([{ samples: cost }], overTime()),
    h(
      "p.quiet.foot",
      "Commits are compared over the cases that pass at both.",
      cost.slice(1).some((sample) => !sample.joined) && " The line breaks where they share none.",
    ),
  );
}

const share = ([reached, total]) => (100 * reached) / total;

function coverageCard(target) {
  const lines = ["lines", "branches", "functions"].map((name) => ({
    name,
    samples: target.coverage
      .filter(([, counts]) => counts[name][1])
      .map(([x, counts]) => ({
        x,
        value: share(counts[name]),
        joined: true,
        words: `${share(counts[name]).toFixed(1)}% (${counts[name].map(number).join(" of ")})`,
      })),
  }));
  const drawn = lines.filter((line) => line.samples.length);
  return drawn.length > 0 && card("Code reached, %", chart(drawn, overTime(), 100));
}

function trendsView(query) {
  const [body, set] = filtered("trends", query, () =>
    data.targets.map((target) => {
      const cell = target.cells.find((each) => each.op === query.op);
      const charts = (cell || !query.op) && trendCharts(target, cell);
      return [
        h("h2.band", target.name),
        charts || h("p.quiet", "No operator’s case was compared."),
      ];
    }),
  );
  const ops = [...new Set(allCells(data.targets).map(([, cell]) => cell.op))].sort();
  const options = [["", "All operators"], ...ops.map((op) => [op, op])];
  return [heading([], "Over time", choose("Operator", options, query.op ?? "", set("op"))), body];
}
