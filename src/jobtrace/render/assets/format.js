// The page's data, and small helpers. A trace's text enters the page only as text nodes, through element().

const DATA = JSON.parse(document.getElementById("data").textContent);
const CATEGORIES = DATA.categories.map(([name, colour, meaning]) => ({ name, colour, meaning }));
const SECOND = 1e9;

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const categoryNamed = (name) => CATEGORIES.find((category) => category.name === name);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null));
  return node;
}

function swatch(colour, className = "dot") {
  const node = element("i", className);
  node.style.background = colour;
  return node;
}

// Matches words.duration in the terminal.
function duration(nanoseconds) {
  const seconds = nanoseconds / SECOND;
  if (seconds <= 0) return "0 s";
  if (seconds < 0.00005) return "<0.1 ms";
  if (seconds < 0.9995) return `${(seconds * 1000).toFixed(seconds < 0.00995 ? 1 : 0)} ms`;
  if (seconds < 99.95) return `${seconds.toFixed(seconds < 9.995 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}m ${twoDigits(whole % 60)}s` : `${Math.floor(minutes / 60)}h ${twoDigits(minutes % 60)}m`;
}

function twoDigits(number) {
  return String(number).padStart(2, "0");
}

// The roundest distance between ticks that is at least `least`.
function tickStep(least) {
  const clock = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400].map((step) => step * SECOND);
  const power = 10 ** Math.floor(Math.log10(least));
  const decimal = [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
  return least <= 10 * SECOND ? decimal : (clock.find((step) => step >= least) ?? Math.ceil(least / clock.at(-1)) * clock.at(-1));
}

// With enough digits to tell neighbouring ticks apart, however far in the view is zoomed.
function tickLabel(time, step) {
  if (time === 0) return "0";
  if (step >= 3600 * SECOND) return `${time / (3600 * SECOND)} h`;
  if (step >= 60 * SECOND) return `${time / (60 * SECOND)} min`;
  const [unit, name] = time < SECOND && step < SECOND / 10 ? [1e6, "ms"] : [SECOND, "s"];
  return `${(time / unit).toFixed(Math.max(0, -Math.floor(Math.log10(step / unit) + 1e-9)))} ${name}`;
}
