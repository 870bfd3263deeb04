// What a search finds, and how that is marked.

/** Every word, or phrase in double quotes, must be there, in any case. */
function patterns(query = "") {
  return [...query.matchAll(/"([^"]+)"|\S+/g)]
    .map(([word, phrase]) => new RegExp((phrase ?? word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu"));
}

/** [start, end] of each hit, in order and joined where they overlap. */
function hitsIn(text, wanted) {
  const found = wanted.flatMap((pattern) => [...text.matchAll(pattern)].map((hit) => [hit.index, hit.index + hit[0].length]));
  const hits = [];
  for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
    if (start < hits.at(-1)?.[1]) hits.at(-1)[1] = Math.max(hits.at(-1)[1], end);
    else hits.push([start, end]);
  }
  return hits;
}

/** A stretch of the text as nodes. A hit that reaches beyond it is marked as far as it is inside. */
function withMarks(text, hits, from = 0, to = text.length) {
  const nodes = [];
  for (const hit of hits) {
    if (hit[1] <= from || hit[0] >= to) continue;
    const [start, end] = [Math.max(hit[0], from), Math.min(hit[1], to)];
    nodes.push(text.slice(from, start), el("mark", { class: start > hit[0] && "continued" }, text.slice(start, end)));
    from = end;
  }
  return [...nodes, text.slice(from, to)];
}

const marked = (text, wanted) => withMarks(text, hitsIn(text, wanted));

/** The words around the first hit. */
function excerpt(text, wanted) {
  const hits = hitsIn(text, wanted);
  if (!hits.length) return null;
  const [start, end] = hits[0];
  const from = Math.min(start, start > 30 ? text.indexOf(" ", start - 30) + 1 || start : 0);
  const to = end + 120 < text.length ? Math.max(end, text.lastIndexOf(" ", end + 120)) : text.length;
  return el("div", { class: "excerpt" }, from > 0 && "…", withMarks(text, hits, from, to), to < text.length && "…");
}
