// Draws each <figure> for what the pickers say. Users' text only ever goes into textContent and chart data.
const WIDEST = 960; // A wider chart would shrink too far on paper.
const byId = (id) => document.getElementById(id);
const bytes = Uint8Array.from(atob(byId("figures").textContent), (character) => character.charCodeAt(0));
const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const { figures, designs, config, rows, features } = await new Response(unpacked).json();
const drawn = new Map();

function specOf({ design, axes, marks }, width) {
  const spec = JSON.parse(designs[design], (_, value) => (/^\0\d$/.test(value) ? axes[value[1]] : value));
  const columns = Object.entries(marks);
  const values = columns[0][1].map((_, at) => Object.fromEntries(columns.map(([name, column]) => [name, column[at]])));
  return { ...spec, config, width, autosize: { type: "fit-x", contains: "padding" }, datasets: { marks: values } };
}

async function draw(element) {
  const picked = element.dataset.by.split(" ").filter(Boolean).map((picker) => byId(picker).value);
  const figure = figures[[element.id, ...picked].join(" ")];
  const chart = element.querySelector(".chart");
  const last = drawn.get(element);
  const state = { figure, width: Math.min(chart.clientWidth, WIDEST) };
  if (last?.figure === figure && last.width === state.width) return;
  drawn.set(element, state);
  last?.embedded?.finalize();
  for (const [selector, part] of [["h3", "title"], [".reading", "reading"], [".note", "note"], ["pre", "sql"]]) {
    element.querySelector(selector).textContent = figure[part];
  }
  if (figure.design === null) return chart.replaceChildren();
  const options = { actions: false, renderer: "svg", logLevel: 1 }; // Errors only: Vega warns of every empty layer.
  state.embedded = await vegaEmbed(chart, specOf(figure, state.width), options);
  state.embedded.view.addEventListener("click", (_, item) => showFeature(item?.datum?.feature));
}

// One at a time, so that a quick second choice cannot be overdrawn by the first.
let queue = Promise.resolve();
let waiting = 0;
function drawAll() {
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue.then(async () => {
    for (const element of document.querySelectorAll("figure")) await draw(element).catch(console.error);
    document.body.ariaBusy = --waiting > 0;
  });
}

function listRows() {
  const groups = Object.entries(rows[byId("output").value] ?? {}).map(([label, choices]) => {
    const group = Object.assign(document.createElement("optgroup"), { label });
    group.append(...choices.map(([value, text]) => new Option(text, value)));
    return group;
  });
  byId("row")?.replaceChildren(...groups);
}

function showFeature(name) {
  if (!features.includes(name)) return;
  byId("feature").value = features.indexOf(name);
  byId("features").scrollIntoView({ behavior: "smooth" });
  drawAll();
}

byId("output").addEventListener("change", listRows);
for (const picker of document.querySelectorAll("select")) picker.addEventListener("change", drawAll);
addEventListener("resize", drawAll);
listRows();
drawAll();
