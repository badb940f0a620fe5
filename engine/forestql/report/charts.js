// Draws a figure's chart to fit its card.
const WIDEST = 960; // A wider chart would shrink too far on paper.
const NARROW = 480; // Below this width, long texts are wrapped to leave room for the marks.
const INDEX_DIGITS = 5; // As in words.py.
const NAME_LENGTH = 21, TITLE_LENGTH = 30, MARGIN_LENGTH = 18, LINE_HEIGHT = 12;

function wrapped(text, length) {
  const lines = [""];
  for (const piece of text.match(new RegExp(`[^ _/…\\n-]{0,${length - 1}}.`, "gsu")) ?? []) {
    if ((lines.at(-1) + piece).trimEnd().length > length) lines.push("");
    lines[lines.length - 1] += piece.replace("\n", " ");
  }
  return lines.map((line) => line.trimEnd()).join("\n");
}

// The space keeps Vega from reading a title such as constructor as a JavaScript name.
const wrappedTitle = (title) => `${wrapped(title, TITLE_LENGTH)} `;

// Wraps the names down the side and the texts in the margin, and returns the most lines that any has.
function wrapTexts(values, layers) {
  const name = [INDEX_DIGITS, NAME_LENGTH];
  const fields = { axis_label: name, next_axis_label: name, up: name }; // Where each text starts, and a line's length.
  for (const { mark, encoding } of layers) {
    if (mark.type === "text" && encoding?.x?.value === "width" && encoding.text) {
      fields[encoding.text.field] = [0, MARGIN_LENGTH];
    }
  }
  let maxLines = 1;
  for (const row of values) {
    for (const [field, [start, length]] of Object.entries(fields)) {
      if (typeof row[field] !== "string") continue;
      row[field] = row[field].slice(0, start) + wrapped(row[field].slice(start), length);
      maxLines = Math.max(maxLines, row[field].split("\n").length);
    }
  }
  return maxLines;
}

function narrow(spec, values, width) {
  const countOf = (field) => new Set(values.map((row) => row[field])).size;
  const centred = (text) => ({ expr: `${-LINE_HEIGHT / 2} * (length(split('' + ${text}, '\\n')) - 1)` });
  const room = wrapTexts(values, spec.layer) * (LINE_HEIGHT + 3);
  if (spec.height.step) {
    spec.height.step = Math.max(spec.height.step, room);
    for (const row of values) row.step &&= spec.height.step;
  }
  for (const { mark, encoding = {} } of spec.layer) {
    const { x, y, color, text } = encoding;
    if (x?.axis?.title) x.axis.title = wrappedTitle(x.axis.title);
    if (x?.axis?.labelAngle) {
      const labelFontSize = x.axis.labelOverlap ? 11 : Math.min(11, (0.6 * width) / countOf(x.field));
      Object.assign(x.axis, { labelAngle: -90, labelBaseline: "middle", labelFontSize });
    }
    if (x?.axis?.tickCount) x.axis.tickCount = 4;
    if (y?.axis && y.type === "nominal") {
      Object.assign(y.axis, { labelLineHeight: LINE_HEIGHT, labelOffset: centred("datum.value") });
      if (!spec.height.step) spec.height = Math.max(spec.height, room * countOf(y.field));
    }
    if (mark.type === "text" && text && x?.value === "width") {
      Object.assign(mark, { lineHeight: LINE_HEIGHT, dy: centred(`datum.${text.field}`) });
    }
    if (color?.type === "nominal" && color.legend !== null) color.legend = { ...color.legend, columns: 1 };
    if (color?.legend?.title) color.legend.title = wrappedTitle(color.legend.title);
  }
}

function specOf(design, config, { axes, marks }, width) {
  const spec = JSON.parse(design, (_, value) => (/^\0\d$/.test(value) ? axes[value[1]] : value));
  const columns = Object.entries(marks);
  const values = columns[0][1].map((_, at) => Object.fromEntries(columns.map(([name, column]) => [name, column[at]])));
  if (width < NARROW) narrow(spec, values, width);
  return { ...spec, config, width, autosize: { type: "fit-x", contains: "padding" }, datasets: { marks: values } };
}

// Vega leaves out of its layout whatever is wider than the plot, such as a legend. The chart shrinks to take it in.
function contain(svg) {
  const [box, size] = [svg.getBBox(), svg.viewBox.baseVal];
  const left = Math.min(0, box.x), right = Math.max(size.width, box.x + box.width);
  svg.setAttribute("viewBox", `${left} 0 ${right - left} ${size.height}`);
}

async function drawChart(element, design, config, figure, width) {
  const options = { actions: false, renderer: "svg", logLevel: 1 }; // Errors only: Vega warns of every empty layer.
  const embedded = await vegaEmbed(element, specOf(design, config, figure, width), options);
  contain(element.querySelector("svg"));
  return embedded;
}
