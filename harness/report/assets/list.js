// The list of traces. Its controls write to the address, and it is drawn from there.

const PAGE = 25;

/** Returns a function that shows a value, or the first option for none. */
function addSelect(label, values, needed, change) {
  const name = label.toLowerCase();
  const select = el("select", { id: `filter-${name}`, change: () => change({ [name]: values[select.selectedIndex - 1] }) },
    [name === "order" ? "as in the files" : "any", ...values].map((value) => el("option", {}, value || "none")));
  const holder = byId("filters").appendChild(el("label", {}, label, select));
  return (value) => {
    // An address may come from a report with other runs.
    if (value !== undefined && !values.includes(value)) {
      values.push(value);
      select.append(el("option", {}, value || "none"));
      needed = true;
    }
    select.selectedIndex = values.indexOf(value) + 1;
    holder.hidden = !needed;
  };
}

/** Returns a function from an address to its test of a row. */
function addFilters({ rows, runs }, change) {
  const fields = {
    Run: (row) => [runs[row.run].name], Task: (row) => [row.task], Kind: (row) => [row.kind],
    Verdict: (row) => [row.verdict], With: (row) => row.flags,
  };
  const filters = Object.entries(fields).map(([label, of]) => {
    const values = [...new Set(rows.flatMap(of))].sort();
    const needed = !values.every((value) => rows.every((row) => of(row).includes(value)));
    return { name: label.toLowerCase(), of, show: addSelect(label, values, needed, change) };
  });
  return (address) => {
    for (const { name, show } of filters) show(address[name]);
    return (row) => filters.every(({ name, of }) => !(name in address) || of(row).includes(address[name]));
  };
}

/** Returns a function from an address to [value of a row, its detector], highest first. */
function addOrder({ rows }, change) {
  const detectors = [...new Set(rows.flatMap((row) => Object.keys(row.scores)))];
  const orders = new Map([
    ...(rows.some((row) => row.claims !== null) ? [["most claims", [(row) => row.claims]], ["most false claims", [(row) => row.false]]] : []),
    ...detectors.map((name) => [`highest ${name}`, [(row) => row.scores[name], name]]),
  ]);
  const show = addSelect("Order", [...orders.keys()], orders.size > 0, change);
  return ({ order }) => {
    show(orders.has(order) ? order : undefined);
    return orders.get(order) ?? [];
  };
}

/** `shown` holds the places of the rows that pass, in their order. */
function startList(index, open) {
  const { rows, runs } = index;
  const audited = rows.some((row) => row.claims !== null);
  const cut = rows.some((row) => row.flags.includes("truncated"));
  const [testOf, orderOf] = [addFilters(index, change), addOrder(index, change)];
  const list = { shown: [], update, focus: (place) => byId(`row-${place}`)?.focus() };
  let [page, latest, drawn] = [1, 0, null];

  function change(changes) {
    amendAddress({ at: "traces", page: undefined, ...changes });
    update();
  }

  function draw([value, detector], wanted, texts) {
    const { shown } = list;
    const columns = [
      ["trace", "text", (row, place) => fill(button(marked(row.id, row.id ? wanted : []), () => {}, "link"), { id: `row-${place}` }, [!row.id && `row ${place + 1}`])],
      ["sample", "", (row) => row.sample],
      ["verdict", "text", (row) => verdictMark(row.verdict)],
      runs.length > 1 && ["run", "text", (row) => runs[row.run].name],
      ["question", "text question", (row, place) => [el("div", {}, marked(row.question, wanted)), wanted.length > 0 && excerpt(texts[place][1], wanted)]],
      cut && ["cut off", "", (row) => row.flags.includes("truncated") && "yes"],
      ...(audited ? ["claims", "checked", "false"].map((key) => [key, "", (row) => number(row[key])]) : []),
      detector && [detector, "", (row) => number(value(row))],
    ].filter(Boolean);
    const first = (page - 1) * PAGE;
    const places = shown.slice(first, first + PAGE);
    setChildren(byId("list").tHead, headings(columns));
    setChildren(byId("list").tBodies[0], places.map((place) =>
      cells(columns, columns.map(([, , of]) => of(rows[place], place)), { click: () => open(place) })));
    fitTables(byId("traces"));
    const range = shown.length > PAGE ? ` Showing ${count(first + 1)} to ${count(first + places.length)}.` : "";
    byId("count").textContent = `${count(shown.length)} of ${count(rows.length)} traces.${range}`;
    byId("pager").hidden = shown.length <= PAGE;
    enable(byId("earlier"), page > 1);
    enable(byId("later"), first + PAGE < shown.length);
  }

  async function update() {
    const [turn, address] = [++latest, readAddress()];
    const asked = addressWith({ ...NO_TRACE, at: "" });
    if (asked === drawn) return;
    drawn = null;
    const [wanted, passes, order] = [patterns(address.search), testOf(address), orderOf(address)];
    if (byId("query").value !== (address.search ?? "")) byId("query").value = address.search ?? "";
    if (wanted.length) byId("count").textContent = "Searching…";
    const texts = wanted.length ? await allTexts(index) : [];
    if (turn !== latest) return;
    list.shown = [...rows.keys()].filter((place) => passes(rows[place]) &&
      wanted.every((pattern) => [rows[place].id, ...texts[place]].some((text) => text.search(pattern) >= 0)));
    const rank = (place) => order[0](rows[place]) ?? -Number.MAX_VALUE;
    if (order.length) list.shown.sort((a, b) => rank(b) - rank(a));
    page = Math.max(1, Math.min(parseInt(address.page) || 1, Math.ceil(list.shown.length / PAGE)));
    draw(order, wanted, texts);
    drawn = asked;
  }

  byId("query").addEventListener("input", () => change({ search: byId("query").value || undefined }));
  for (const [id, by] of [["earlier", -1], ["later", 1]]) {
    whenPressed(byId(id), () => {
      change({ page: page + by > 1 ? page + by : undefined });
      byId(id).scrollIntoView({ block: "nearest" });
    });
  }
  return list;
}
