// The page's charts, each drawn on a sheet of any width.

const COLOURS = 7;
const colour = (n) => `colour-${n % COLOURS}`;

/** A panel for each measure and a row for each run: a bar from 0 to 100%, with its interval. */
function drawBars(sheet, { measures, rows }) {
  const beside = sheet.width >= 640;
  const longest = Math.max(...rows.map((row) => widthOf(row.name, 15, true)));
  const left = beside ? Math.min(longest + 24, sheet.width / 4.5) : 0;
  const most = Math.max(1, Math.floor((sheet.width - left) / 128));
  const across = Math.ceil(measures.length / Math.ceil(measures.length / most));
  const step = (sheet.width - left + 22) / across;
  const room = step - 22;
  for (let first = 0; first < measures.length; first += across) {
    const panels = measures.slice(first, first + across).map((name, n) => ({ name, m: first + n, x: left + n * step }));
    sheet.y = Math.max(...panels.map(({ name, x }) => sheet.write(name, { x, room, size: 15, bold: true }))) + 8;
    for (const row of rows) {
      let bottom = sheet.write(row.name, { room: beside ? left - 14 : sheet.width, size: beside ? 15 : 13, bold: beside });
      const y = beside ? sheet.y : bottom + 2;
      for (const { m, x } of panels) {
        const bar = row.bars[m];
        const at = (share) => (x + room * share).toFixed(1);
        sheet.draw(shape("rect", { class: "track", x, y, width: room, height: 20 }), bar && [
          shape("rect", { class: `bar ${colour(row.colour)}`, x, y, width: room * bar.value, height: 20 }),
          bar.low !== null && shape("path", { class: "whisker", d: `M${at(bar.low)} ${y + 5}v10m0 -5H${at(bar.high)}m0 -5v10` }),
          bar.baseline !== null && shape("path", { class: "baseline", d: `M${at(bar.baseline)} ${y - 3}v26` }),
        ]);
        let below = sheet.write(bar?.text ?? "not recorded", { x, y: y + 23, room: room + 14, size: 13 });
        for (const caveat of bar?.caveats ?? []) below = sheet.write(caveat, { x, y: below, room: room + 14, size: 12, kind: "doubt" });
        bottom = Math.max(bottom, below);
      }
      sheet.y = bottom + 12;
    }
    sheet.y += 6;
  }
  sheet.legend([
    [shape("path", { class: "whisker", d: "M3 2v10m0 -5H26m0 -5v10" }), "95% interval"],
    rows.some((row) => row.bars.some((bar) => present(bar?.baseline))) &&
      [shape("path", { class: "baseline", d: "M22 0v14" }), "the best constant answer"],
  ].filter(Boolean));
}

/** All detectors on one plot. Dashes tell them apart where colours run out, or are not seen. */
function drawCurves(sheet, { curves }) {
  const [left, top] = [52, sheet.y + 8];
  const beside = sheet.width >= 640;
  const side = Math.min(360, sheet.width - left - 12);
  const at = ([x, y]) => `${(side * x).toFixed(1)},${(side - side * y).toFixed(1)}`;
  const ticks = [0, 0.25, 0.5, 0.75, 1];
  const kinds = curves.map((curve, n) => (curve.baseline ? "curve reference" : `curve ${colour(n)} dash-${n % 3}`));
  const label = (text, attributes) => shape("text", { "text-anchor": "middle", ...attributes }, text);
  sheet.draw(group(left, top,
    ticks.map((t) => [
      shape("path", { class: "grid", d: `M${at([t, 0])}V0M${at([0, t])}H${side}` }),
      label(`${100 * t}%`, { x: side * t, y: side + 17 }),
      label(`${100 * t}%`, { x: -5, y: side - side * t + 4, "text-anchor": "end" }),
    ]),
    shape("path", { class: "chance", d: `M0 ${side}L${side} 0` }),
    curves.map((curve, n) => shape("polyline", { class: kinds[n], points: curve.points.map(at).join(" ") })),
    label("Correct replies flagged (false positive rate)", { class: "name", x: side / 2, y: side + 38, "font-size": 13 }),
    label("Wrong replies flagged (true positive rate)", { class: "name", transform: `translate(-41 ${side / 2}) rotate(-90)`, "font-size": 13 })));
  const [x, bottom] = [beside ? left + side + 36 : 0, top + side + 46];
  let y = beside ? top : bottom + 8;
  for (const [kind, name, area] of [...curves.map((curve, n) => [kinds[n], curve.name, curve.area]), ["chance", "chance", "AUROC 0.5"]]) {
    sheet.draw(shape("path", { class: kind, d: `M${x} ${y + 9}h32` }));
    y = sheet.write(area, { x: x + 42, y: sheet.write(name, { x: x + 42, y, bold: true }), size: 13, kind: "" }) + 8;
  }
  sheet.y = Math.max(y, bottom);
}

/** How each kind is drawn, and how wide its file is. */
const CHARTS = { bars: [drawBars, 1000], curves: [drawCurves, 760] };

function showChart(holder, chart) {
  const sheet = newSheet(isPrinting() ? 960 : holder.clientWidth);
  CHARTS[chart.kind][0](sheet, chart);
  setChildren(holder, sheet.node());
}

function saveChart(chart) {
  const [draw, width] = CHARTS[chart.kind];
  saveFigure(chart, width, (sheet) => draw(sheet, chart));
}
