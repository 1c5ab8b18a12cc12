// A line chart whose values a pointer, a finger or the arrow keys read out.

// Each line is { name, samples }, and each sample { x, value, words, joined, bad }.
// The axis is { from, to, name(x) }.
function chart(lines, axis, ceiling) {
  const isNarrow = matchMedia("(max-width: 600px)").matches;
  const [width, height, left, right, top, bottom] = [isNarrow ? 330 : 560, 170, 50, 12, 10, 26];
  const all = lines.flatMap((line) => line.samples);
  const ticks = ticksFor(
    all.map((sample) => sample.value),
    ceiling,
  );
  const [low, high] = [ticks[0], ticks.at(-1)];
  const x = (at) =>
    left + 6 + (width - left - right - 6) * ((at - axis.from) / (axis.to - axis.from || 1));
  const y = (value) => top + ((height - top - bottom) * (high - value)) / (high - low);
  const isSparse = axis.to - axis.from < 60;
  const drawn = lines.map(({ samples }, index) => {
    const steps = samples.map(
      (sample, i) => `${i && sample.joined ? "L" : "M"}${x(sample.x)} ${y(sample.value)}`,
    );
    const marks = samples.map((sample, i) => {
      const [cx, cy] = [x(sample.x), y(sample.value)];
      if (sample.bad && (isSparse || !samples[i - 1]?.bad))
        return h("path.cross", { d: `M${cx - 4} ${cy - 4}l8 8m0 -8l-8 8` });
      return (isSparse || !sample.joined) && h("circle", { cx, cy, r: 2.5 });
    });
    return h(`g.line${index % 4}`, h("path", { d: steps.join("") }), marks);
  });

  const places = [...new Set(all.map((sample) => sample.x))].sort((a, b) => a - b);
  const cursor = h("line.cursor", { y1: top, y2: height - bottom });
  const readout = h("p.readout", { "aria-live": "polite" });
  let at;
  const pick = (index) => {
    at = Math.max(0, Math.min(places.length - 1, index));
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(places[at]));
    const words = lines.map(({ name, samples }, index) => {
      const sample = samples.find((each) => each.x === places[at]);
      const key = name && h(`svg.key.line${index % 4}`, h("path", { d: "M0 5h20" }));
      return [" ", h("span", key, name && `${name}: `, sample?.words ?? "–")];
    });
    readout.replaceChildren(h("code", axis.name(places[at])), ...words.flat());
  };
  pick(places.length - 1);
  const point = (event) => {
    const box = svg.getBoundingClientRect();
    const across = ((event.clientX - box.left) * width) / box.width;
    const gaps = places.map((place) => Math.abs(x(place) - across));
    pick(gaps.indexOf(Math.min(...gaps)));
  };
  const format = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
  const label = (place, anchor) =>
    h(
      "text",
      { x: x(place), y: height - 6, "text-anchor": anchor },
      axis.name(place).slice(0, isNarrow ? 18 : 28),
    );
  const svg = h(
    "svg.chart",
    {
      viewBox: `0 0 ${width} ${height}`,
      tabindex: 0,
      role: "img",
      "aria-label": "A chart. The left and right arrow keys read its values.",
      onkeydown: (event) => pick(at + (event.key === "ArrowRight") - (event.key === "ArrowLeft")),
      onpointerdown: point,
      onpointermove: point,
    },
    ticks.map((tick) => [
      h("line", { x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      h("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, format.format(tick)),
    ]),
    label(axis.from, "start"),
    axis.to > axis.from && label(axis.to, "end"),
    cursor,
    drawn,
  );
  return [readout, svg];
}

// Round numbers that span the values. A flat line must look flat, so they span a few percent.
function ticksFor(values, ceiling) {
  const [least, most] = [Math.min(...values), ceiling ?? Math.max(...values)];
  const span = Math.max(most - least, most * (ceiling ? 0.01 : 0.04), 0.01);
  const power = 10 ** Math.floor(Math.log10(span / 3));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= span / 3);
  const high = ceiling ?? Math.ceil((most + least + span) / 2 / step) * step;
  const bottom = ceiling ? most - span : (most + least - span) / 2;
  const low = Math.max(0, Math.floor(bottom / step) * step);
  return Array.from({ length: Math.round((high - low) / step) + 1 }, (_, i) => low + i * step);
}
