// The page's data is gzipped JSON in base64, unpacked a chunk at a time.

async function unpack(name) {
  const binary = atob(byId(`packed-${name}`).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const source = new ReadableStream({
    start(stream) {
      stream.enqueue(bytes);
      stream.close();
    },
  });
  return new Response(source.pipeThrough(new DecompressionStream("gzip"))).json();
}

const unpacked = new Map();

function stored(name) {
  if (!unpacked.has(name)) unpacked.set(name, unpack(name));
  return unpacked.get(name);
}

/** For each trace, [question, text]. */
async function allTexts(index) {
  const length = Math.ceil(index.rows.length / index.chunk);
  return (await Promise.all(Array.from({ length }, (_, i) => stored(`texts-${i}`)))).flat();
}

async function loadTrace(index, place) {
  const [chunk, within] = [Math.floor(place / index.chunk), place % index.chunk];
  const [texts, details] = await Promise.all([stored(`texts-${chunk}`), stored(`details-${chunk}`)]);
  const [question, text] = texts[within];
  // Offsets count code points, as Python does. A string's own indices count UTF-16 units.
  const indices = [0];
  for (const point of text) indices.push(indices.at(-1) + point.length);
  return { ...details[within], row: index.rows[place], question, text, indices };
}

const TYPES = { csv: "text/csv", md: "text/markdown", tex: "application/x-tex", svg: "image/svg+xml" };

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: `${TYPES[name.split(".").pop()]};charset=utf-8` }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
