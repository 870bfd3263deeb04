// Elements are made from text nodes only, so nothing in a trace is ever parsed as markup.

const byId = (id) => document.getElementById(id);
const present = (value) => value !== null && value !== undefined && value !== false && value !== "";

/** An override of direction would show "10" as "01", so it is shown as its escape. */
const inOrder = (child) =>
  (typeof child === "string" ? child.replace(/[\u202a-\u202e\u2066-\u2069]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16)}`) : child);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (present(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (present(child)) node.append(inOrder(child));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function setChildren(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

const button = (label, click, kind) => el("button", { type: "button", class: kind, click }, label);

/** A button that is truly disabled would drop the keyboard's focus. */
const enable = (node, on) => node.setAttribute("aria-disabled", String(!on));
const whenPressed = (node, act) => node.addEventListener("click", () => node.getAttribute("aria-disabled") === "true" || act());

const isPrinting = () => document.documentElement.classList.contains("printing");

/** A table that is too wide becomes a card for each row, so that no column is out of sight. */
function fitTables(within) {
  const holders = [...within.querySelectorAll(".scroll:has(> table)")];
  for (const holder of holders) holder.classList.remove("cards");
  for (const holder of holders.filter((node) => node.scrollWidth > node.clientWidth + 1)) holder.classList.add("cards");
}

/** A list of [term, description], without the empty ones. */
const facts = (pairs) =>
  el("dl", { class: "facts" },
    pairs.filter(([, value]) => present(value) && value.length !== 0)
      .map(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]));

/** Columns are [heading, class]. */
const headings = (columns) =>
  el("tr", {}, columns.map(([name, kind]) => el("th", { scope: "col", class: kind }, name)));

const cells = (columns, values, attributes = {}) =>
  el("tr", attributes, values.map((value, i) => el("td", { class: columns[i][1], "data-name": columns[i][0] }, value)));

const grid = (columns, ...bodies) =>
  el("div", { class: "scroll" },
    el("table", {}, el("thead", {}, headings(columns)), bodies.flat().map((rows) => el("tbody", {}, rows))));

const count = (n) => n.toLocaleString("en");
const spaced = (name) => String(name).replaceAll("_", " ");

const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most).join("").trimEnd()}…` : text);

function number(value) {
  if (typeof value !== "number") return "–";
  return Number.isInteger(value) || Math.abs(value) >= 1000 ? count(Math.round(value)) : value.toPrecision(3);
}

/** Any JSON value in words. */
function worded(value) {
  if (Array.isArray(value)) {
    const items = value.map(worded);
    return items.join(items.some((item) => item.length > 40) ? "\n" : ", ") || "none";
  }
  if (value === null || typeof value !== "object") return String(value ?? "none");
  return Object.entries(value).map(([key, inner]) => `${spaced(key)}: ${worded(inner)}`).join(" · ");
}

const VERDICTS = { correct: "✓", hallucinated: "✗", abstained: "○", unscored: "?", ungraded: "–" };
const verdictMark = (name) => el("span", { class: `verdict ${name}` }, `${VERDICTS[name] ?? ""} ${name}`);
