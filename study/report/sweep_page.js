// The report of a sweep.
"use strict";

const mostOnCurve = 1000;
const mostOnMap = 40;
const mostInTable = 200;

/** The axis for a dimension, and where each of its values lies on it. */
function dimensionAxis(dimension, places) {
  if (dimension === sizeDimension && least(places.map((place) => dimension.sizes[place])) > 0) {
    return { scale: sizeAxis(places.map((place) => dimension.sizes[place])), xOf: (place) => dimension.sizes[place] };
  }
  const numbers = places.map((place) => Number(dimension.values[place])).sort((a, b) => a - b);
  const gap = least(numbers.slice(1).map((number, index) => number - numbers[index]));
  const title = { display: true, text: dimension.name };
  if (numbers.length > 1 && numbers.at(-1) - numbers[0] <= 3 * numbers.length * gap || numbers.length > 100 && gap > 0) {
    return { scale: { type: "linear", title, bounds: "data" }, xOf: (place) => Number(dimension.values[place]) };
  }
  const labels = places.map((place) => dimension.values[place]);
  return { scale: { type: "category", title, labels, offset: true }, xOf: (place) => dimension.values[place] };
}

const timeMeasure = { name: "Time", format: timeText, of: (summary) => summary.median, hasSpread: hasRepeats };
const bandwidthMeasure = { name: "Bus bandwidth", format: rateText, of: (summary) => summary.busbw };

const countText = (count) => (Number.isInteger(count) ? count.toLocaleString("en") : "");
const counterMeasures = [["Drops", "drops"], ["Pauses", "pauses"], ["ECN marks", "marks"]]
  .map(([name, field]) => ({ name, format: countText, of: (summary) => summary[field] }));

/** Against the job alone, where rows have that. Otherwise against its best time along the key. */
function slowdownMeasure(dimension) {
  const all = slice(dimension);
  const best = new Map([...groupBy(all, ({ algorithm }) => algorithm)].map(([name, own]) => [name, fastestFirst(own)[0]?.median]));
  const isOwn = all.every(({ slowdown, median }) => slowdown !== null || median === null);
  const of = ({ slowdown, median, algorithm }) => (isOwn || median === null ? slowdown : median / best.get(algorithm));
  return { name: isOwn ? "Slowdown against running alone" : "Slowdown against the fastest value", format: (factor) => `${Number(factor.toPrecision(3))}×`, of };
}

function addCurves(parent, dimension, measure) {
  const all = slice(dimension);
  const present = [...new Set(all.map((summary) => summary.place(dimension)))];
  const places = thinned(present, mostOnCurve);
  const kept = new Set(places);
  const { scale, xOf } = dimensionAxis(dimension, places);
  const datasets = [];
  drawn.forEach((algorithm, index) => {
    const own = all.filter((summary) => summary.algorithm === algorithm && kept.has(summary.place(dimension)));
    if (own.every(({ median }) => median === null)) return;
    if (scale.type !== "category") own.sort((a, b) => xOf(a.place(dimension)) - xOf(b.place(dimension)));
    const series = (yOf, style) => datasets.push({
      label: algorithm, borderColor: colour(index), backgroundColor: colour(index), borderWidth: 2, clip: 6,
      data: own.map((summary) => ({
        x: xOf(summary.place(dimension)), y: yOf(summary),
        hover: hoverText(summary, `${dimension.name} ${dimension.values[summary.place(dimension)]}`),
      })),
      ...style,
    });
    series(measure.of, { pointRadius: own.length > 50 ? 0 : 3.5 });
    if (!measure.hasSpread) return;
    const unseen = { borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
    series(({ p99 }) => p99, { role: "p99", borderDash: [5, 4], borderWidth: 1, pointRadius: 0 });
    series(({ low, min }) => low ?? min, { role: "low", ...unseen });
    series(({ low, high, max }) => (low === null ? max : high), { role: "high", ...unseen, fill: "-1", backgroundColor: `${colour(index)}30` });
  });
  if (datasets.length === 0) return;
  const values = datasets.flatMap((dataset) => dataset.data.map(({ y }) => y)).filter((y) => y !== null);
  const y = measure === timeMeasure ? valueAxis(measure.name, measure.format, values) : axis(measure.name, measure.format, { beginAtZero: true });
  const thinning = places.length < present.length ? `${places.length} of ${present.length} values` : "";
  addPlot(parent, {
    title: `${measure.name} by ${dimension.name}`, subtitle: [heldText(dimension), thinning].filter(Boolean).join("; "),
    type: "line", datasets, options: { scales: { x: scale, y } },
  });
}

const finishedHere = () => fastestFirst(slice()).filter(({ algorithm }) => drawn.includes(algorithm));

// A workload or a trace has no size, and so no bandwidth.
const atSize = ({ size, busbw }) => (size === 0 && busbw === null ? "" : ` at ${sizeText(size)}`);

function addBars(parent, measure) {
  const rivals = finishedHere();
  if (rivals.every((summary) => measure.of(summary) === null)) return;
  addPlot(parent, {
    title: measure.name + atSize(rivals[0]), subtitle: heldText(), type: "bar",
    labels: rivals.map(({ algorithm }) => algorithm), height: 130 + 36 * rivals.length,
    datasets: [{
      role: "bars", backgroundColor: rivals.map(({ algorithm }) => colour(algorithms.indexOf(algorithm))),
      data: rivals.map((summary) => ({ x: measure.of(summary), y: summary.algorithm, hover: hoverText(summary, sizeText(summary.size)) })),
    }],
    options: { indexAxis: "y", scales: { x: axis(measure.name, measure.format, { beginAtZero: true }) } },
  });
}

const spreadNote = hasRepeats
  ? " Solid lines are medians of the repeats, and dashed ones the p99. A band is the median's 95% confidence interval or, with fewer than six repeats, their range."
  : "";

function addBySize(parent) {
  const hasCurves = dimensions.includes(sizeDimension);
  const barNote = hasRepeats ? " Bars are medians of the repeats." : "";
  const section = addSection(parent, "How long does it take?",
    "Time runs from the first rank's arrival to the last rank's exit. Bus bandwidth is as in nccl-tests; higher is better." + (hasCurves ? spreadNote : barNote));
  const plots = add(section, "div", "", "plots");
  for (const measure of [timeMeasure, bandwidthMeasure]) {
    if (hasCurves) addCurves(plots, sizeDimension, measure);
    else addBars(plots, measure);
  }
}

function addByKey(parent) {
  if (keyDimensions.length === 0) return;
  const section = addSection(parent, "What does each setting change?", "One key varies in each plot, and the others are as chosen above. Lower is better." + spreadNote);
  const plots = add(section, "div", "", "plots");
  for (const dimension of keyDimensions) addCurves(plots, dimension, timeMeasure);
}

function addCongestion(parent) {
  if (keyDimensions.length === 0) return;
  const section = addSection(parent, "What does congestion cost?",
    `Drops and pauses count other tenants' too, and marks only the job's. A counter that stays at zero has no plot.${hasRepeats ? " They are of the repeat nearest to the median." : ""}`);
  const plots = add(section, "div", "", "plots");
  for (const dimension of keyDimensions) {
    const counted = counterMeasures.filter((measure) => slice(dimension).some((summary) => measure.of(summary) > 0));
    for (const measure of [slowdownMeasure(dimension), ...counted]) addCurves(plots, dimension, measure);
  }
}

const cellLabels = {
  id: "cell-labels",
  afterDatasetsDraw(chart) {
    const { ctx } = chart;
    ctx.save();
    Object.assign(ctx, { textAlign: "center", textBaseline: "middle", fillStyle: "#000", font: "12px sans-serif" });
    for (const { data: bars, index } of chart.getSortedVisibleDatasetMetas()) {
      bars.forEach((bar, place) => {
        const { x, y } = bar.getCenterPoint();
        const words = chart.data.datasets[index].data[place].captions.find((caption) => ctx.measureText(caption).width < bar.width - 6);
        if (words && bar.height > 14) ctx.fillText(words, x, y);
      });
    }
    ctx.restore();
  },
};

/** The winner of a cell of the map, and by how much. */
function verdictOn(rivals) {
  const [first, second] = fastestFirst(rivals);
  if (!first) return { winner: "none finished", captions: [] };
  const lead = second && first.median > 0 ? second.median / first.median : 1;
  if (second && lead < 1.001) return { winner: "tie", captions: ["tie"] };
  const unsure = second && first.low !== null && second.low !== null && (first.high ?? Infinity) >= second.low;
  const margin = second ? `${lead.toFixed(2)}×${unsure ? "?" : ""}` : "alone";
  return { winner: first.algorithm, captions: [`${first.algorithm} ${margin}`, margin] };
}

const byLength = [...dimensions].sort((a, b) => b.values.length - a.values.length);
const mapAxes = { across: byLength[0], up: byLength[0] !== sizeDimension && dimensions.includes(sizeDimension) ? sizeDimension : byLength[1] };

function addWinners(parent, redraw) {
  if (algorithms.length < 2 || dimensions.length === 0) return;
  const section = addSection(parent, "Which algorithm wins?",
    `Each cell has the fastest algorithm, and how many times as long the next takes.${hasRepeats ? " A question mark says that their confidence intervals overlap." : ""}`);
  const controls = add(section, "div", "", "controls");
  for (const [side, other] of dimensions.length > 1 ? [["across", "up"], ["up", "across"]] : []) {
    addChooser(controls, side, dimensions.map(({ name }) => name), dimensions.indexOf(mapAxes[side]), (index) => {
      if (mapAxes[other] === dimensions[index]) mapAxes[other] = mapAxes[side];
      mapAxes[side] = dimensions[index];
      redraw();
    });
  }
  const { across, up } = mapAxes;
  const [columns, lines] = [across, up].map((dimension) => (dimension ? thinned([...dimension.values.keys()], mostOnMap) : [0]));
  const cells = [];
  for (const rivals of groupBy(slice(across, up), (summary) => `${summary.place(across)} ${up ? summary.place(up) : 0}`).values()) {
    const line = up ? lines.indexOf(rivals[0].place(up)) : 0;
    if (line < 0 || !columns.includes(rivals[0].place(across))) continue;
    const hover = fastestFirst(rivals).slice(0, 6).map(({ algorithm, median }) => `${algorithm}: ${timeText(median)}`);
    cells.push({ x: across.values[rivals[0].place(across)], y: [line - 0.5, line + 0.5], hover, ...verdictOn(rivals) });
  }
  const isThinned = columns.length < across.values.length || (up && lines.length < up.values.length);
  addPlot(add(section, "div", "", "plots"), {
    title: `Fastest algorithm by ${across.name}${up ? ` and ${up.name}` : ""}`,
    subtitle: [heldText(across, up), isThinned ? "evenly spaced values only" : ""].filter(Boolean).join("; "),
    type: "bar", labels: columns.map((place) => across.values[place]), plugins: [cellLabels], wide: true,
    height: 150 + Math.min(44 * lines.length, 640),
    datasets: [...groupBy(cells, ({ winner }) => winner)].map(([winner, own]) => ({
      label: winner, data: own, grouped: false, barPercentage: 1, categoryPercentage: 1, borderSkipped: false, borderWidth: 1, borderColor: "#fff",
      backgroundColor: algorithms.includes(winner) ? `${colour(algorithms.indexOf(winner))}90` : { tie: "#dddddd" }[winner] ?? "#f4f4f4",
    })),
    options: {
      scales: {
        x: { title: { display: true, text: across.name }, grid: { display: false } },
        y: axis(up?.name, (line) => up?.values[lines[line]] ?? "", {
          min: -0.5, max: lines.length - 0.5, grid: { display: false },
          afterBuildTicks: (scale) => { scale.ticks = lines.map((place, value) => ({ value })); },
        }),
      },
    },
  });
}

const partColours = ["#b8b8b8", "#bfe3f5", "#5f7f9c", "#f0c808", "#c0392b", "#6bb38a", "#9b7bb8", "#e3d5bd"];

function addCauses(parent, rivals) {
  const section = addSection(parent, "Where does the time go?",
    `The chain of waits that ends with the last rank's exit, split by cause${hasRepeats ? ", in the repeat nearest to the median" : ""}. No algorithm can beat the lower bound on this fabric.`);
  const datasets = data.parts.map((part, index) => ({
    label: part, backgroundColor: partColours[index],
    data: rivals.map(({ algorithm, explanation: [parts] }) => ({
      x: parts[index], y: algorithm, hover: `${part}: ${timeText(parts[index])}, ${percent(parts[index] / parts.reduce((a, b) => a + b))}`,
    })),
  })).filter((dataset) => dataset.data.some(({ x }) => x > 0));
  const bounds = rivals.filter(({ explanation }) => explanation[1] > 0).map(({ algorithm, explanation: [, bound, cause] }) => (
    { x: bound, y: algorithm, hover: `lower bound: ${timeText(bound)}, set by ${text(cause)}` }));
  if (bounds.length > 0) {
    datasets.push({ type: "line", label: "lower bound", data: bounds, stack: "bound", order: -1, showLine: false, pointStyle: "rectRot", pointRadius: 8, backgroundColor: "#000", borderColor: "#fff" });
  }
  addPlot(add(section, "div", "", "plots"), {
    title: `Critical path${atSize(rivals[0])}`, subtitle: heldText(), type: "bar", datasets, wide: true,
    labels: rivals.map(({ algorithm }) => algorithm), height: 150 + 44 * rivals.length,
    options: { indexAxis: "y", scales: { x: axis("Time", timeText, { stacked: true, beginAtZero: true }), y: { stacked: true } } },
  });
}

function addLinks(parent, rivals) {
  const withLinks = rivals.filter(({ explanation }) => explanation[3].length > 0);
  if (withLinks.length === 0) return;
  const section = addSection(parent, "Which links are hottest?",
    "The share of each link's capacity that the job itself used over the whole call. Drops and queues count other tenants' packets too.");
  const plots = add(section, "div", "", "plots");
  for (const { algorithm, explanation } of withLinks) {
    const bars = explanation[3].map(([name, load, queue, drops]) => ({
      x: load, y: drops > 0 ? `${text(name)} (${drops} drops)` : text(name),
      hover: [text(name), `${percent(load)} used by the job`, ...(queue === undefined ? [] : [`deepest queue ${sizeText(queue)}`, `${drops} packets dropped`])],
    }));
    addPlot(plots, {
      title: `Hottest links: ${algorithm}`, subtitle: heldText(), type: "bar", labels: bars.map(({ y }) => y), height: 120 + 24 * bars.length,
      datasets: [{ role: "bars", data: bars, backgroundColor: colour(algorithms.indexOf(algorithm)) }],
      options: { indexAxis: "y", scales: { x: axis("Capacity used by the job", percent, { min: 0, suggestedMax: 1 }), y: { ticks: { autoSkip: false } } } },
    });
  }
}

function addFigures(parent) {
  const all = slice(sizeDimension);
  const section = addSection(parent, "The figures",
    `${heldText(sizeDimension)}${all.length > mostInTable ? ` (the first ${mostInTable} of ${all.length}; results.csv has all)` : ""}`);
  const spread = (summary) => (hasRepeats ? [summary.low === null ? "–" : `${timeText(summary.low)} to ${timeText(summary.high)}`, timeText(summary.p99)] : []);
  addTable(section, ["Algorithm", "Ranks", "Size", ...(hasRepeats ? ["Median", "95% interval", "p99"] : ["Time"]), "Bus bandwidth", "Limited by"],
    all.slice(0, mostInTable).map((summary) => [
      summary.algorithm, summary.ranks, sizeText(summary.size), timeText(summary.median), ...spread(summary), rateText(summary.busbw),
      [setbackText(summary), summary.words].filter(Boolean).join("; ")]));
}

function addSetbacks(parent) {
  const all = summaries.filter(({ aborted, failed }) => aborted + failed > 0);
  if (all.length === 0) return;
  const section = addSection(parent, "What did not finish?",
    `An aborted job gave up as a real one would, and counts as slower than any that finished. A failed row could not be simulated.${all.length > mostInTable ? ` These are the first ${mostInTable} of ${all.length}.` : ""}`);
  addTable(section, [...data.keys, "Algorithm", "Size", "Outcome"], all.slice(0, mostInTable).map((summary) => [
    ...summary.point.map(text), summary.algorithm, sizeText(summary.size), setbackText(summary) + (summary.median === null ? `; ${summary.words}` : "")]));
}

function showSweep() {
  const { body } = document;
  addHeading("report");
  add(body, "p", `Collective communication simulated by collsim: ${data.stored.toLocaleString("en")} ${data.stored === 1 ? "run" : "runs"}. Point at a plot to see its values.`, "note");
  addTable(body, null, data.overview.map((line) => [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" ")).trim()]));
  if (data.stored < data.rows) add(body, "p", `Incomplete: ${data.rows - data.stored} of ${data.rows} runs are missing.`, "warning");
  if (drawn.length < algorithms.length) add(body, "p", `Of ${algorithms.length} algorithms, the plots show the ${drawn.length} that win most often. The map and the table cover all.`, "note");

  // Start at the last values of the sweep that have a result, which are usually the hardest.
  const start = summaries.findLast(({ median }) => median !== null) ?? summaries.at(-1);
  for (const dimension of dimensions) dimension.chosen = start.place(dimension);
  const controls = dimensions.length > 0 ? add(body, "div", "Shown at", "controls sticky") : null;
  const view = add(body, "main");
  const redraw = () => {
    const { scrollY } = window;
    clear(view);
    if (finishedHere().length === 0) add(view, "p", "No run has finished at these values.", "warning");
    addBySize(view);
    addWinners(view, redraw);
    addByKey(view);
    addCongestion(view);
    const explained = finishedHere().filter(({ explanation }) => explanation);
    if (explained.length > 0) addCauses(view, explained);
    addLinks(view, explained);
    addFigures(view);
    window.scrollTo(0, scrollY);
  };
  for (const dimension of dimensions) {
    addChooser(controls, dimension.name, dimension.values, dimension.chosen, (place) => {
      dimension.chosen = place;
      redraw();
    });
  }
  redraw();
  addSetbacks(body);
  const details = add(body, "details");
  add(details, "summary", "The whole scenario");
  add(details, "pre", data.scenario);
}

showSweep();
