/* The list of a trace's launches, with its filter. */
/* global byId, element, counted, sourceWords, scalarWords, thumbnail */
/* exported LaunchList, badge */
"use strict";

const SEVERITIES = ["error", "warning", "note"];
const VERDICTS = {
  same: ["same", "same"],
  inputs: ["warning", "inputs differ"],
  differs: ["error", "differs"],
  added: ["added", "added"],
};

function badge(tint, words, title = "") {
  return Object.assign(element("span", `badge ${tint}`, words), {title});
}

function badgesOf(launch, trace) {
  const found = [];
  if (launch === trace.firstDifference) found.push(badge("error first", "first difference"));
  else if (VERDICTS[launch.verdict]) found.push(badge(...VERDICTS[launch.verdict]));
  if (launch.isUnfinished) found.push(badge("error first", "did not finish"));
  if (launch === trace.firstNan) found.push(badge("nan first", "first NaN"));
  else if (launch.outputs.some((shot) => shot.nan)) found.push(badge("nan", "NaN"));
  if (launch.images.some(({error}) => error)) found.push(badge("warning", "unread"));
  for (const severity of SEVERITIES) {
    const some = launch.findings.filter((finding) => finding.severity === severity);
    const messages = some.map(({message}) => message).join("\n");
    if (some.length) found.push(badge(severity, counted(some.length, severity), messages));
  }
  if (launch.members.length) found.push(badge("note", `graph of ${launch.members.length}`));
  return found;
}

function rowOf(launch, trace) {
  const line = (className, ...parts) => element("div", className, ...parts);
  const hasRead = launch.images.some(({after}) => after);
  const row = element("button", "launch",
    thumbnail(launch.mainOutput?.file, hasRead ? "no change" : "no picture"),
    line("lines",
      line("title", element("span", "index", String(launch.index)),
        element("b", "kernel", launch.kernel)),
      line("dim", element("span", "", `grid ${launch.grid?.join("x") ?? "unknown"}`),
        element("span", "source", sourceWords(launch))),
      line("dim", element("span", "", scalarWords(launch))),
      line("badges", ...badgesOf(launch, trace))));
  row.title = `${launch.kernel}\n${scalarWords(launch)}`;
  row.tabIndex = -1;
  return row;
}

/** Returns the rows that stand for the launches between two that were kept. */
function gapsBefore(launch, previous) {
  const skipped = launch.index - (previous ? previous.index + 1 : 0);
  const missing = launch.against?.missing_before ?? [];
  return [
    skipped > 0 && element("div", "gap", `${counted(skipped, "launch", "launches")} not kept`),
    missing.length && element("div", "gap error", `Only in the other run: ${missing.join(", ")}`),
  ].filter(Boolean);
}

function searchText(launch, row) {
  const words = [...row.querySelectorAll(".lines span, .lines b")].map((each) => each.textContent);
  const names = [...launch.images.map(({name}) => name), ...launch.findings.map(({id}) => id)];
  return [...words, ...names, ...launch.members].join(" ").toLowerCase();
}

class LaunchList {
  constructor(trace, onSelect) {
    this.launches = trace.launches;
    this.onSelect = onSelect;
    this.selected = null;
    this.rows = this.launches.map((launch, position) => {
      const row = rowOf(launch, trace);
      row.addEventListener("click", () => onSelect(launch));
      byId("launches").append(...gapsBefore(launch, this.launches[position - 1]), row);
      return row;
    });
  }

  /** Leaves the rows that have all of these words. */
  filter(text) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    this.rows.forEach((row, position) => {
      row.hidden = !words.every((word) => {
        row.text = row.text || searchText(this.launches[position], row);
        return row.text.includes(word);
      });
    });
    byId("launches").classList.toggle("filtered", words.length > 0);
    const count = this.rows.filter((row) => !row.hidden).length;
    byId("matches").textContent = words.length ? `${count} of ${this.rows.length}` : "";
    this.reveal("center");
  }

  /** Moves by this many of the rows that the filter leaves, and stops at either end. */
  step(count) {
    const isAhead = ({position}) => (position - this.selected.position) * count > 0;
    const ahead = this.launches.filter((each) => !this.rows[each.position].hidden && isAhead(each));
    if (count < 0) ahead.reverse();
    if (ahead.length) this.onSelect(ahead[Math.min(Math.abs(count), ahead.length) - 1]);
  }

  select(launch) {
    const isNear = this.selected && Math.abs(this.selected.position - launch.position) < 8;
    if (this.selected) this.rows[this.selected.position].removeAttribute("aria-current");
    this.selected = launch;
    this.rows[launch.position].setAttribute("aria-current", true);
    this.reveal(isNear ? "nearest" : "center");
  }

  reveal(block) {
    if (this.selected) this.rows[this.selected.position].scrollIntoView({block});
  }
}
