// The address is `#SECTION?name=value&…`, and holds all that decides what the page shows.

function readAddress() {
  const [at, query] = location.hash.slice(1).split(/\?(.*)/s);
  return { ...Object.fromEntries(new URLSearchParams(query)), at };
}

/** The present address with some changes. `undefined` takes a name out. */
function addressWith(changes) {
  const { at, ...rest } = { ...readAddress(), ...changes };
  const query = String(new URLSearchParams(Object.entries(rest).filter(([, value]) => value !== undefined)));
  return `${location.href.split("#")[0]}#${at}${query && "?"}${query}`;
}

const amendAddress = (changes) => history.replaceState(history.state ?? {}, "", addressWith(changes));

const NO_TRACE = { trace: undefined, question: undefined, sample: undefined, of: undefined, in: undefined };

const allNames = ({ runs }, row) =>
  ({ trace: row.id, question: row.key, sample: String(row.sample), of: runs[row.run].name, in: row.task });

/** The first trace that has all the names which the address gives, or -1. */
function findTrace(index, address) {
  const given = Object.keys(NO_TRACE).filter((name) => address[name] !== undefined);
  return index.rows.findIndex((row) => {
    const names = allNames(index, row);
    return given.every((name) => names[name] === address[name]);
  });
}

/** What names a trace in any report that holds it. Its question's hash stands in for an id that will not do. */
function namesOf(index, place) {
  const row = index.rows[place];
  const unclear = !row.id || index.rows.some((other) => other.id === row.id && other.key !== row.key);
  return { ...allNames(index, row), question: unclear ? row.key : undefined, in: row.task || undefined };
}
