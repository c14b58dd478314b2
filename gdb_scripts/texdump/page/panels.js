/* Fills the side panels. Whatever came from the program goes in as text, never as markup. */
/* global channelName, formatValue, formatBrief */
/* exported byId, element, showTexel, showFindings, showStatistics, showDescriptor, tableRow */
"use strict";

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

function channelRow(channel, part, cells) {
  const name = channelName(channel, part.channels);
  return tableRow(name, cells, name.toLowerCase());
}

function showTexel({plane, shade}, place) {
  const part = plane.part;
  const texel = place && plane.texel(place.column, place.row);
  byId("position").textContent = place
    ? plane.position(place.column, place.row).map((pair) => pair.join(" ")).join(", ")
    : "Point at the picture";
  const cells = (index) => {
    if (!place) return ["", ""];
    if (part.holes && part.holes[texel]) return [part.holeWords, ""];
    return [formatValue(part.exact[index], part), part.bits(index)];
  };
  byId("values").replaceChildren(...Array.from({length: part.channels}, (_, channel) =>
    channelRow(channel, part, cells(texel * part.channels + channel))));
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
  const names = ["min", "max", "mean", "zero", ...["nan", "inf", "fill"].filter(any)];
  const tables = [];
  for (let first = 0; first < channels.length; first += 4) {
    const some = channels.slice(first, first + 4);
    const headings = some.map((_, index) => channelName(first + index, channels.length));
    tables.push(element("tr", "", element("th", ""),
      ...headings.map((name) => element("th", name.toLowerCase(), name))),
    ...names.map((name) => tableRow(name, some.map((found) => formatBrief(found[name])))));
  }
  byId("statistics").replaceChildren(...tables);
  showLegend([
    ["nan", "NaN", any("nan")],
    ["inf", "infinity", any("inf")],
    ["fill", `fill ${formatBrief(fill)}`, any("fill")],
    ["hole", part.holeWords, part.holes],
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
