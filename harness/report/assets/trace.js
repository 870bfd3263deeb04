// One trace, in a dialog over the page.

function traceFacts(trace, run) {
  const { row, verdict, audit } = trace;
  const label = { true: "hallucinated", false: "correct" }[trace.label];
  const why = verdict ? [verdict.reason, verdict.judge !== "rules" && `judge: ${verdict.judge}`] : [label && "the row's own label"];
  const notes = [...why, row.flags.includes("truncated") && "the response was truncated"].filter(Boolean);
  const premises = Array.isArray(trace.facts) && trace.facts.filter((fact) => fact?.true && fact.false);
  return facts([
    ["Question", trace.question],
    ["Gold", trace.gold !== null && worded(trace.gold)],
    ["Facts", premises && premises.length > 0 && el("details", {},
      el("summary", {}, `${premises.length} true facts and their false twins`),
      premises.map((fact) => el("p", {}, `✓ true: ${fact.true}\n✗ false: ${fact.false}`)))],
    ["Verdict", [verdictMark(row.verdict), notes.map((note) => ` · ${note}`)]],
    ["Read as", verdict?.extracted],
    ["Own label", verdict && label],
    ["Audit", audit && `${count(audit.coverage.checked)} of ${count(audit.coverage.assertions)} assertions checked` +
      (row.false === null ? "" : `, ${count(row.false)} false`)],
    ["Run", [run, row.task, row.kind].filter(Boolean).join(" · ")],
  ]);
}

/** Fills the dialog, which must be open for the graph to know its width. */
function showTrace(trace, run) {
  const { row, units, audit } = trace;
  const panel = el("aside", { id: "claim", "aria-live": "polite" });
  const graph = el("div", { id: "graph" });
  const drawn = audit?.claims > 0 || seriesOf(trace).length > 0;
  let [selected, fitted, mark] = [0, false, () => {}];

  /** From the graph, neither the focus nor the page moves. */
  function select(i, from) {
    fill(text.spans[selected], { "aria-pressed": "false", tabindex: -1 }, []);
    fill(text.spans[i], { "aria-pressed": "true", tabindex: 0 }, []);
    selected = i;
    setChildren(panel, claimPanel(trace, i, select));
    mark(i);
    const [span, pane] = [text.spans[i], text.node];
    if (from !== "text") pane.scrollTop += span.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
    if (from === "graph") return;
    span.focus({ preventScroll: true });
    span.scrollIntoView({ block: "nearest" });
  }

  function redraw() {
    if (!drawn) return;
    mark = drawGraph(graph, trace, fitted, (i) => select(i, "graph"));
    mark(selected);
    fit.hidden = !fitted && graph.lastChild.scrollWidth <= graph.lastChild.clientWidth;
  }

  const text = markedText(trace, select);
  const errors = [...units.keys()].filter((i) => units[i].truth === false);
  const fit = button("Fit to width", () => {
    fitted = !fitted;
    fit.textContent = fitted ? "Show each claim" : "Fit to width";
    redraw();
  });
  const title = audit ? "Reasoning graph" : "Scores along the chain";
  byId("trace-title").textContent = `${row.id || "Trace"}, sample ${row.sample}`;
  setChildren(byId("trace-body"),
    traceFacts(trace, run),
    drawn && [el("div", { class: "heading" }, el("h3", {}, title), fit), graph, audit && graphLegend(trace)],
    el("div", { class: "heading" }, el("h3", {}, "Response"),
      present(audit?.firstError) && button("First error", () => select(audit.firstError)),
      errors.length > 1 && button("Next false claim", () => select(errors.find((i) => i > selected) ?? errors[0])),
      units.length > 1 && el("span", { class: "note" }, "Select with a click or the arrow keys.")),
    audit ? textLegend() : el("p", { class: "note" }, el("code", {}, "cotaudit audit FILE"), " adds roles, truth and the graph."),
    units.length ? el("div", { class: "columns" }, text.node, panel) : text.node,
    scoresPart(trace), editsPart(trace), searchPart(trace));
  byId("trace").scrollTop = 0;
  redraw();
  window.onresize = () => byId("trace").open && redraw();
  if (units.length) select(audit?.firstError ?? 0, "graph");
}
