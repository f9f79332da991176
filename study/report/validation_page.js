// The report of a validation: prediction against measurement.
"use strict";

function showValidation() {
  const { body } = document;
  const { validation } = data;
  const points = validation.points.filter((point) => point.predicted_us > 0 && point.measured_us > 0);
  const errorOf = (point) => point.predicted_us / point.measured_us - 1;
  const signed = (share) => (share > 0 ? "+" : "") + percent(share);
  // A training step has a model and a layout, and no size.
  const areSteps = points.some((point) => point.layout !== undefined);
  const detailOf = (point) => (areSteps ? point.layout : sizeText(point.size_bytes));
  const jobOf = (point) => `${areSteps ? point.model || "step" : [point.collective, point.algorithm].filter(Boolean).join(" by ")}, ${point.ranks} ranks on ${point.nodes} ${point.nodes === 1 ? "node" : "nodes"}`;

  addHeading("validation");
  if (!areSteps) showHealth(body, validation);
  addSection(body, "Predictions", "collsim's predictions against measurements on real machines. Point at a plot to see its values.");
  const overall = [["median error", validation.median_error], ["90% of errors are below", validation.p90_error]];
  addTable(body, null, [["measurements", points.length], ...overall.map(([name, share]) => [name, share === null ? "–" : percent(share)])]);
  if (points.length < validation.points.length) {
    add(body, "p", `${validation.points.length - points.length} measurements have no prediction, and are left out.`, "warning");
  }
  for (const caveat of validation.extrapolation ?? []) add(body, "p", caveat, "note");
  if (points.length === 0) return;

  // With more jobs than colours, coarser groups share one.
  const groupings = [jobOf, (point) => `${point.nodes} nodes`, (point) => point.collective ?? point.algorithm, () => "all"];
  const groupOf = groupings.find((nameOf) => new Set(points.map(nameOf)).size <= palette.length);
  const series = (xOf, yOf) => [...new Set(points.map(groupOf))].map((name, index) => ({
    label: name, backgroundColor: `${colour(index)}c0`, borderColor: colour(index), pointRadius: 3,
    data: points.filter((point) => groupOf(point) === name).map((point) => ({
      x: xOf(point), y: yOf(point),
      hover: [jobOf(point), detailOf(point), `measured ${timeText(point.measured_us)}`, `predicted ${timeText(point.predicted_us)} (${signed(errorOf(point))})`],
    })),
  }));
  const guide = (ends) => ({ role: "guide", data: ends, showLine: true, pointRadius: 0, pointHoverRadius: 0, borderColor: "#888", borderWidth: 1 });

  const section = addSection(body, "How close are the predictions?",
    "A point on the grey line is exact. Above it, collsim predicts a longer time than was measured.");
  const plots = add(section, "div", "", "plots");
  const times = points.flatMap((point) => [point.measured_us, point.predicted_us]);
  addPlot(plots, {
    title: "Prediction against measurement", type: "scatter", height: 520,
    datasets: [...series((point) => point.measured_us, (point) => point.predicted_us), guide([least(times), most(times)].map((time) => ({ x: time, y: time })))],
    options: { scales: { x: logAxis("Measured", timeText, times), y: logAxis("Predicted", timeText, times) } },
  });
  // A barrier has no size, and a logarithmic axis no zero.
  const sizeOf = (point) => Math.max(point.size_bytes, 1);
  const sizes = points.map(sizeOf);
  if (!areSteps) addPlot(plots, {
    title: "Error by size", type: "scatter", height: 520,
    datasets: [...series(sizeOf, errorOf), guide([least(sizes), most(sizes)].map((x) => ({ x, y: 0 })))],
    options: { scales: { x: sizeAxis(sizes), y: axis("Predicted over measured, minus 1", signed, { suggestedMin: -0.1, suggestedMax: 0.1 }) } },
  });

  const worst = [...points].sort((a, b) => Math.abs(errorOf(b)) - Math.abs(errorOf(a))).slice(0, 20);
  addTable(addSection(body, "The largest errors", "validation.json has every measurement."), ["Job", areSteps ? "Layout" : "Size", "Measured", "Predicted", "Error"],
    worst.map((point) => [jobOf(point), detailOf(point), timeText(point.measured_us), timeText(point.predicted_us), signed(errorOf(point))]));
}

showValidation();
