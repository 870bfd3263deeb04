// What else a trace may hold: its detectors' scores, its edits, and the record of a search.

function scoresPart({ detectors }) {
  if (!detectors.length) return null;
  const calibrated = detectors.some((found) => found.probability !== null);
  const failed = detectors.some((found) => found.error);
  const columns = [
    ["detector", "text"], ["part", "text"], ["score"],
    ...(calibrated ? [["probability"], ["flagged"]] : []), ...(failed ? [["error", "text"]] : []),
  ];
  const rows = detectors.map((found) => cells(columns, [
    found.name, found.part === "both" ? "whole response" : found.part, number(found.score),
    ...(calibrated ? [number(found.probability), { true: "yes", false: "no" }[found.flagged] ?? "–"] : []),
    ...(failed ? [found.error] : []),
  ]));
  return el("div", { id: "scores" },
    el("h3", {}, "Detector scores"), grid(columns, [rows]), el("p", { class: "note" }, "Higher is more suspect."));
}

function continuation(edit) {
  const indicators = Object.entries(edit.indicators).map(([name, value]) => `${spaced(name)} ${number(value)}`);
  return el("div", {},
    el("h4", {}, edit.control ? "Control: " : "Edited: ", verdictMark(edit.verdict ?? "ungraded"),
      edit.stop_reason === "length" && el("span", { class: "bounds" }, " cut off")),
    el("div", { class: "prose", tabindex: 0 },
      el("span", { class: "lead" }, edit.lead), edit.inserted && el("ins", {}, edit.inserted), edit.response),
    el("p", { class: "note" }, indicators.join(" · ")));
}

function editsPart({ edits, unedited }) {
  if (!edits) return null;
  const pairs = new Map();
  for (const edit of edits) {
    const where = edit.position === "early" ? "early in the chain" : `${edit.position} the first error`;
    const name = `A ${spaced(edit.type)} ${where}${edit.sample ? `, sample ${edit.sample}` : ""}`;
    pairs.set(name, [...(pairs.get(name) ?? []), edit]);
  }
  const note = unedited ? `Not edited: ${unedited}.` : "Italic: the chain up to the cut. Bold: the inserted text. Then the model's continuation.";
  return el("div", { id: "trace-edits" },
    el("h3", {}, "Edits of this chain"), el("p", { class: "note" }, note),
    [...pairs].map(([name, arms], n) =>
      el("details", { class: "block", open: n === 0 }, el("summary", {}, name), el("div", { class: "pair" }, arms.map(continuation)))));
}

const STATES = { chosen: "★ chosen", kept: "● kept", lost: "✗ dropped" };

function searchSteps({ steps, path }) {
  const probed = steps.flat().some((candidate) => candidate.confidence !== null);
  const columns = [
    ["step", "state"], ["follows"], ["fate", "text state"], ["candidate", "text candidate"],
    ["copies"], ...(probed ? [["probe"]] : []), ["score"], ["path score"],
  ];
  return grid(columns, steps.map((candidates, step) => candidates.map((candidate, place) => {
    const state = path?.[step] === place ? "chosen" : candidate.kept ? "kept" : "lost";
    const ending = { stop: " [end]", length: " [token limit]" }[candidate.stop_reason];
    return cells(columns, [
      `${step + 1}.${place + 1}`, candidate.parent === null ? "–" : `${step}.${candidate.parent + 1}`, STATES[state],
      [candidate.text, el("span", { class: "bounds" }, ending)], candidate.copies,
      ...(probed ? [number(candidate.confidence)] : []), number(candidate.score), number(candidate.path_score),
    ], { class: state });
  })));
}

function searchSamples({ samples, chosen }) {
  const key = ["vote", "score", "agreement"].find((name) => name in samples[0]) ?? "score";
  const columns = [["reply"], ["fate", "text state"], ["text", "text candidate"], [key]];
  return grid(columns, [samples.map((sample, place) => {
    const state = place === chosen ? "chosen" : "lost";
    const value = key === "vote" ? sample.vote ?? "–" : number(sample[key]);
    return cells(columns, [place + 1, STATES[state], sample.text, value], { class: state });
  })]);
}

function searchPart({ search }) {
  if (!search) return null;
  return el("div", { id: "search" },
    el("h3", {}, `Search: ${spaced(search.method)}`),
    facts([
      ["Settings", worded(search.settings)],
      ["Tokens spent", number(search.tokens_spent)],
      ["Confidence", typeof search.confidence === "number" ? number(search.confidence) : null],
      ["Withheld", search.withheld?.text],
      ["Forced", search.forced && `${JSON.stringify(search.forced.text)} (${search.forced.reason})`],
    ]),
    search.steps.length > 0 && [searchSteps(search), el("p", { class: "note" }, "The chosen candidates make up the reply. The best score does not always win: a path that ran into the token limit ranks last.")],
    search.samples.length > 0 && searchSamples(search));
}
