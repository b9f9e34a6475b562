// Strings become text nodes here, and nothing on the page parses HTML, so users' text stays text.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, className = "") => make("button", { onclick, className }, label);

const HUES = { brand: 25, product: 150, model: 215, org: 265, singer: 335, band: 300, song: 190, album: 50 };

export function tinted(element, type) {
  if (Object.hasOwn(HUES, type)) element.style.setProperty("--hue", HUES[type]);
  else element.classList.add("plain");
  return element;
}

/** The text with each span, counted in code points, wrapped by `wrap`. */
export function marked(text, spans, wrap) {
  const characters = [...text];
  const parts = [];
  let done = 0;
  for (const span of spans) {
    parts.push(characters.slice(done, span[0]).join(""), wrap(characters.slice(span[0], span[1]).join(""), span));
    done = span[1];
  }
  return [...parts, characters.slice(done).join("")];
}

export const segmented = (words, stressed = () => false) =>
  make("span", { className: "words" }, words.filter((word) => word.trim()).map((word) => make(stressed(word) ? "b" : "span", {}, word)));

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** A bar for each window, placed by its time within `period`. */
export function sparkline(points, [first, last], width = 96, height = 22) {
  const chart = shape("svg", { viewBox: `0 0 ${width} ${height}`, width, height, class: "spark", "aria-hidden": true });
  const highest = Math.max(1, ...points.map(([, support]) => support));
  const thickness = Math.max(2.5, width / 90);
  chart.append(shape("rect", { y: height - 1, width, height: 1, class: "axis" }));
  for (const [time, support] of points) {
    const tall = Math.max(1, (support / highest) * height);
    const x = (last > first ? (time - first) / (last - first) : 1) * (width - thickness);
    chart.append(shape("rect", { x, y: height - tall, width: thickness, height: tall, rx: 1 }));
  }
  return chart;
}

export function periodOf(terms) {
  const times = terms.flatMap((term) => term.trend.map(([time]) => time));
  return [Math.min(...times), Math.max(...times)];
}

export const shortTime = (iso) => iso?.slice(0, 16).replace("T", " ") ?? "";

let toastTimer;

export function toast(message, isError = false) {
  const box = Object.assign(byId("toast"), { textContent: message, hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), isError ? 10000 : 4000);
}
