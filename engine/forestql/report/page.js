// Shows each <figure> for the reader's choices. Users' text only ever goes into textContent and chart data.
const MAX_OPTIONS = 50; // Of the rows that a search finds.
const byId = (id) => document.getElementById(id);
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
// A long name may break after an underscore.
const breakable = (text) => text.split(/(?<=_)/).flatMap((piece) => [piece, create("wbr")]);
const count = (number) => number.toLocaleString("en");

function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const { figures, designs, config, outputs, features, titles, unused, rankings, n_rows } = await unpack("figures");
const waterfalls = n_rows ? new Waterfalls(await unpack("waterfalls")) : null;

// A choice is an index into its picker's names. The address holds the names, so a link survives a new report.
const optionsOf = (id) => [...(byId(id)?.options ?? [])].map((option) => option.text);
const names = {
  output: outputs, feature: features, row: waterfalls?.keys ?? [], pair: optionsOf("pair"), metric: optionsOf("metric"),
};
const chosen = {};

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const given = (picker) => names[picker].indexOf(address.get(picker));
  const output = Math.max(given("output"), 0);
  const defaults = { feature: rankings[output][0], row: waterfalls && Object.values(waterfalls.groups[output])[0][0] };
  for (const picker in names) chosen[picker] = given(picker) >= 0 ? given(picker) : (defaults[picker] ?? 0);
  // A row that the file lacks is searched for, so that the page says so.
  if (waterfalls) byId("row-search").value = given("row") < 0 ? (address.get("row") ?? "") : "";
  update().then(() => document.querySelector(`section[id="${CSS.escape(address.get("at"))}"]`)?.scrollIntoView());
}

function writeAddress(section) {
  const open = Object.keys(names).filter((picker) => names[picker].length > 1);
  const address = new URLSearchParams(open.map((picker) => [picker, names[picker][chosen[picker]]]));
  if (section) address.set("at", section.id);
  history.replaceState(null, "", `#${address}`);
}

function choose(picker, index) {
  chosen[picker] = index;
  writeAddress(byId(picker).closest("section"));
  update();
}

const searches = {
  feature(text) {
    const wanted = text.toLowerCase();
    const texts = (index) => [features[index].toLowerCase(), titles[index].toLowerCase()];
    const found = rankings[chosen.output].filter((index) => texts(index).some((each) => each.includes(wanted)));
    return found.sort((one, other) => texts(other).includes(wanted) - texts(one).includes(wanted));
  },
  row: (text) => waterfalls.search(text),
};
const searched = (picker) => byId(`${picker}-search`).value.trim();

function listFeatures() {
  const found = searches.feature(searched("feature"));
  const listed = found.includes(chosen.feature) ? found : [chosen.feature, ...found];
  const text = (index) => titles[index] + (unused.includes(index) ? " (not used)" : "");
  byId("feature").replaceChildren(...listed.map((index) => new Option(text(index), index)));
  byId("feature-found").textContent = found.length ? "" : "No feature in this report has that name.";
}

function listRows() {
  const text = searched("row");
  const found = text ? waterfalls.search(text) : [];
  const groups = found.length ? { Matches: found.slice(0, MAX_OPTIONS) } : waterfalls.groups[chosen.output];
  const isListed = Object.values(groups).some((rows) => rows.includes(chosen.row));
  const lists = Object.entries({ ...(isListed ? {} : { Shown: [chosen.row] }), ...groups }).map(([label, rows]) => {
    const group = create("optgroup", { label });
    group.append(...rows.map((row) => new Option(waterfalls.describe(row, chosen.output), row)));
    return group;
  });
  byId("row").replaceChildren(...lists);
  const held = waterfalls.keys.length;
  const holds = held < n_rows
    ? `This file holds ${count(held)} of the ${count(n_rows)} rows. Its author can add others with --include.`
    : `This file holds all ${count(held)} rows.`;
  const isExact = waterfalls.keys[found[0]]?.length === text.length;
  const result = !text || isExact ? "" : `No row here has the key “${text}”`
    + (found.length ? `, but it is part of ${count(found.length)}. ` : ". ");
  byId("row-found").textContent = result + holds;
  byId("row-found").classList.toggle("failed", Boolean(text) && !found.length);
}

function pointOf({ text, feature, share, share_text }) {
  const item = create("li");
  const link = { href: "#features", onclick: (event) => showFeature(feature, event) };
  item.appendChild(feature === undefined ? create("span") : create("a", link)).append(...breakable(text));
  if (share_text) {
    item.appendChild(create("span", { className: "share", textContent: share_text })).style.setProperty("--share", share);
  }
  return item;
}

function showFeature(index, event) {
  if (index < 0) return;
  event.preventDefault();
  byId("feature-search").value = "";
  choose("feature", index);
  byId("features").scrollIntoView();
}

const drawn = new Map();
async function draw(element) {
  const picked = element.dataset.by.split(" ").filter(Boolean).map((picker) => chosen[picker]);
  let figure = figures[[element.id, ...picked].join(" ")];
  element.hidden = !figure;
  if (!figure) return;
  const chart = element.querySelector(".chart");
  const width = Math.min(chart.clientWidth, WIDEST);
  const state = [...picked, element.id === "waterfall" && chosen.row, width].join();
  const last = drawn.get(element);
  if (last?.state === state) return;
  last?.embedded?.finalize();
  drawn.set(element, { state });
  if (element.id === "waterfall") figure = waterfalls.figure(figure, chosen.row, chosen.output);
  element.querySelector("h3").replaceChildren(...breakable(figure.title));
  for (const part of ["reading", "note", "sql"]) element.querySelector(`.${part}`).textContent = figure[part];
  element.querySelector(".points").replaceChildren(...figure.points.map(pointOf));
  element.querySelector(".setup").hidden = !figure.needs_data;
  element.querySelector(".command").textContent = figure.needs_data ? document.body.dataset.command : "";
  if (figure.design === null) return chart.replaceChildren();
  const embedded = await drawChart(chart, designs[figure.design], config, figure, width);
  embedded.view.addEventListener("click", (event, item) => showFeature(titles.indexOf(item?.datum?.feature), event));
  drawn.set(element, { state, embedded });
}

// One at a time, so that a quick second choice cannot be overdrawn by the first.
let queue = Promise.resolve();
let waiting = 0;
function drawAll() {
  waiting += 1;
  document.body.setAttribute("aria-busy", true);
  return (queue = queue.then(async () => {
    for (const element of document.querySelectorAll("figure")) await draw(element).catch(reportError);
    document.body.setAttribute("aria-busy", --waiting > 0);
  }));
}

function update() {
  listFeatures();
  if (waterfalls) listRows();
  for (const picker in names) if (byId(picker)) byId(picker).value = chosen[picker];
  return drawAll();
}

for (const picker in names) {
  byId(picker)?.addEventListener("change", ({ target }) => choose(picker, Number(target.value)));
  byId(`${picker}-search`)?.addEventListener("input", () => {
    const [best = chosen[picker]] = searched(picker) ? searches[picker](searched(picker)) : [];
    choose(picker, best);
  });
}
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault(); // Following it would drop the choices from the address.
    writeAddress(document.querySelector(link.hash));
    document.querySelector(link.hash).scrollIntoView();
  });
}
addEventListener("resize", drawAll);
addEventListener("hashchange", readAddress);
readAddress();
