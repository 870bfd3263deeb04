// The reasoning graph, with a row under it for each score along the chain. A unit is a column.

const STEP = { least: 24, most: 200 };
const [MARGIN, SERIES, RADIUS] = [12, 48, 9];

/** [name, a value or null for each unit] */
function seriesOf(trace) {
  const of = (field, names) =>
    names.map((name) => [name, trace.units.map((unit) => unit[field]?.[name] ?? null)]);
  const detectors = [...new Set(trace.units.flatMap((unit) => Object.keys(unit.scores ?? {})))];
  return [...of("scores", detectors), ...of("confidence", ["entropy", "margin", "probe"]).map(([n, v]) => [`claim ${n}`, v])]
    .filter(([, values]) => values.some((value) => typeof value === "number"));
}

function node(unit, x, y, r) {
  const kind = `node ${classesOf(unit)}`;
  return unit.truth === false
    ? shape("rect", { class: kind, x: x - r, y: y - r, width: 2 * r, height: 2 * r })
    : shape("circle", { class: kind, cx: x, cy: y, r });
}

const originMark = (origin, x, y) =>
  shape("path", { class: `origin ${origin === "prompt" ? "prompt" : ""}`, d: `M${x} ${y}l4 7h-8z` });

function graphLegend(trace) {
  const { links, errorPath } = trace.audit;
  const key = (mark, label) => el("span", {}, shape("svg", { class: "chart", "aria-hidden": "true" }, mark), label);
  const stroke = (kind) => shape("path", { class: kind, d: "M4 7H27" });
  const origins = { internal: "own knowledge enters", prompt: "from the prompt" };
  return el("div", { class: "legend" },
    key(node({ truth: true }, 20, 7, 5), "true"), key(node({ truth: false }, 20, 7, 5), "false"), key(node({}, 20, 7, 5), "unchecked"),
    Object.entries(origins).filter(([origin]) => trace.units.some((unit) => unit.origin === origin))
      .map(([origin, label]) => key(originMark(origin, 20, 3), label)),
    errorPath.length > 1 && key(stroke("error"), "path of the first error"),
    Object.keys(LINKS).filter((kind) => links.some((link) => link.kind === kind)).map((kind) => key(stroke(kind), kind)));
}

function drawAudit(trace, x, step, canvas) {
  const { claims, links, dropped, errorPath } = trace.audit;
  const left = new Set(dropped.flat());
  const main = links.length ? 76 : 24;
  const y = (i) => (left.has(i) ? main + 44 : main);
  const through = (list, kind) => shape("path", { class: kind, d: list.map((i, n) => `${n ? "L" : "M"}${x(i)} ${y(i)}`).join("") });
  const all = [...Array(claims).keys()];
  const r = Math.max(1.5, Math.min(RADIUS, step / 2 - 1));
  canvas.label("main path", main + 4);
  if (links.length) canvas.label("reflections", 36);
  if (left.size) canvas.label("dropped", main + 48);
  // The error's path swings below the claims that it skips.
  const hops = errorPath.slice(1).map((to, n) => {
    const from = errorPath[n];
    const low = Math.max(y(from), y(to)) + (to - from > 1 ? 36 : 0);
    return `M${x(from)} ${y(from)}C${x(from) + step / 2} ${low} ${x(to) - step / 2} ${low} ${x(to)} ${y(to)}`;
  });
  canvas.draw(shape("path", { class: "error", d: hops.join("") }), through(all.filter((i) => !left.has(i))));
  for (const branch of dropped) {
    const before = all.findLast((i) => i < branch[0] && !left.has(i));
    canvas.draw(through(before === undefined ? branch : [before, ...branch]));
  }
  for (const { from, to, kind } of links) {
    const top = main - r - Math.min(80, 22 + 14 * Math.sqrt(Math.abs(from - to)));
    const tip = y(to) - r - 1;
    canvas.draw(
      shape("path", { class: Object.hasOwn(LINKS, kind) && kind, d: `M${x(from)} ${y(from) - r}C${x(from)} ${top} ${x(to)} ${top} ${x(to)} ${tip - 6}` }),
      shape("path", { class: "head", d: `M${x(to)} ${tip}l3.5 -7h-7z` }));
  }
  for (const i of all) {
    const [unit, roomy] = [trace.units[i], step >= STEP.least];
    canvas.draw(
      node(unit, x(i), y(i), unit.truth === false ? Math.max(r, 3) : r),
      roomy && shape("text", { class: `letter ${truthOf(unit)}`, x: x(i), y: y(i) + 3.5 }, roleOf(unit)[0]),
      roomy && unit.origin && originMark(unit.origin, x(i), y(i) + r + 3));
  }
  return main + (left.size ? 76 : 32);
}

/** Each row has its own scale, from the least to the greatest value in this trace. */
function drawSeries([name, values], x, top, canvas) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
  const point = (value, i) => `${x(i)} ${top + 8 + (SERIES - 16) * (high > low ? (high - value) / (high - low) : 0.5)}`;
  const path = (join) => values.map((value, i) => (value === null ? "" : join(point(value, i), i))).join("");
  canvas.label(name, top + 21, high > low ? `${number(low)} to ${number(high)}` : number(low));
  canvas.draw(
    shape("line", { class: "grid", x1: 0, x2: "100%", y1: top, y2: top }),
    shape("path", { class: "series", d: path((at, i) => (i && values[i - 1] !== null ? "L" : "M") + at) }),
    shape("path", { class: "dots", d: path((at) => `M${at}h0`) }));
}

/** Draws into `holder`, and returns a function that marks a unit's column. */
function drawGraph(holder, trace, fit, select) {
  const [series, units] = [seriesOf(trace), trace.units.length];
  const labels = Math.max(96, ...series.map(([name]) => 16 + 6.4 * Math.min(name.length, 24)));
  const room = (holder.clientWidth - labels - 2 * MARGIN - 2) / units;
  const step = Math.min(STEP.most, fit ? room : Math.max(STEP.least, room));
  const x = (i) => Number((MARGIN + (i + 0.5) * step).toFixed(2));
  const cursor = shape("rect", { class: "cursor", y: 0, width: 0, height: "100%" });
  const names = shape("svg", { class: "chart", width: labels });
  const chart = shape("svg", {
    class: `chart ${step < 8 ? "dense" : ""}`, width: Math.floor(Math.max(step, room) * units + 2 * MARGIN),
    role: "img", "aria-label": "The chain as a graph. Each claim's panel gives the same in words.",
    click: (event) => {
      const i = Math.floor((event.clientX - chart.getBoundingClientRect().left - MARGIN) / step);
      if (i >= 0 && i < units) select(i);
    },
  }, cursor);
  const canvas = {
    draw: (...marks) => fill(chart, {}, marks),
    label: (name, y, range) => fill(names, {}, [
      shape("text", { class: "name", x: 8, y }, name),
      range && shape("text", { x: 8, y: y + 14 }, range),
    ]),
  };
  let top = trace.audit?.claims ? drawAudit(trace, x, step, canvas) : 0;
  for (const row of series) drawSeries(row, x, (top += SERIES) - SERIES, canvas);
  const every = [1, 5, 10, 50, 100, 500, 1000].find((n) => n * step >= 36) ?? 5000;
  for (let n = every; n <= units; n += every) canvas.draw(shape("text", { x: x(n - 1), y: top + 13, "text-anchor": "middle" }, n));
  fill(names, {}, [shape("text", { x: 8, y: top + 13 }, trace.audit ? "claim" : "statement")]);
  const answer = trace.units.findIndex((unit) => unit.start >= trace.answerStart);
  if (answer > 0) {
    const edge = x(answer) - step / 2;
    canvas.draw(shape("line", { x1: edge, x2: edge, y1: 0, y2: top }), shape("text", { x: edge + 4, y: 12 }, "answer"));
  }
  for (const svg of [names, chart]) svg.setAttribute("height", top + 20);
  const scroller = el("div", { class: "scroll" }, chart);
  setChildren(holder, names, scroller);
  return (i) => {
    const width = Math.min(Math.max(step, 4), 40);
    fill(cursor, { x: x(i) - width / 2, width }, []);
    const from = x(i) - scroller.scrollLeft;
    if (from < step || from > scroller.clientWidth - step) scroller.scrollLeft = x(i) - scroller.clientWidth / 2;
  };
}
