// The health check's part of a validation's report: the verdict, the suspects and the matrix of hosts.
"use strict";

const mostHostsAtOnce = 64;
const failedColour = "#7a0177";
const untestedColour = "#eef0f3";

/** White-blue for the usual speed, through orange to dark red for half of it and less. */
function speedColour(share) {
  const stops = [[1, [198, 219, 239]], [0.95, [222, 235, 247]], [0.9, [254, 227, 145]], [0.8, [253, 141, 60]], [0.5, [165, 15, 21]]];
  const value = Math.min(1, Math.max(0.5, share));
  const next = Math.max(1, stops.findIndex(([at]) => at <= value));
  const [[high, from], [low, to]] = [stops[next - 1], stops[next]];
  return `rgb(${from.map((part, i) => Math.round(part + ((to[i] - part) * (high - value)) / (high - low))).join(",")})`;
}

const isBroken = (run) => run.status === "failed" || run.status === "wrong";
const shareOf = (run) => (isBroken(run) ? -1 : run.share_of_usual ?? 1);

/** For each two hosts, the worst of the smallest runs that had both. A run on one host is on the diagonal. */
function cellsOf(runs, places) {
  const cells = new Map();
  for (const run of runs) {
    const own = run.hosts.filter((host) => places.has(host)).map((host) => places.get(host));
    for (const row of own) {
      for (const column of own) {
        if (row === column && run.hosts.length > 1) continue;
        const known = cells.get(row * places.size + column);
        const isWorse = !known || (known.hosts.length - run.hosts.length || shareOf(known) - shareOf(run)) > 0;
        if (isWorse) cells.set(row * places.size + column, run);
      }
    }
  }
  return cells;
}

function drawMatrix(parent, hosts, runs, suspects) {
  const cells = cellsOf(runs, new Map(hosts.map((host, place) => [host, place])));
  const side = Math.max(1, Math.min(44, Math.floor(900 / hosts.length)));
  const margin = Math.min(220, 16 + 7.5 * most(hosts.map((host) => host.length)));
  const size = margin + side * hosts.length + 8;
  const canvas = add(add(parent, "div", "", "scroll"), "canvas");
  const scale = side * hosts.length > 2000 ? 1 : 2;
  Object.assign(canvas, { id: "matrix", width: size * scale, height: size * scale });
  canvas.style.width = `${size}px`;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", "Speed between each two hosts");
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.textBaseline = "middle";
  pen.fillStyle = untestedColour;
  pen.fillRect(margin, margin, side * hosts.length, side * hosts.length);
  const gap = side > 6 ? 1 : 0;
  pen.textAlign = "center";
  pen.font = "12px system-ui, sans-serif";
  for (const [cell, run] of cells) {
    const [x, y] = [cell % hosts.length, Math.floor(cell / hosts.length)].map((place) => margin + side * place);
    pen.fillStyle = isBroken(run) ? failedColour : speedColour(shareOf(run));
    pen.fillRect(x, y, side - gap, side - gap);
    pen.fillStyle = shareOf(run) < 0.7 ? "#fff" : "#1c2430";
    if (side >= 28) pen.fillText(isBroken(run) ? "✕" : Math.round(100 * shareOf(run)), x + side / 2, y + side / 2);
  }
  // Where not every name has room, the suspects' come first.
  const labelled = [];
  const order = [...hosts.keys()].sort((a, b) => suspects.has(hosts[b]) - suspects.has(hosts[a]));
  for (const place of order) {
    if (labelled.some((other) => Math.abs(other - place) * side < 13)) continue;
    labelled.push(place);
    const middle = margin + side * (place + 0.5);
    const isSuspect = suspects.has(hosts[place]);
    pen.font = `${isSuspect ? "bold " : ""}12px system-ui, sans-serif`;
    pen.fillStyle = isSuspect ? "#a50f15" : "#1c2430";
    pen.textAlign = "right";
    pen.fillText(hosts[place], margin - 6, middle, margin - 8);
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "left";
    pen.fillText(hosts[place], 6 - margin, middle, margin - 8);
    pen.rotate(Math.PI / 2);
  }
  const shown = add(parent, "p", "Point at a cell to see its run.", "note");
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const [column, row] = [offsetX, offsetY].map((at) => Math.floor((at - margin) / side));
    if (!(hosts[row] && hosts[column])) return;
    const run = cells.get(row * hosts.length + column);
    const result = run && (run.reason ?? `${run.status}, ${rateText(run.busbw_GBps ?? null)}, ${percent(run.share_of_usual ?? 1)} of the usual speed in ${run.test}`);
    shown.textContent = canvas.title = `${hosts[row]} and ${hosts[column]}: ${run ? `${result} (${run.source})` : "no run"}`;
  };
}

function addMatrix(parent, runs, suspects) {
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const hosts = [...new Set(runs.flatMap((run) => run.hosts))].sort(byName);
  if (hosts.length < 3) return;
  const section = addSection(parent, "Host by host",
    "Each cell has the worst of the smallest runs with both hosts, in percent of its test's usual speed. A sick host colours its row and its column, and a rack a block.");
  const controls = add(section, "div", "", "controls");
  const tests = [...new Set(runs.filter((run) => run.status !== "failed").map((run) => run.test).filter(Boolean))];
  const key = [[speedColour(1), "usual"], [speedColour(0.9), "90%"], [speedColour(0.8), "80%"], [speedColour(0.5), "half or less"], [failedColour, "failed"], [untestedColour, "no run"]];
  const figure = add(section, "div");
  // Among many hosts, a cell is too small to see.
  const worstFirst = [...runs].sort((a, b) => shareOf(a) - shareOf(b)).flatMap((run) => run.hosts);
  const hostSets = [[...new Set([...suspects, ...worstFirst])].slice(0, mostHostsAtOnce).sort(byName), hosts];
  const chosen = { test: 0, hosts: 0 };
  const draw = (change) => {
    Object.assign(chosen, change);
    figure.replaceChildren();
    const shown = runs.filter((run) => chosen.test === 0 || run.status === "failed" || run.test === tests[chosen.test - 1]);
    drawMatrix(figure, hostSets[chosen.hosts], shown, suspects);
  };
  if (tests.length > 1) addChooser(controls, "Test", ["the worst of all", ...tests], 0, (test) => draw({ test }));
  if (hosts.length > mostHostsAtOnce) {
    addChooser(controls, "Hosts", [`the ${mostHostsAtOnce} with the worst runs`, `all ${hosts.length}`], 0, (set) => draw({ hosts: set }));
  }
  for (const [shade, meaning] of key) {
    const entry = add(controls, "span");
    add(entry, "span", "■ ").style.cssText = `color: ${shade}; font-size: 20px`;
    entry.append(meaning);
  }
  draw({});
}

function showHealth(parent, { verdict, healthy, findings = [], suspects = [], runs = [] }) {
  if (!verdict) return;
  const section = add(parent, "section");
  add(section, "h2", "Is the cluster healthy?");
  add(section, "p", verdict, healthy ? "" : "warning");
  if (suspects.length > 0) addTable(section, ["Suspect", "Why"], suspects.map(({ name, reason }) => [name, reason]));
  const list = add(section, "ul");
  for (const finding of findings) add(list, "li", finding);
  const named = suspects.flatMap(({ host, hosts }) => (host ? [host] : hosts.length <= 2 ? hosts : []));
  addMatrix(parent, runs.filter((run) => run.hosts.length > 0 && (run.test || isBroken(run))), new Set(named));
}
