// Figures as text, and elements that hold the user's text as text.

function scaled(value, step, units, digits = 3) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${Number(value.toPrecision(digits))} ${units[unit]}`;
}

const timeText = (ns, digits) => scaled(ns, 1000, ["ns", "\u00b5s", "ms", "s"], digits);
const bytesText = bytes => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const bandwidthText = (bytes, ns) => bytes && ns ? `${bytesText(bytes * 1e9 / ns)}/s` : "-";
const percentText = share => share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`;
const countText = count => count.toLocaleString("en-US");
const counted = (count, one, many = one + "s") => `${countText(count)} ${count === 1 ? one : many}`;
const placeText = ({file, line}) => file ? `${file}:${line}` : line ? `line ${line}` : "unknown line";
const elided = text => text.length > 240 ? `${text.slice(0, 160)}\u2026${text.slice(-79)}` : text;
const itemText = ({item}) => item || "(unnamed)";

const byId = id => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(action, ...children) {
  const made = element("button", "", ...children);
  made.onclick = action;
  return made;
}

// A line breaks between these, and inside one only if it is longer than a whole line.
const piece = (...children) => element("span", "piece", ...children);
const pieces = text => text.split(/(?<=\/|::|, |->|\w%)|(?=\[)/).map(part => piece(part));
const dotted = parts => parts.filter(Boolean).flatMap((part, index) => [index ? " \u00b7 " : "", ...pieces(part)]);
