// A trace's text, marked by role and truth, and the panel on the selected claim.
// A "unit" is an audit's claim or, beyond those, a statement that only detectors scored.

const ROLES = new Map([
  ["restatement", ["T", "restates the task"]],
  ["internal_knowledge", ["K", "recalled knowledge"]],
  ["prompt_knowledge", ["P", "knowledge from the prompt"]],
  ["inference", ["I", "inference"]],
  ["plan", ["N", "plan for the next step"]],
  ["assumption", ["A", "assumption"]],
  ["self_query", ["Q", "question to itself"]],
  ["reflection", ["R", "reflection"]],
  ["conclusion", ["C", "conclusion"]],
]);
const LINKS = { verify: ["verifies", "verified by"], revise: ["revises", "revised by"], reject: ["rejects", "rejected by"] };

const roleOf = (unit) => ROLES.get(unit.role) ?? ["", unit.role];
const truthOf = (unit) => (unit.truth === true ? "true" : unit.truth === false ? "false" : "unchecked");
const classesOf = (unit) => `${ROLES.has(unit.role) ? unit.role : ""} ${truthOf(unit)}`;
const tagOf = (unit) => `${roleOf(unit)[0]}${{ true: " ✓", false: " ✗" }[unit.truth] ?? ""}`.trim();
const wordsOf = (trace, unit) => unit.text ?? trace.text.slice(trace.indices[unit.start], trace.indices[unit.end]);
const nameOf = (unit, i) => `${unit.role ? "Claim" : "Statement"} ${i + 1}`;

function textLegend() {
  const sample = (unit, label) => el("span", { class: `unit ${classesOf(unit)}`, "data-tag": tagOf(unit) }, el("span", {}, label));
  return el("div", { class: "legend" },
    [...ROLES].map(([role, [, label]]) => sample({ role }, label)),
    sample({ truth: true }, "true"), sample({ truth: false }, "false"),
    el("span", { class: "note" }, "No underline: unchecked. Select a claim with a click or the arrow keys."));
}

/** The text, and the element of each unit. */
function markedText(trace, wanted, select) {
  const [hits, length] = [hitsIn(trace.text, wanted), trace.indices.length - 1];
  const slice = (start, end) => withMarks(trace.text, hits, trace.indices[start], trace.indices[end]);
  const spans = trace.units.map((unit, i) =>
    el("span", {
      class: `unit ${classesOf(unit)}`, "data-tag": tagOf(unit), "data-unit": i,
      role: "button", tabindex: i ? -1 : 0, "aria-pressed": "false",
      title: unit.role ? `${nameOf(unit, i)}: ${roleOf(unit)[1]}, ${truthOf(unit)}` : nameOf(unit, i),
    }, el("span", {}, unit.text === undefined ? slice(unit.start, unit.end) : marked(unit.text, wanted))));
  const order = [...trace.units.keys()].sort((a, b) => trace.units[a].start - trace.units[b].start);
  const apart = new Set(order);
  const part = (title, from, to) => {
    const pieces = [];
    let at = from;
    for (const i of order) {
      const { start, end, text } = trace.units[i];
      if (text !== undefined || start < at || end > to || end <= start) continue;
      pieces.push(slice(at, start), spans[i]);
      apart.delete(i);
      at = end;
    }
    return from < to && [el("h4", {}, title), el("div", { class: "prose" }, pieces, slice(at, to))];
  };
  const unitAt = (event) => Number(event.target.closest(".unit")?.dataset.unit ?? NaN);
  const click = (event) => unitAt(event) >= 0 && select(unitAt(event), "text");
  const keydown = (event) => {
    const [i, last] = [unitAt(event), spans.length - 1];
    const to = { ArrowRight: i + 1, ArrowDown: i + 1, ArrowLeft: i - 1, ArrowUp: i - 1, Home: 0, End: last, Enter: i, " ": i }[event.key];
    if (Number.isNaN(i) || to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    select(Math.max(0, Math.min(last, to)), "text");
  };
  const node = el("div", { id: "text", click, keydown },
    part("Reasoning", 0, trace.reasoningEnd),
    part("Answer", trace.answerStart, length) || el("p", { class: "note" }, "There is no answer."),
    apart.size > 0 && [
      el("h4", {}, "Statements given apart from the text"),
      el("div", { class: "prose" }, [...apart].map((i) => [spans[i], "\n"])),
    ]);
  return { node, spans };
}

function claimPanel(trace, i, select) {
  const [unit, audit] = [trace.units[i], trace.audit];
  const measures = (values, signed) =>
    Object.entries(values ?? {}).filter(([, value]) => value !== null)
      .map(([name, value]) => `${name} ${signed && value > 0 ? "+" : ""}${number(value)}`);
  const links = (audit?.links ?? []).filter((link) => link.from === i || link.to === i).map((link) => {
    const [other, side] = link.from === i ? [link.to, 0] : [link.from, 1];
    return [
      fill(button(`${LINKS[link.kind]?.[side] ?? link.kind} claim ${other + 1}`, () => select(other), "link"), { "data-to": other }, []),
      el("q", {}, shortened(wordsOf(trace, trace.units[other]), 200)),
      el("div", { class: "bounds" }, measures(link.change, true).join(", ")),
    ];
  });
  const place = audit && [
    audit.firstError === i && "the first error",
    audit.wrongAnswer?.enters === i && "the wrong answer enters",
    audit.wrongAnswer?.right === i && "the right answer comes up, and is dropped",
    unit.look_up && "claims a look-up",
    audit.keyErrors.includes(i) && "decides the answer",
    audit.errorPath.includes(i) && "on the error path",
    audit.dropped.some((branch) => branch.includes(i)) && "in a dropped branch",
  ].filter(Boolean).join(", ");
  const repeats = unit.repeats > 0 ? `, repeated ${unit.repeats === 1 ? "once" : `${unit.repeats} times`}` : "";
  return [
    el("h4", {}, `${nameOf(unit, i)}${unit.role ? `: ${roleOf(unit)[1]}` : ""}`),
    facts([
      ["Truth", unit.role && truthOf(unit) + (unit.checker && unit.truth !== undefined ? ` (${unit.opinion ? "no evidence, the opinion of" : "checker:"} ${unit.checker})` : "")],
      ["Evidence", unit.evidence],
      ["Correction", unit.correction !== unit.evidence && unit.correction],
      ["Links", links],
      ["Read by", unit.labeller],
      ["Origin", { internal: "the model's own knowledge", prompt: "the prompt" }[unit.origin]],
      ["Fate", unit.fate && unit.fate + repeats],
      ["Place", place],
      ["Confidence", measures(unit.confidence).join("\n")],
      ["Detectors", measures(unit.scores).join("\n")],
    ]),
  ];
}
