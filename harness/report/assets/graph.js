// The reasoning graph, with a row under it for each score along the chain. A unit is a column.

const STEP = { least: 18, most: 200 };
const [MARGIN, SERIES, RADIUS] = [12, 36, 9];
const LETTER = { "font-size": 10, "font-weight": "bold", "text-anchor": "middle" };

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

function graphKeys({ audit: { links, errorPath }, units }, roomy) {
  const stroke = (kind) => shape("path", { class: kind, d: "M4 7H27" });
  const origins = { internal: "recalls knowledge", prompt: "takes it from the prompt" };
  return [
    [node({ truth: false }, 20, 7, 5), "false"], [node({ truth: true }, 20, 7, 5), "true"], [node({}, 20, 7, 5), "unchecked"],
    ...Object.entries(origins).filter(([origin]) => roomy && units.some((unit) => unit.origin === origin))
      .map(([origin, label]) => [originMark(origin, 20, 3), label]),
    ...(errorPath.length > 1 ? [[stroke("error"), "path of the first error"]] : []),
    ...Object.keys(LINKS).filter((kind) => links.some((link) => link.kind === kind)).map((kind) => [stroke(kind), LINKS[kind][0]]),
  ];
}

function drawAudit(trace, x, step, canvas) {
  const { claims, links, dropped, errorPath } = trace.audit;
  const left = new Set(dropped.flat());
  const main = links.length ? 62 : 24;
  const y = (i) => (left.has(i) ? main + 36 : main);
  const through = (list, kind) => shape("path", { class: kind, d: list.map((i, n) => `${n ? "L" : "M"}${x(i)} ${y(i)}`).join("") });
  const all = [...Array(claims).keys()];
  const r = Math.max(1.5, Math.min(RADIUS, step / 2 - 1));
  canvas.label("main path", main + 4);
  if (links.length) canvas.label("reflections", 30);
  if (left.size) canvas.label("dropped", main + 40);
  // The error's path swings below the claims that it skips.
  const hops = errorPath.slice(1).map((to, n) => {
    const from = errorPath[n];
    const low = Math.max(y(from), y(to)) + (to - from > 1 ? 30 : 0);
    return `M${x(from)} ${y(from)}C${x(from) + step / 2} ${low} ${x(to) - step / 2} ${low} ${x(to)} ${y(to)}`;
  });
  canvas.draw(shape("path", { class: "error", d: hops.join("") }), through(all.filter((i) => !left.has(i))));
  for (const branch of dropped) {
    const before = all.findLast((i) => i < branch[0] && !left.has(i));
    canvas.draw(through(before === undefined ? branch : [before, ...branch]));
  }
  for (const { from, to, kind } of links) {
    const top = main - r - Math.min(64, 18 + 10 * Math.sqrt(Math.abs(from - to)));
    const tip = y(to) - r - 1;
    canvas.draw(
      shape("path", { class: Object.hasOwn(LINKS, kind) && kind, d: `M${x(from)} ${y(from) - r}C${x(from)} ${top} ${x(to)} ${top} ${x(to)} ${step >= 4 ? tip - 6 : tip}` }),
      step >= 4 && shape("path", { class: "head", d: `M${x(to)} ${tip}l3.5 -7h-7z` }));
  }
  // The few that were checked lie on top.
  for (const i of all.sort((a, b) => ("truth" in trace.units[a]) - ("truth" in trace.units[b]))) {
    const [unit, roomy] = [trace.units[i], step >= STEP.least];
    canvas.draw(
      node(unit, x(i), y(i), unit.truth === false ? Math.max(r, 3.5) : r),
      roomy && shape("text", { class: `letter ${truthOf(unit)}`, x: x(i), y: y(i) + 3.5, ...LETTER }, roleOf(unit)[0]),
      roomy && unit.origin && originMark(unit.origin, x(i), y(i) + r + 3));
  }
  return main + (left.size ? 60 : 24);
}

/** Each row has its own scale, from the least to the greatest value in this trace. */
function drawSeries([name, values], x, top, canvas) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
  const point = (value, i) => `${x(i)} ${top + 6 + (SERIES - 12) * (high > low ? (high - value) / (high - low) : 0.5)}`;
  const path = (join) => values.map((value, i) => (value === null ? "" : join(point(value, i), i))).join("");
  canvas.label(name, top + 16, high > low ? `${number(low)} to ${number(high)}` : number(low));
  canvas.draw(
    shape("line", { class: "grid", x1: 0, x2: canvas.width, y1: top, y2: top }),
    shape("path", { class: "series", d: path((at, i) => (i && values[i - 1] !== null ? "L" : "M") + at) }),
    shape("path", { class: "dots", d: path((at) => `M${at}h0`) }));
}

/** The marks of the labels and of the plot beside them, which `fit` keeps within `width`. */
function plotChain(trace, width, fit) {
  const [series, units] = [seriesOf(trace), trace.units.length];
  const left = Math.ceil(16 + Math.max(64, ...series.map(([name]) => widthOf(shortened(name, 24), 12))));
  const room = (width - left - 2 * MARGIN) / units;
  const step = Math.min(STEP.most, fit ? room : Math.max(STEP.least, room));
  const x = (i) => Number((MARGIN + (i + 0.5) * step).toFixed(2));
  const [labels, marks] = [[], []];
  const canvas = {
    width: Math.floor(Math.max(step, room) * units + 2 * MARGIN),
    draw: (...more) => marks.push(more),
    label: (name, y, range) => labels.push(
      shape("text", { class: "name", x: 8, y }, shortened(name, 24)),
      range && shape("text", { x: 8, y: y + 13, "font-size": 10 }, range)),
  };
  let top = trace.audit?.claims ? drawAudit(trace, x, step, canvas) : 0;
  const every = [1, 5, 10, 20, 50, 100, 500, 1000].find((n) => n * step >= 36) ?? 5000;
  for (let n = every; n <= units; n += every) canvas.draw(shape("text", { x: x(n - 1), y: top + 13, "text-anchor": "middle" }, n));
  labels.push(shape("text", { x: 8, y: top + 13 }, trace.audit ? "claim" : "statement"));
  top += 19;
  for (const row of series) drawSeries(row, x, (top += SERIES) - SERIES, canvas);
  const answer = trace.units.findIndex((unit) => unit.start >= trace.answerStart);
  if (answer > 0) {
    const edge = x(answer) - step / 2;
    const side = edge + 48 < canvas.width ? { x: edge + 4 } : { x: edge - 4, "text-anchor": "end" };
    canvas.draw(shape("line", { x1: edge, x2: edge, y1: 0, y2: top }), shape("text", { ...side, y: 12 }, side.x > edge ? "answer" : "answer →"));
  }
  const roomy = step >= STEP.least;
  const plot = shape("g", { class: `${roomy ? "" : "crowded"} ${step < 4 ? "dense" : ""}` }, marks);
  return { labels, plot, left, width: canvas.width, height: top, x, step, keys: trace.audit?.claims ? graphKeys(trace, roomy) : [] };
}

/** Draws into `holder` and `key`, and returns a function that marks a unit's column. */
function drawGraph(holder, key, trace, fit, select) {
  const { labels, plot, left, width, height, x, step, keys } = plotChain(trace, holder.clientWidth - 2, fit);
  const cursor = shape("rect", { class: "cursor", y: 0, width: 0, height });
  const chart = fill(canvasOf(width, height, cursor, plot), {
    role: "img", "aria-label": "The chain as a graph. Each claim's panel gives the same in words.",
    click: (event) => {
      const i = Math.floor((event.clientX - chart.getBoundingClientRect().left - MARGIN) / step);
      if (i >= 0 && i < trace.units.length) select(i);
    },
  }, []);
  setChildren(holder, canvasOf(left, height, labels), chart);
  const sheet = newSheet(holder.clientWidth);
  sheet.legend(keys);
  setChildren(key, keys.length > 0 && sheet.node());
  return (i) => {
    const wide = Math.min(Math.max(step, 4), 40);
    fill(cursor, { x: x(i) - wide / 2, width: wide }, []);
    const [from, room] = [x(i) - holder.scrollLeft, holder.clientWidth - left];
    if (from < step || from > room - step) holder.scrollLeft = x(i) - room / 2;
  };
}

function saveGraph(trace, run, name, fit) {
  const { labels, plot, left, width, height, step, keys } = plotChain(trace, 1100, fit);
  const roles = [...ROLES].filter(([role]) => trace.units.some((unit) => unit.role === role)).map(([role, [letter, label]]) =>
    [[node({ role }, 20, 7, 7), step >= STEP.least && shape("text", { class: "letter", x: 20, y: 10.5, ...LETTER }, letter)], label]);
  const stem = `chain ${name} ${run.name}`.toLowerCase().match(/[a-z0-9]+/g).join("-").slice(0, 100);
  const subtitle = `${run.name}: ${trace.row.verdict}`;
  const notes = [`${[name, trace.row.task].filter(Boolean).join(", ")}.`, run.caption];
  saveFigure({ stem, title: shortened(trace.question, 300) || name, subtitle, notes }, left + width, (sheet) => {
    sheet.draw(group(0, sheet.y, labels, group(left, 0, plot)));
    sheet.y += height + 12;
    for (const own of [keys, roles]) if (own.length) sheet.legend(own);
  });
}
