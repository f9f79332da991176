// What the pages share: elements, units and charts. Text from the data only ever becomes a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Okabe and Ito's colours first, which stay apart for colour-blind readers.
const palette = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#8c8c30", "#333333", "#8c564b"];
const colour = (index) => palette[index] ?? `#${(0x1000000 + ((index * 0x5b3d97) % 0xffffff)).toString(16).slice(1)}`;

function add(parent, tag, text, className) {
  const element = parent.appendChild(document.createElement(tag));
  if (text) element.textContent = text;
  if (className) element.className = className;
  return element;
}

function addTable(parent, titles, rows) {
  const table = add(add(parent, "div", "", "scroll"), "table", "", titles ? "rows" : "");
  if (titles) {
    const head = add(table, "tr");
    for (const title of titles) add(head, "th", title);
  }
  for (const cells of rows) {
    const line = add(table, "tr");
    for (const cell of cells) add(line, "td", String(cell));
  }
}

function addSection(parent, title, note) {
  const section = add(parent, "section");
  add(section, "h2", title);
  add(section, "p", note, "note");
  return section;
}

/** A list to choose from, or a slider where a list would be too long. */
function addChooser(parent, name, texts, chosen, choose) {
  const label = add(parent, "label", `${name} `);
  const isLong = texts.length > 200;
  const input = add(label, isLong ? "input" : "select");
  if (isLong) {
    Object.assign(input, { type: "range", min: 0, max: texts.length - 1 });
    const shown = add(label, "span", texts[chosen]);
    input.oninput = () => { shown.textContent = texts[input.value]; };
  } else {
    texts.forEach((text, index) => input.add(new Option(text, index)));
  }
  input.value = chosen;
  input.onchange = () => choose(Number(input.value));
}

const short = (number) => String(Number(number.toPrecision(4)));
const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;

function scaled(number, step, units) {
  if (number === null) return "–";
  let unit = 0;
  while (number >= step ** (unit + 1) && unit + 1 < units.length) unit += 1;
  return `${short(number / step ** unit)} ${units[unit]}`;
}
const timeText = (us) => scaled(us, 1000, ["µs", "ms", "s"]);
const sizeText = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const rateText = (rate) => (rate === null ? "–" : `${short(rate)} GB/s`);

const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);

/** At most about `limit` of the items, evenly spread, with both ends. */
function thinned(items, limit) {
  const stride = Math.ceil(items.length / limit);
  return items.filter((item, index) => index % stride === 0 || index === items.length - 1);
}

function axis(title, format, more = {}) {
  return { title: { display: Boolean(title), text: title }, ticks: { callback: format, maxRotation: 0, autoSkipPadding: 16 }, ...more };
}

function logAxis(title, format, values) {
  const [low, high] = [least(values) / 1.3, most(values) * 1.3];
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += 1) {
    for (const digit of high / low > 1000 ? [1] : [1, 2, 5]) ticks.push(digit * 10 ** power);
  }
  const inside = ticks.filter((value) => value >= low && value <= high).map((value) => ({ value }));
  return axis(`${title} (log scale)`, format, {
    type: "logarithmic", min: low, max: high,
    afterBuildTicks: (scale) => { if (inside.length > 1) scale.ticks = inside; },
  });
}

/** Logarithmic for values that span a wide range, and otherwise from zero. */
function valueAxis(title, format, values) {
  const isWide = least(values) > 0 && most(values) > 30 * least(values);
  return isWide ? logAxis(title, format, values) : axis(title, format, { type: "linear", beginAtZero: true });
}

function sizeAxis(sizes) {
  // Labels need room, also where the sizes are unevenly spread.
  const leastRatio = (most(sizes) / least(sizes)) ** (1 / 8);
  const ticks = [];
  for (const value of [...new Set(sizes)].sort((a, b) => a - b)) {
    if (ticks.length === 0 || value >= 0.999 * leastRatio * ticks.at(-1).value) ticks.push({ value });
  }
  return axis("Size (log scale)", sizeText, {
    type: "logarithmic", min: least(sizes) / 1.3, max: most(sizes) * 1.3,
    afterBuildTicks: (scale) => { scale.ticks = ticks; },
  });
}

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = "#1c2430";
Chart.defaults.font.size = 13;

// A saved image would otherwise be transparent.
const whiteBackground = {
  id: "white",
  beforeDraw({ ctx, width, height }) {
    ctx.save();
    ctx.fillStyle = "#fff";
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
};

/** Shows or hides all of a series: its band and its p99 too. */
function toggleSeries(event, item, { chart }) {
  const visible = !chart.isDatasetVisible(item.datasetIndex);
  chart.data.datasets.forEach((dataset, index) => {
    if (dataset.label === item.text) chart.setDatasetVisibility(index, visible);
  });
  chart.update();
}

/** A point's `hover` has its tooltip's lines. A dataset with a `role` stays out of the legend. */
function addPlot(parent, { title, subtitle, type, labels, datasets, options = {}, plugins = [], height = 360, wide = false }) {
  const figure = add(parent, "figure", "", wide ? "wide" : "");
  const box = add(figure, "div");
  box.style.height = `${height}px`;
  const canvas = add(box, "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  const chart = new Chart(canvas, {
    type,
    data: { labels, datasets },
    plugins: [whiteBackground, ...plugins],
    options: {
      interaction: { mode: "nearest", intersect: type === "bar" },
      ...options,
      plugins: {
        title: { display: true, text: title, font: { size: 15 }, padding: { top: 2, bottom: 2 } },
        subtitle: { display: Boolean(subtitle), text: subtitle, color: "#566070", font: { size: 11 }, padding: { bottom: 4 } },
        legend: { onClick: toggleSeries, labels: { boxWidth: 14, filter: (item) => !datasets[item.datasetIndex].role } },
        tooltip: {
          filter: (item, index, items) => items.findIndex((other) => other.dataset.label === item.dataset.label) === index,
          callbacks: { title: () => "", label: (item) => item.raw.hover ?? [] },
        },
      },
    },
  });
  add(figure, "button", "Save as PNG").onclick = () => {
    const name = `${title.replace(/[^\w.]+/g, "-")}.png`;
    Object.assign(document.createElement("a"), { href: chart.toBase64Image(), download: name }).click();
  };
}

function clear(element) {
  for (const canvas of element.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
  element.replaceChildren();
}

function addHeading(kind) {
  document.title = `${data.title} – collsim ${kind}`;
  add(document.body, "h1", data.title);
}
