// Starts the page. An address that ends in #trace-N opens the Nth trace.

async function start() {
  for (const node of document.querySelectorAll("[data-export]")) {
    node.addEventListener("click", () => download(node.dataset.export));
  }
  const [index, dialog] = [await stored("index"), byId("trace")];
  const listed = startList(index, open);
  let current = -1;

  const beside = (by) => (listed().includes(current) ? listed()[listed().indexOf(current) + by] : undefined);

  async function open(place) {
    current = place;
    const trace = await loadTrace(index, place);
    if (current !== place) return;
    if (!dialog.open) dialog.showModal();
    showTrace(trace, index.runs[trace.row.run]);
    byId("previous").disabled = beside(-1) === undefined;
    byId("next").disabled = beside(1) === undefined;
    history.replaceState(null, "", `#trace-${place + 1}`);
  }

  function follow() {
    const place = Number(/^#trace-(\d+)$/.exec(location.hash)?.[1]) - 1;
    if (index.rows[place]) open(place);
  }

  for (const [id, by] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", () => beside(by) !== undefined && open(beside(by)));
  }
  byId("close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.open || history.replaceState(null, "", "#traces"));
  window.addEventListener("hashchange", follow);
  follow();
}

start().catch((error) => {
  byId("count").textContent = `The traces cannot be shown (${error.message}). They need a whole file and a browser from 2023 or later.`;
  throw error;
});
