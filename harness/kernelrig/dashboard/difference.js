// Where a tensor differs, and in which bits.

function unravel(flat, shape) {
  const index = [];
  for (const size of [...shape].reverse()) {
    index.unshift(flat % size);
    flat = Math.floor(flat / size);
  }
  return `[${index.join(", ")}]`;
}

function heatMap(found) {
  const { shape, map, values, split, width, bin } = found;
  const size = shape.reduce((a, b) => a * b, 1);
  const axes = (from, to) => (to - from > 1 ? `axes ${from} to ${to - 1}` : `axis ${from}`);
  const squares = map.flatMap((row, y) =>
    [...row].map((level, x) => {
      const flat = y * bin[0] * width + x * bin[1];
      if (flat >= size) return h("span");
      const title = `${bin[0] * bin[1] > 1 ? "from " : ""}${unravel(flat, shape)}`;
      const written =
        values &&
        (level === "0" ? values[0][flat] : [h("span", values[0][flat]), h("b", values[1][flat])]);
      return h(`span.level${level}`, { title }, written);
    }),
  );
  const words = `${number(found.wrong)} of ${plural(size, "element")} differ`;
  const grid = h(`.heat${values ? ".written" : ""}`, { role: "img", "aria-label": words }, squares);
  grid.style.setProperty("--columns", map[0].length);
  const layout =
    split < 0
      ? `In memory order, ${width} to a row.`
      : split > 0
        ? `Down: ${axes(0, split)}. Across: ${axes(split, shape.length)}.`
        : shape.length > 1
          ? "In memory order."
          : "";
  const strips = found.axes.map(
    (marks, axis) =>
      shape[axis] > 1 && [
        h("dt", `axis ${axis}`),
        h(
          "dd",
          h(
            ".strip",
            { "aria-hidden": "true" },
            [...marks].map((mark) => h(`span.level${mark * 4}`)),
          ),
          h("span", along(marks, shape[axis])),
        ),
      ],
  );
  return card(
    "Where it differs",
    h(
      "p.quiet",
      `${words} in ${found.place}, ${found.dtype}[${shape.join(", ")}]. ${layout}`,
      bin[0] * bin[1] > 1 && ` A square stands for ${bin[0]} × ${bin[1]} elements.`,
    ),
    h(".scroll", grid),
    h(
      "p.legend",
      h("span.level0"),
      "equal",
      [1, 2, 3, 4].map((level) => h(`span.level${level}`)),
      found.largest ? `off by up to ${found.largest}` : "differs",
      values && h("em", "; expected above, ", h("b", "got"), " below"),
    ),
    size > 1 && h("dl.axes", strips),
  );
}

// Which indices of an axis hold a difference, in words.
function along(marks, length) {
  if (!marks.includes("0"))
    return `${length > marks.length ? "all along" : "at every index"} (size ${length})`;
  const step = Math.ceil(length / marks.length);
  const runs = [...marks.matchAll(/1+/g)].map((run) => {
    const [from, to] = [run.index * step, Math.min((run.index + run[0].length) * step, length) - 1];
    return from === to ? from : `${from}–${to}`;
  });
  return `${step > 1 ? "within" : "only at"} index ${runs.slice(0, 6).join(", ")}${runs.length > 6 ? ", …" : ""} (size ${length})`;
}

function bitTable(found) {
  const binary = (hex) =>
    [...hex].flatMap((digit) => [...parseInt(digit, 16).toString(2).padStart(4, "0")]);
  // A float's fields are set apart, and an integer's bytes.
  const fields = { float16: [1, 6], float32: [1, 9], float64: [1, 12] }[found.dtype];
  const gap = (i) => (fields ? fields.includes(i) : i > 0 && i % 8 === 0);
  const bits = (own, other) =>
    h(
      "span.bits",
      own.map((bit, i) => h(`${bit === other[i] ? "span" : "mark"}${gap(i) ? ".gap" : ""}`, bit)),
    );
  const rows = found.elements.map(([flat, expected, expectedHex, actual, actualHex]) => {
    const [a, b] = [binary(expectedHex), binary(actualHex)];
    return h(
      "tbody",
      h(
        "tr",
        h("th", { rowspan: 2, scope: "rowgroup" }, unravel(flat, found.shape)),
        h("td.quiet", "expected"),
        h("td.number", expected),
        h("td", `0x${expectedHex}`),
        h("td", bits(a, b)),
      ),
      h(
        "tr",
        h("td.quiet", "got"),
        h("td.number", h("b", actual)),
        h("td", `0x${actualHex}`),
        h("td", bits(b, a)),
      ),
    );
  });
  const some =
    found.wrong > rows.length
      ? `The first ${rows.length} of ${number(found.wrong)} elements. `
      : "";
  return card(
    "The differing bits",
    h(
      "p.quiet",
      `${some}Bits that differ are boxed; ${fields ? "the groups are sign, exponent and fraction" : "the highest is first"}.`,
    ),
    h(".scroll", h("table.elements", rows)),
  );
}
