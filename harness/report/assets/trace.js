// One trace, in a dialog over the page.

const STANCES = { adopted: "accepted it", corrected: "corrected it", rejected: "rejected it" };

/** The question's facts. Where it states the false ones, what the answer made of each. */
function premisesOf({ facts: given, verdict }) {
  const pairs = Array.isArray(given) ? given.filter((fact) => fact?.true && fact.false) : [];
  if (!pairs.length) return null;
  const stances = verdict?.stances?.length === pairs.length ? verdict.stances : null;
  return el("details", { open: stances !== null },
    el("summary", {}, `${pairs.length} ${stances ? "false premises" : "true facts and their false twins"}`),
    pairs.map((fact, n) => el("p", {}, `✗ false: ${fact.false}\n✓ true: ${fact.true}\n`,
      stances && el("b", {}, `The answer ${STANCES[stances[n]] ?? "took no clear stance"}.`))));
}

function traceFacts(trace, run, wanted) {
  const { row, verdict, audit } = trace;
  const label = { true: "hallucinated", false: "correct" }[trace.label];
  const labeller = trace.labelSource ? `the task's score ${trace.labelSource}` : "the row's own label";
  const stands = verdict?.outcome === row.verdict;
  const why = stands ? verdict.reason : label && `by ${labeller}`;
  const notes = [why, row.flags.includes("truncated") && "the response was cut off"].filter(Boolean);
  const premises = premisesOf(trace);
  return facts([
    ["Question", marked(trace.question, wanted)],
    ["Choices", trace.choices && worded(trace.choices)],
    ["Verdict", [verdictMark(row.verdict), notes.map((note) => ` · ${note}`)]],
    // The gold of a question with false premises is their true twins.
    ["Gold answer", trace.gold !== null && !premises?.open && worded(trace.gold)],
    ["Facts", premises],
    ["Answer read as", verdict?.extracted],
    ["Label", stands && label && `${label}, by ${labeller}`],
    ["Overruled verdict", verdict && !stands && `${verdict.outcome}: ${verdict.reason}`],
    ["Audit", audit && `${count(audit.coverage.checked)} of ${count(audit.coverage.assertions)} assertions checked` +
      (row.false === null ? "" : `, ${count(row.false)} false`)],
    ["Confidence", audit?.unread],
    ["Judge", verdict?.judge !== "rules" && verdict?.judge],
    ["Run", [run.name, row.task, row.kind].filter(Boolean).join(" · ")],
  ]);
}

/** Fills the dialog, which must be open for the graph to know its width. Returns what redraws that. */
function showTrace(trace, run, wanted) {
  const { row, units, audit } = trace;
  const panel = el("aside", { id: "claim", "aria-live": "polite", "aria-label": "The selected claim", tabindex: 0 });
  const [graph, key] = [el("div", { id: "graph" }), el("div", { id: "key" })];
  const drawn = audit?.claims > 0 || seriesOf(trace).length > 0;
  let [selected, fitted, hit, mark] = [0, true, -1, () => {}];

  function reveal(node) {
    const pane = text.node;
    pane.scrollTop += node.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  }

  /** The focus moves only if it is in the text, or on a link that is about to go. */
  function select(i, from) {
    const before = selected;
    fill(text.spans[before], { "aria-pressed": "false", tabindex: -1 }, []);
    fill(text.spans[i], { "aria-pressed": "true", tabindex: 0 }, []);
    selected = i;
    setChildren(panel, claimPanel(trace, i, (other) => select(other, "link")));
    panel.scrollTop = 0;
    mark(i);
    if (from === "link") panel.querySelector(`[data-to="${before}"]`).focus({ preventScroll: true });
    if (from !== "text") return reveal(text.spans[i]);
    text.spans[i].focus({ preventScroll: true });
    text.spans[i].scrollIntoView({ block: "nearest" });
  }

  function redraw() {
    if (!drawn) return;
    mark = drawGraph(graph, key, trace, fitted || isPrinting(), select);
    mark(selected);
    zoom.hidden = fitted && !graph.querySelector(".crowded");
  }

  function nextHit() {
    hits[hit]?.classList.remove("current");
    hit = (hit + 1) % hits.length;
    const unit = hits[hit].closest(".unit");
    if (unit) select(Number(unit.dataset.unit));
    hits[hit].classList.add("current");
    reveal(hits[hit]);
    found.textContent = `Next match (${count(hit + 1)} of ${count(hits.length)})`;
  }

  function stepper(label, test) {
    const chosen = [...units.keys()].filter((i) => test(units[i], i));
    return chosen.length > 0 && button(label, () => select(chosen.find((i) => i > selected) ?? chosen[0]));
  }

  const text = markedText(trace, wanted, select);
  const hits = text.node.querySelectorAll("mark:not(.continued)");
  const found = button("", nextHit);
  const zoom = button("Zoom in", () => {
    fitted = !fitted;
    zoom.textContent = fitted ? "Zoom in" : "Whole chain";
    redraw();
  });
  const [name, title] = [`${row.id || "Trace"}, sample ${row.sample}`, audit ? "The chain, claim by claim" : "Scores along the chain"];
  const svg = fill(button("SVG", () => saveGraph(trace, run, name, fitted)), { "aria-label": "SVG of the chain" }, []);
  const extras = [scoresPart(trace), editsPart(trace), searchPart(trace)].filter(Boolean);
  byId("trace-title").textContent = name;
  setChildren(byId("trace-body"),
    el("div", { id: "work" },
      el("div", { id: "about" },
        traceFacts(trace, run, wanted),
        extras.map((part) => button(`${part.firstChild.textContent} ↓`, () => part.scrollIntoView(), "link")),
        audit ? textLegend() : el("p", { class: "note" }, el("code", {}, "cotaudit audit FILE"), " adds roles, truth and the graph.")),
      el("div", { id: "chain" },
        drawn && [el("div", { class: "heading" }, el("h3", {}, title), zoom, svg), graph, key],
        el("div", { class: "heading" }, el("h3", {}, "Response"),
          hits.length > 0 && found,
          present(audit?.firstError) && button("First error", () => select(audit.firstError)),
          row.false > 1 && stepper("Next false claim", (unit) => unit.truth === false),
          stepper("Next reflection", (unit, i) => unit.role === "reflection" || audit?.links.some((link) => link.from === i))),
        el("div", { class: "columns" }, text.node, units.length > 0 && panel))),
    extras);
  byId("trace").scrollTop = 0;
  fitTables(byId("trace"));
  redraw();
  if (units.length) select(audit?.firstError ?? 0);
  if (hits.length) nextHit();
  return redraw;
}
