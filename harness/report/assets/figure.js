// A sheet on which a figure is drawn from the top down, and its export as a file that stands alone.

const FONT = "Helvetica, Arial, sans-serif";
const PAINT = ["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin"];
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, size, bold) {
  ruler.font = `${bold ? "bold " : ""}${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

/** Lines that end at a space or, in a word that is too long, after a sign, or else anywhere. */
function wrapped(text, width, size, bold) {
  const fits = (line) => widthOf(line.trimEnd(), size, bold) <= width;
  const lines = [""];
  const pieces = [/(?<=\s)/, /(?<=[=_/-])/, /(?:)/u].reduce((parts, at) => parts.flatMap((part) => (fits(part) ? [part] : part.split(at))), [text]);
  for (const piece of pieces) {
    if (lines.at(-1) && !fits(lines.at(-1) + piece)) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines;
}

const group = (x, y, ...marks) => shape("g", { transform: `translate(${x} ${y})` }, marks);
const canvasOf = (width, height, ...marks) => shape("svg", { class: "chart", width, height, "font-family": FONT, "font-size": 12 }, marks);

/** `y` is the top of the room that is left. */
function newSheet(width) {
  const sheet = {
    width, y: 0, marks: [],
    draw: (...marks) => sheet.marks.push(marks),

    /** Returns the bottom of the text. */
    write(text, { x = 0, y = sheet.y, room = width - x, size = 14, bold = false, kind = "name" } = {}) {
      for (const line of wrapped(text, room, size, bold)) {
        sheet.draw(shape("text", { class: kind, x, y: y + size, "font-size": size, "font-weight": bold && "bold" }, line));
        y += Math.round(size * 1.3);
      }
      return y;
    },

    /** Keys are [a mark of 30 by 14, its meaning]. */
    legend(keys) {
      let x = 0;
      for (const [mark, label] of keys) {
        const room = 42 + widthOf(label, 12);
        if (x && x + room > width) [x, sheet.y] = [0, sheet.y + 18];
        sheet.draw(group(x, sheet.y + 1, mark, shape("text", { x: 32, y: 11 }, label)));
        x += room;
      }
      sheet.y += 18;
    },

    node: () => fill(canvasOf(width, sheet.y, sheet.marks), { viewBox: `0 0 ${width} ${sheet.y}` }, []),
  };
  return sheet;
}

/** It is on white in either theme, and has attributes for styles, which slide editors need. */
function saveFigure({ stem, title, subtitle, notes }, width, draw) {
  const [sheet, edge] = [newSheet(width), 24];
  const room = Math.min(width, 1100);
  sheet.y = sheet.write(title, { size: 20, bold: true, room });
  sheet.y = sheet.write(subtitle, { size: 15, kind: "", room }) + 16;
  draw(sheet);
  sheet.y += 10;
  for (const note of notes) sheet.y = sheet.write(note, { size: 12, kind: "", room }) + 2;
  const whole = { width: width + 2 * edge, height: sheet.y + 2 * edge };
  const svg = canvasOf(whole.width, whole.height,
    shape("title", {}, title), shape("rect", { class: "ground", ...whole }), group(edge, edge, sheet.marks));
  svg.setAttribute("viewBox", `0 0 ${whole.width} ${whole.height}`);
  const holder = document.body.appendChild(el("div", { class: "paper" }, svg));
  const styles = [...svg.querySelectorAll(":not(g, title)")].map((mark) => {
    const style = getComputedStyle(mark);
    return [mark, PAINT.map((name) => [name, style.getPropertyValue(name).replaceAll("px", "")])];
  });
  holder.remove();
  for (const [mark, paint] of styles) fill(mark, Object.fromEntries(paint), []);
  // XML cannot hold these, even escaped.
  save(`${stem}.svg`, new XMLSerializer().serializeToString(svg).replace(/[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "\ufffd"));
}
