// The summaries of a sweep, and the dimensions along which they lie.
"use strict";

const text = (index) => data.texts[index];

/** One for each point, algorithm and size. */
const summaries = data.summaries.map(([point, algorithm, size, ranks, counts, times, busbw, words, explanation, counters]) => {
  const [drops = null, pauses = null, marks = null, slowdown = null] = counters;
  const [repeats, ok, aborted, failed] = counts;
  const [median, p99, low, high, min, max] = times.length === 1 ? [times[0], times[0], null, null, times[0], times[0]] : times;
  return { point, algorithm: text(algorithm), size, ranks, repeats, ok, aborted, failed, median, p99, low, high, min, max, busbw, words: text(words), explanation, drops, pauses, marks, slowdown };
});
const hasRepeats = summaries.some((summary) => summary.repeats > 1);

function makeDimension(name, valueOf) {
  const places = new Map();
  const placeOf = summaries.map((summary) => {
    const value = valueOf(summary);
    if (!places.has(value)) places.set(value, places.size);
    return places.get(value);
  });
  return { name, values: [...places.keys()], placeOf, chosen: places.size - 1 };
}

/** Keys that vary together make one dimension. */
function sweptDimensions() {
  return Object.entries(JSON.parse(data.scenario).sweep ?? {})
    .map(([name, values]) => (Array.isArray(values) ? [name] : Object.keys(values)))
    .map((keys) => keys.filter((key) => key !== "job.algorithm"))
    .filter((keys) => keys.length > 0)
    .map((keys) => {
      const columns = keys.map((key) => data.keys.indexOf(key));
      return makeDimension(keys.join(" / "), ({ point }) => columns.map((column) => text(point[column])).join(" / "));
    });
}

const sizeDimension = makeDimension("size", ({ size }) => (data.keys.includes("job.size") ? 0 : size));
sizeDimension.sizes = sizeDimension.values;
sizeDimension.values = sizeDimension.sizes.map(sizeText);
const keyDimensions = sweptDimensions().filter(({ values }) => values.length > 1);
const dimensions = sizeDimension.values.length > 1 ? [...keyDimensions, sizeDimension] : keyDimensions;
summaries.forEach((summary, index) => { summary.place = (dimension) => dimension.placeOf[index]; });

/** The summaries at the chosen values of all dimensions but the free ones. */
function slice(...free) {
  const held = dimensions.filter((dimension) => !free.includes(dimension));
  return summaries.filter((summary) => held.every((dimension) => summary.place(dimension) === dimension.chosen));
}

function heldText(...free) {
  return dimensions.filter((dimension) => !free.includes(dimension))
    .map(({ name, values, chosen }) => `${name} ${values[chosen]}`).join(", ");
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const fastestFirst = (rivals) => rivals.filter(({ median }) => median !== null).sort((a, b) => a.median - b.median);

/** Of too many to tell apart, those that win most often come first, and only they are drawn. */
const algorithms = [...new Set(summaries.map(({ algorithm }) => algorithm))];
if (algorithms.length > palette.length) {
  const wins = new Map(algorithms.map((name) => [name, 0]));
  for (const rivals of groupBy(summaries, ({ point, size }) => `${point} ${size}`).values()) {
    fastestFirst(rivals).forEach(({ algorithm }, place) => wins.set(algorithm, wins.get(algorithm) + 0.1 ** place));
  }
  algorithms.sort((a, b) => wins.get(b) - wins.get(a));
}
const drawn = algorithms.slice(0, palette.length);

function setbackText({ repeats, aborted, failed }) {
  return [[aborted, "aborted"], [failed, "failed"]].filter(([count]) => count > 0)
    .map(([count, word]) => `${count} of ${repeats} ${word}`).join(", ");
}

function hoverText(summary, where) {
  const lines = [`${summary.algorithm}, ${where}`, `${summary.repeats > 1 ? "median" : "time"} ${timeText(summary.median)}`];
  if (summary.low !== null) lines.push(`95% interval ${timeText(summary.low)} to ${timeText(summary.high)}`);
  if (summary.repeats > 1) lines.push(`p99 ${timeText(summary.p99)} of ${summary.repeats} repeats`);
  if (summary.slowdown !== null) lines.push(`${summary.slowdown.toFixed(2)} times its time alone`);
  if (summary.drops !== null) lines.push(`${summary.drops} drops, ${summary.pauses} pauses, ${summary.marks} marks`);
  return [...lines, `bus bandwidth ${rateText(summary.busbw)}`, setbackText(summary), summary.words].filter(Boolean);
}
