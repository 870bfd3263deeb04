// The list of traces: its search, filters, order and pages.

const PAGE = 25;

function addSelect(label, options, change) {
  const select = el("select", { id: `filter-${label.toLowerCase()}`, change },
    options.map((name, i) => el("option", { value: i }, name)));
  byId("filters").append(el("label", {}, label, select));
  return () => Number(select.value);
}

/** Tests of a row, one for each filter that can tell some rows from others. */
function addFilters({ rows, runs }, change) {
  const fields = {
    Run: (row) => [runs[row.run]], Task: (row) => [row.task], Kind: (row) => [row.kind],
    Verdict: (row) => [row.verdict], With: (row) => row.flags,
  };
  return Object.entries(fields).flatMap(([label, of]) => {
    const values = [...new Set(rows.flatMap(of))].sort();
    if (values.every((value) => rows.every((row) => of(row).includes(value)))) return [];
    const chosen = addSelect(label, ["any", ...values.map((value) => value || "none")], change);
    return [(row) => !chosen() || of(row).includes(values[chosen() - 1])];
  });
}

/** Gives the chosen order as [column heading, value of a row], highest first. */
function addOrder({ rows }, change) {
  const detectors = [...new Set(rows.flatMap((row) => Object.keys(row.scores)))];
  const orders = [
    ["as in the files"],
    ...(rows.some((row) => row.claims !== null) ? [["most claims", (row) => row.claims], ["most false claims", (row) => row.false]] : []),
    ...detectors.map((name) => [`highest ${name}`, (row) => row.scores[name], name]),
  ];
  const chosen = orders.length > 1 ? addSelect("Order", orders.map(([name]) => name), change) : () => 0;
  return () => orders[chosen()].slice(1);
}

/** Every word, or phrase in double quotes, must be there, in any case. */
function patterns(query) {
  return [...query.matchAll(/"([^"]+)"|\S+/g)]
    .map(([word, phrase]) => new RegExp((phrase ?? word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
}

/** Returns a function that gives the places of the rows that pass, in their order. */
function startList(index, open) {
  const { rows, runs } = index;
  const audited = rows.some((row) => row.claims !== null);
  const tests = addFilters(index, update);
  const order = addOrder(index, update);
  let [shown, first, latest] = [[], 0, 0];

  function draw() {
    const [value, detector] = order();
    const columns = [
      ["trace", "text", (row, place) => button(row.id || `row ${place + 1}`, () => {}, "link")],
      ["sample", "", (row) => row.sample],
      ["verdict", "text", (row) => verdictMark(row.verdict)],
      runs.length > 1 && ["run", "text", (row) => runs[row.run]],
      ["question", "text question", (row) => row.question],
      ["truncated", "", (row) => row.flags.includes("truncated") && "yes"],
      ...(audited ? ["claims", "checked", "false"].map((key) => [key, "", (row) => number(row[key])]) : []),
      detector && [detector, "", (row) => number(value(row))],
    ].filter(Boolean);
    const page = shown.slice(first, first + PAGE);
    setChildren(byId("list").tHead, headings(columns));
    setChildren(byId("list").tBodies[0], page.map((place) =>
      cells(columns, columns.map(([, , of]) => of(rows[place], place)), { click: () => open(place) })));
    const range = shown.length > PAGE ? ` Showing ${count(first + 1)} to ${count(first + page.length)}.` : "";
    byId("count").textContent = `${count(shown.length)} of ${count(rows.length)} traces.${range}`;
    byId("pager").hidden = shown.length <= PAGE;
    byId("earlier").disabled = first === 0;
    byId("later").disabled = first + PAGE >= shown.length;
  }

  async function update() {
    const [turn, wanted] = [++latest, patterns(byId("query").value)];
    if (wanted.length) byId("count").textContent = "Searching…";
    const texts = wanted.length ? await allTexts(index) : [];
    if (turn !== latest) return;
    shown = [...rows.keys()].filter((place) =>
      tests.every((test) => test(rows[place])) &&
      wanted.every((pattern) => [rows[place].id, ...texts[place]].some((text) => pattern.test(text))));
    const [value] = order();
    const rank = (place) => value(rows[place]) ?? -Number.MAX_VALUE;
    if (value) shown.sort((a, b) => rank(b) - rank(a));
    first = 0;
    draw();
  }

  byId("query").addEventListener("input", update);
  for (const [id, by] of [["earlier", -PAGE], ["later", PAGE]]) {
    byId(id).addEventListener("click", () => {
      first += by;
      draw();
    });
  }
  update();
  return () => shown;
}
