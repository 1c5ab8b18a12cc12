// Pass rate and cost over time.

let trends;
// Parsed when first needed: it is most of a long history's page, and the first screen has none of it.
function samples(target, cell) {
  trends ??= JSON.parse(document.getElementById("trends").textContent);
  return trends[data.targets.indexOf(target)][target.cells.indexOf(cell)];
}

// Over all operators, cost is an index: each step is taken over those whose cases stayed the same.
function wholeTarget(target) {
  const steps = new Map();
  for (const cell of target.cells) {
    samples(target, cell).forEach(([point, passed, failed, known, cost, comparable], i, all) => {
      if (!steps.has(point))
        steps.set(point, { point, passed: 0, failed: 0, known: 0, logs: [], costed: false });
      const step = steps.get(point);
      step.passed += passed;
      step.failed += failed;
      step.known += known;
      step.costed ||= cost > 0;
      if (comparable && cost && all[i - 1][4]) step.logs.push(Math.log(cost / all[i - 1][4]));
    });
  }
  const costed = target.cells.filter((cell) => cell.unit).length;
  let index = 100;
  return [...steps.values()]
    .sort((a, b) => a.point - b.point)
    .map((step) => {
      index *= Math.exp(sum(step.logs, (log) => log) / (costed || 1));
      return [
        step.point,
        step.passed,
        step.failed,
        step.known,
        step.costed ? index : null,
        step.logs.length,
      ];
    });
}

function trendCharts(target, cell) {
  const series = cell ? samples(target, cell) : wholeTarget(target);
  const rate = series.map(([point, passed, failed, known]) => ({
    point,
    value: (100 * passed) / (passed + failed + known),
    joined: true,
    bad: failed > 0,
    words: `${number(passed)} pass, ${number(failed)} fail${known ? `, ${number(known)} known` : ""}`,
  }));
  const cost = series
    .filter((sample) => sample[4] !== null)
    .map(([point, , , , value, joined]) => ({
      point,
      value,
      joined,
      words: cell ? `${number(value)} ${cell.unit} a case` : value.toFixed(1),
    }));
  const title = cell
    ? `Mean ${cell.unit} a case`
    : "Cost, geometric mean of operators (first run is 100)";
  const broken = cost.slice(1).some((sample) => !sample.joined);
  return (
    rate.length > 0 &&
    h(
      ".halves",
      card("Pass rate, % (✕ marks a run with failures)", chart(rate, 100)),
      cost.length > 0 &&
        card(
          title,
          chart(cost),
          broken && h("p.quiet", "The line breaks where the cases changed."),
        ),
    )
  );
}

function chart(series, ceiling) {
  const [width, height, left, right, top, bottom] = [560, 170, 62, 12, 10, 26];
  const values = series.map((sample) => sample.value);
  const [least, most] = [Math.min(...values), ceiling ?? Math.max(...values)];
  // A flat line must look flat, so the axis spans at least a few percent.
  const span = Math.max(most - least, most * (ceiling ? 0.01 : 0.04), 0.01);
  const power = 10 ** Math.floor(Math.log10(span / 3));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= span / 3);
  const high = ceiling ?? Math.ceil((most + least + span) / 2 / step) * step;
  const low = Math.max(
    0,
    Math.floor((ceiling ? most - span : (most + least - span) / 2) / step) * step,
  );
  const x = (point) => left + 6 + ((width - left - right - 6) * point) / newest;
  const y = (value) => top + ((height - top - bottom) * (high - value)) / (high - low);
  const ticks = Array.from(
    { length: Math.round((high - low) / step) + 1 },
    (_, i) => low + i * step,
  );
  const tickFormat = new Intl.NumberFormat("en", {
    notation: "compact",
    maximumSignificantDigits: 4,
  });
  const sparse = newest < 60;
  const marks = series.map((sample, i) => {
    const [cx, cy] = [x(sample.point), y(sample.value)];
    if (sample.bad && (sparse || !series[i - 1]?.bad))
      return h("path.cross", { d: `M${cx - 4} ${cy - 4}l8 8m0 -8l-8 8` });
    return (sparse || !sample.joined) && h("circle", { cx, cy, r: 2.5 });
  });
  const cursor = h("line.cursor", { y1: top, y2: height - bottom });
  const readout = h("p.readout", { "aria-live": "polite" });
  let at;
  const pick = (index) => {
    at = Math.max(0, Math.min(series.length - 1, index));
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(series[at].point));
    readout.replaceChildren(revision(series[at].point), ` ${series[at].words}`);
  };
  pick(series.length - 1);
  const svg = h(
    "svg.chart",
    {
      viewBox: `0 0 ${width} ${height}`,
      tabindex: 0,
      role: "img",
      "aria-label": "A chart. The left and right arrow keys read its values.",
      onkeydown: (event) => pick(at + (event.key === "ArrowRight") - (event.key === "ArrowLeft")),
      onpointermove: (event) => {
        const box = svg.getBoundingClientRect();
        const gaps = series.map((sample) =>
          Math.abs(x(sample.point) - ((event.clientX - box.left) * width) / box.width),
        );
        pick(gaps.indexOf(Math.min(...gaps)));
      },
    },
    ticks.map((tick) => [
      h("line", { x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      h("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, tickFormat.format(tick)),
    ]),
    h("text", { x: left, y: height - 6 }, pointName(0).slice(0, 24)),
    h(
      "text",
      { x: width - right, y: height - 6, "text-anchor": "end" },
      pointName(newest).slice(0, 24),
    ),
    cursor,
    h("path", {
      d: series
        .map(
          (sample, i) => `${i && sample.joined ? "L" : "M"}${x(sample.point)} ${y(sample.value)}`,
        )
        .join(""),
    }),
    marks,
  );
  return [readout, svg];
}

function trendsView(query) {
  const [body, set] = filtered("trends", query, () =>
    data.targets.map((target) => {
      const cell = target.cells.find((each) => each.op === query.op);
      const charts = (cell || !query.op) && trendCharts(target, cell);
      return [h("h2.band", target.name), charts || h("p.quiet", "Nothing was compared.")];
    }),
  );
  const ops = [...new Set(allCells(data.targets).map(([, cell]) => cell.op))].sort();
  const options = [["", "All operators"], ...ops.map((op) => [op, op])];
  return [heading([], "Over time", choose("Operator", options, query.op ?? "", set("op"))), body];
}
