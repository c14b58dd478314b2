/* The side panels. Whatever came from the program goes in as text, never as markup. */
/* global LETTERS, formatValue, formatBrief */
/* exported byId, element, showTexel, showFindings, showStatistics, showDescriptor, FACES */
"use strict";

const FACES = ["+X", "-X", "+Y", "-Y", "+Z", "-Z"];

function byId(id) {
  return document.getElementById(id);
}

/** Children are elements or strings. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function tableRow(heading, cells, className = "") {
  return element("tr", "", element("th", className, heading),
    ...cells.map((cell) => element("td", "", cell)));
}

function showTexel({plane, shade}, place) {
  const part = plane.part;
  const texel = place && plane.texel(place.column, place.row);
  byId("position").textContent = place
    ? plane.position(place.column, place.row).map((pair) => pair.join(" ")).join(", ")
    : "Point at the picture";
  const cells = (index) => {
    if (!place) return ["", ""];
    if (part.holes && part.holes[texel]) return ["no memory", ""];
    return [formatValue(part.values[index], part), part.bits(index)];
  };
  byId("values").replaceChildren(...[...LETTERS.slice(0, part.channels)].map((letter, channel) =>
    tableRow(letter.toUpperCase(), cells(texel * part.channels + channel), letter)));
  const [red, green, blue] = new Uint8Array(Uint32Array.of(place ? shade(texel) : 0).buffer);
  byId("swatch").style.background = place ? `rgb(${red}, ${green}, ${blue})` : "none";
}

function showFindings(findings) {
  byId("findings").replaceChildren(...findings.map(({id, severity, message}) =>
    element("li", severity, element("b", "", `${severity}: ${id}`), message)));
}

function showLegend(entries, palette) {
  byId("legend").replaceChildren(...entries.map(([name, label]) => {
    const chip = element("i", "");
    chip.style.background = `rgb(${palette.special[name].join(", ")})`;
    return element("span", "", chip, label);
  }));
}

function showStatistics({channels}, part, fill, palette) {
  const any = (name) => channels.some((channel) => channel[name]);
  const heading = element("tr", "", element("th", ""),
    ...channels.map((_, index) => element("th", LETTERS[index], LETTERS[index].toUpperCase())));
  const names = ["min", "max", "mean", "zero", ...["nan", "inf", "fill"].filter(any)];
  byId("statistics").replaceChildren(heading,
    ...names.map((name) => tableRow(name, channels.map((found) => formatBrief(found[name])))));
  showLegend([
    ["nan", "NaN", any("nan")],
    ["inf", "infinity", any("inf")],
    ["fill", `fill ${formatBrief(fill)}`, any("fill")],
    ["hole", "no memory", part.holes],
  ].filter(([, , present]) => present), palette);
}

function descriptorRows(fields, indent) {
  return Object.entries(fields).flatMap(([key, value]) => {
    const name = indent + key.replace(/_/g, " ");
    if (value === null) return [];
    if (Array.isArray(value)) return [tableRow(name, [value.join(", ")])];
    if (typeof value !== "object") return [tableRow(name, [String(value)])];
    return [tableRow(name, [""]), ...descriptorRows(value, indent + "  ")];
  });
}

function showDescriptor(description) {
  byId("descriptor").replaceChildren(...descriptorRows(description, ""));
}
