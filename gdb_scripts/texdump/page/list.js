/* The list of a trace's launches, with its filter. Only the rows in or near sight exist. */
/* global byId, element, counted, sourceWords, scalarWords, thumbnail */
/* exported LaunchList, badge */
"use strict";

/** These are in pixels. Rows are made this far beyond each end of what is seen. */
const ROW_HEIGHT = 72;
const GAP_HEIGHT = 22;
const LIST_MARGIN = 600;
const SEVERITIES = ["error", "warning", "note"];
const VERDICTS = {
  same: ["same", "same"],
  inputs: ["warning", "inputs differ"],
  differs: ["error", "differs"],
  added: ["added", "added"],
  unsure: ["warning", "not compared"],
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
    const words = some.length === 1 && some[0].sites ? some[0].id : counted(some.length, severity);
    if (some.length) found.push(badge(severity, words, messages));
  }
  if (launch.members.length) found.push(badge("note", `graph of ${launch.members.length}`));
  return found;
}

function rowOf(launch, trace) {
  const line = (className, ...parts) => element("div", className, ...parts);
  const row = element("div", "launch",
    thumbnail(launch.mainOutput?.file, launch.isReadWhole ? "no change" : "no picture"),
    line("lines",
      line("title", element("span", "index", String(launch.index)),
        element("b", "kernel", launch.kernel)),
      line("dim", element("span", "grid", `grid ${launch.grid?.join("x") ?? "unknown"}`),
        element("span", "source", sourceWords(launch))),
      line("dim", element("span", "", scalarWords(launch))),
      line("badges", ...badgesOf(launch, trace))));
  row.title = `${launch.kernel}\n${scalarWords(launch)}`;
  return row;
}

/** Returns the items that stand for the launches between two that were kept. */
function gapsBefore(launch, previous) {
  const skipped = launch.index - (previous ? previous.index + 1 : 0);
  const missing = launch.against?.missing_before ?? [];
  const gap = (tint, title) => ({
    height: GAP_HEIGHT,
    make: () => Object.assign(element("div", `gap ${tint}`, title), {title}),
  });
  return [
    skipped > 0 && gap("note", `${counted(skipped, "launch", "launches")} not kept`),
    missing.length && gap("error", `Only in the other run: ${missing.join(", ")}`),
  ].filter(Boolean);
}

function searchText(launch, trace) {
  return [
    launch.index, launch.kernel, sourceWords(launch), scalarWords(launch), ...launch.members,
    ...badgesOf(launch, trace).map(({textContent}) => textContent),
    ...launch.images.map(({name}) => name), ...launch.findings.map(({id}) => id),
  ].join(" ").toLowerCase();
}

/** An item is a launch or a gap. It has a height and makes its row, which it keeps while near. */
class LaunchList {
  constructor(trace, onSelect) {
    Object.assign(this, {trace, onSelect});
    this.selected = null;
    const itemOf = (launch) => ({
      launch,
      height: ROW_HEIGHT,
      make: () => Object.assign(rowOf(launch, trace), {onclick: () => onSelect(launch)}),
    });
    this.all = trace.launches.flatMap((launch, position) =>
      [...gapsBefore(launch, trace.launches[position - 1]), itemOf(launch)]);
    /** The items that the filter leaves, and those of them that have a row. */
    this.items = [];
    this.near = [];
    byId("launches").addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(byId("launches"));
  }

  draw() {
    const {scrollTop, clientHeight} = byId("launches");
    const near = this.items.filter(({top}) =>
      top > scrollTop - LIST_MARGIN && top < scrollTop + clientHeight + LIST_MARGIN);
    for (const item of this.near.filter((each) => !near.includes(each))) {
      item.row.remove();
      item.row = null;
    }
    this.near = near;
    near.forEach((item, index) => {
      if (!item.row) {
        item.row = item.make();
        if (index) near[index - 1].row.after(item.row);
        else byId("rows").prepend(item.row);
      }
      Object.assign(item.row.style, {top: `${item.top}px`, height: `${item.height}px`});
      item.row.setAttribute("aria-current", item.launch === this.selected);
    });
  }

  /** Leaves the launches that have all of these words. */
  filter(text) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    this.items = this.all.filter((item) => words.every((word) => {
      item.text = item.text ?? (item.launch ? searchText(item.launch, this.trace) : "");
      return item.text.includes(word);
    }));
    let height = 0;
    for (const item of this.items) {
      item.top = height;
      height += item.height;
    }
    byId("rows").style.height = `${height}px`;
    const total = this.trace.launches.length;
    byId("matches").textContent = words.length ? `${this.items.length} of ${total}` : "";
    this.reveal();
  }

  /** Moves by this many of the launches that the filter leaves, and stops at either end. */
  step(count) {
    const ahead = this.items.map(({launch}) => launch)
      .filter((launch) => launch && (launch.position - this.selected.position) * count > 0);
    if (count < 0) ahead.reverse();
    if (ahead.length) this.onSelect(ahead[Math.min(Math.abs(count), ahead.length) - 1]);
  }

  select(launch) {
    if (launch === this.selected) return;
    this.selected = launch;
    this.reveal();
  }

  /** Scrolls just enough for a row that is next to those in sight, and centres any other. */
  reveal() {
    const list = byId("launches");
    const item = this.items.find(({launch}) => launch === this.selected);
    if (item) {
      const lowest = item.top + item.height - list.clientHeight;
      const nearest = Math.min(Math.max(list.scrollTop, lowest), item.top);
      const isFar = Math.abs(nearest - list.scrollTop) > 2 * ROW_HEIGHT;
      list.scrollTop = isFar ? (lowest + item.top) / 2 : nearest;
    }
    this.draw();
  }
}
