// Starts the page, and keeps it in step with its address.

function startTheme() {
  const [root, system] = [document.documentElement, matchMedia("(prefers-color-scheme: dark)")];
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const show = (theme) => {
    try {
      if (theme) root.dataset.theme = localStorage.cotauditTheme = theme;
      else root.dataset.theme = localStorage.cotauditTheme ?? "";
    } catch {
      // A frame may have no storage.
      root.dataset.theme = theme ?? root.dataset.theme ?? "";
    }
    byId("theme").textContent = isDark() ? "Light theme" : "Dark theme";
  };
  byId("theme").addEventListener("click", () => show(isDark() ? "light" : "dark"));
  system.addEventListener("change", () => show());
  show();
}

/** Charts, tables and the graph follow the width of the window, or of the paper. */
function startLayout(charts, redrawTrace) {
  function layOut(within = document) {
    for (const holder of within.querySelectorAll("[data-chart]")) {
      if (holder.clientWidth) showChart(holder, charts[holder.dataset.chart]);
    }
    fitTables(within);
    if (within === document) redrawTrace();
  }

  let folded = [];
  function setPrinting(printing) {
    if (printing === isPrinting()) return;
    document.documentElement.classList.toggle("printing", printing);
    if (printing) folded = [...document.querySelectorAll("details:not([open])")];
    for (const details of folded) details.open = printing;
    layOut();
  }

  addEventListener("resize", () => layOut());
  addEventListener("toggle", (event) => event.target.open && layOut(event.target), true);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("print").addEventListener("change", (event) => setPrinting(event.matches));
  layOut();
}

/** An open trace is always one step of history after the list, so Back closes it. */
function startTraces(index) {
  const [dialog, list] = [byId("trace"), startList(index, open)];
  let [current, latest, leaving, redraw] = [-1, 0, false, () => {}];

  const beside = (by) => (list.shown.includes(current) ? list.shown[list.shown.indexOf(current) + by] : undefined);

  function open(place) {
    if (!history.state?.trace) {
      amendAddress({ ...NO_TRACE, at: "traces" });
      history.pushState({ trace: true }, "", location.href);
    }
    amendAddress(namesOf(index, place));
    return follow();
  }

  function close() {
    if (leaving || !history.state?.trace) return;
    leaving = true;
    history.back();
  }

  async function follow() {
    const [turn, address] = [++latest, readAddress()];
    const numbered = /^trace-(\d+)$/.exec(address.at);
    const asked = numbered || "trace" in address;
    const place = numbered ? numbered[1] - 1 : asked ? findTrace(index, address) : -1;
    leaving = false;
    if (index.rows[place] && !history.state?.trace) return open(place);
    byId("lost").hidden = !asked || place in index.rows;
    await list.update();
    const trace = index.rows[place] && (await loadTrace(index, place));
    if (turn !== latest) return;
    if (trace) {
      current = place;
      if (!dialog.open) dialog.showModal();
      redraw = showTrace(trace, index.runs[trace.row.run], patterns(address.search));
      enable(byId("previous"), beside(-1) !== undefined);
      enable(byId("next"), beside(1) !== undefined);
    } else if (current >= 0) {
      const was = current;
      current = -1;
      dialog.close();
      list.focus(was);
    }
  }

  whenPressed(byId("previous"), () => open(beside(-1)));
  whenPressed(byId("next"), () => open(beside(1)));
  byId("close").addEventListener("click", close);
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    close();
  });
  // A browser may close it without asking.
  dialog.addEventListener("close", () => current >= 0 && !dialog.open && close());
  return { follow, redraw: () => dialog.open && redraw() };
}

async function start() {
  startTheme();
  const index = await stored("index");
  for (const node of document.querySelectorAll("[data-export]")) {
    const name = node.dataset.export;
    node.addEventListener("click", async () => (name in index.charts ? saveChart(index.charts[name]) : save(name, (await stored("exports"))[name])));
  }
  const traces = startTraces(index);
  startLayout(index.charts, traces.redraw);

  const goToSection = () => document.querySelector(`section[id="${CSS.escape(readAddress().at)}"]`)?.scrollIntoView();
  // A link to a section keeps the filters.
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      history.pushState({}, "", addressWith({ ...NO_TRACE, at: link.hash.slice(1) }));
      goToSection();
    });
  }
  // Later, since the browser goes on to move the focus.
  addEventListener("popstate", (event) => setTimeout(() => traces.follow().then(() => event.state || goToSection())));
  await traces.follow();
  goToSection();
}

start().catch((error) => {
  byId("count").textContent = `The traces cannot be shown (${error.message}). They need a whole file and a browser from mid-2024 or later.`;
  throw error;
});
