// Puts one row's waterfall together from the texts and codes of row_picker.py.
class Waterfalls {
  constructor(data) {
    Object.assign(this, data);
    this.stepNames = data.names.texts.flatMap(([title, values]) => values.map((value) => title + value));
  }

  #text({ texts, codes }, row, output) {
    return texts[codes[row * this.outcomes.length + output]];
  }

  // Such as "1042: 57%, actually yes".
  describe(row, output) {
    const actual = this.actual ? `, actually ${this.#text(this.actual, row, output)}` : "";
    return `${this.keys[row]}: ${this.#text(this.predictions, row, output)}${actual}`;
  }

  // The rows whose keys hold the text. A key that is the whole text comes first, and then those that start with it.
  search(text) {
    const wanted = text.toLowerCase();
    const found = [[], [], [], []];
    this.keys.forEach((key, row) => {
      const at = key.toLowerCase().indexOf(wanted);
      if (at >= 0) found[key === text ? 0 : key.length === text.length ? 1 : at === 0 ? 2 : 3].push(row);
    });
    return found.flat();
  }

  figure(blank, row, output) {
    const first = (row * this.outcomes.length + output) * this.n_steps;
    const own = ({ codes }) => codes.slice(first, first + this.n_steps);
    const [baseline, baselineText] = this.baselines[output];
    const prediction = this.#text(this.predictions, row, output);
    const levels = [baseline];
    for (const code of own(this.moves)) levels.push(levels.at(-1) + this.moves.sizes[code]);
    const name = ["Baseline", ...own(this.names).map((code) => this.stepNames[code]), "Prediction"];
    const labels = name.map((text, at) => String(at).padStart(INDEX_DIGITS, "0") + text);
    return {
      ...blank,
      title: `Why ${this.outcomes[output]} is ${prediction} for row ${this.keys[row]}`,
      note: this.actual ? `What really happened: ${this.#text(this.actual, row, output)}.` : "",
      sql: blank.sql.replace("\0", () => this.keys[row].replaceAll("'", "''")),
      marks: {
        part: ["level", ...Array(this.n_steps).fill("move"), "level"],
        axis_label: labels,
        next_axis_label: [...labels.slice(1), labels.at(-1)],
        name,
        start: [baseline, ...levels.slice(0, -1), levels.at(-1)],
        end: [...levels, levels.at(-1)],
        text: [baselineText, ...own(this.moves).map((code) => this.moves.texts[code]), prediction],
      },
    };
  }
}
