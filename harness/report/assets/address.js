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

const NO_TRACE = { trace: undefined, sample: undefined, of: undefined, in: undefined };

/** What names a trace in any report that holds it. */
const namesOf = ({ rows, runs }, place) => {
  const row = rows[place];
  return { trace: row.key ?? row.id, sample: String(row.sample), of: runs[row.run].name, in: row.task || undefined };
};

/** The first trace that has all the names which the address gives, or -1. */
function findTrace(index, address) {
  const given = Object.keys(NO_TRACE).filter((name) => name in address);
  return index.rows.findIndex((_, place) => {
    const names = namesOf(index, place);
    return given.every((name) => names[name] === address[name]);
  });
}
