/* Shows up to four pictures side by side, which zoom, pan and point together. */
/* global Viewport, byId, element, formatValue, formatBrief, thumbnail */
/* exported Panes */
"use strict";

const MOST_PANES = 4;
/** The pixels of a pane's height that are not its picture. */
const PANE_MARGIN = 76;
/** Pictures move together if their proportions differ by less than this. */
const SAME_PROPORTIONS = 0.03;

function haveOneSize(one, other) {
  return one.width === other.width && one.height === other.height;
}

function haveSameProportions(one, other) {
  return Math.abs(one.width * other.height / (one.height * other.width) - 1) < SAME_PROPORTIONS;
}

class Pane {
  constructor(onPoint) {
    this.label = element("b", "");
    this.words = element("span", "dim");
    this.canvas = element("canvas", "");
    this.cross = element("i", "cross");
    this.cover = element("div", "cover");
    this.readout = element("span", "readout");
    this.range = element("span", "dim");
    this.range.title = "The values that are shown as black and as white";
    this.root = element("div", "pane", element("div", "caption", this.label, this.words),
      element("div", "view", this.canvas, this.cross, this.cover),
      element("div", "footer mono", this.readout, this.range));
    this.viewport = new Viewport(this.canvas, () => onPoint(this));
    /** What the pane shows. It is null while the pane is covered. */
    this.content = null;
  }

  get plane() {
    return this.viewport.scene.plane;
  }

  /** Hides the picture behind some words and a thumbnail, so that no stale texel is seen. */
  hide(words, file = null) {
    this.content = null;
    this.cover.replaceChildren(thumbnail(file, ""), element("span", "", words));
    this.cover.hidden = false;
    this.canvas.style.visibility = "hidden";
    this.range.textContent = "";
    this.point(null);
  }

  /** `framing` is where pictures of these proportions were last zoomed and pinned, if they were. */
  show(content, scene, framing) {
    const {look: {low, high}, difference} = this.content = content;
    this.range.textContent = difference ? "" : `${formatBrief(low)}..${formatBrief(high)}`;
    this.cover.hidden = true;
    this.canvas.style.visibility = "";
    this.viewport.scene = scene;
    this.frame(framing);
  }

  /** The framing has the picture's size, and the scale, centre and pin in terms of that. */
  get framing() {
    const {scale, left, top, fitted, pin, canvas: {clientWidth, clientHeight}} = this.viewport;
    const {width, height} = this.plane;
    const [x, y] = [(clientWidth / 2 - left) / scale, (clientHeight / 2 - top) / scale];
    return {width, height, fitted, pin, ...(fitted ? {} : {scale, x, y})};
  }

  frame(framing) {
    const {viewport, plane} = this;
    const pin = framing && haveOneSize(framing, plane) && framing.pin;
    viewport.pin = pin && plane.contains(pin.column, pin.row) ? pin : null;
    const ratio = framing && plane.width / framing.width;
    if (!framing || framing.fitted) viewport.fit();
    else viewport.centre(framing.x * ratio, framing.y * ratio, framing.scale / ratio);
    this.drawnFraming = JSON.stringify(this.framing);
  }

  /** Gives the values at a place, and marks it if the pointer is in another pane. */
  point(place, isMarked = false) {
    this.cross.hidden = !place || !isMarked;
    this.readout.textContent = "";
    if (!place) return;
    const {part} = this.plane;
    const texel = this.plane.texel(place.column, place.row);
    const values = [...part.exact.subarray(texel * part.channels, (texel + 1) * part.channels)];
    // A difference is kept as a double, but has no more digits than the floats that it came from.
    const source = this.content.part;
    const isSingle = source.isFloat && source.width < 8;
    const words = (value) => formatValue(isSingle ? Math.fround(value) : value, source);
    this.readout.textContent = part.holes?.[texel] ? part.holeWords : values.map(words).join("  ");
    const [x, y] = this.viewport.corner(place).map((at) => at + this.viewport.scale / 2);
    this.cross.style.transform = `translate(${x}px, ${y}px)`;
  }
}

class Panes {
  /** `onActivate` gets a pane that was pressed, and `onPoint` the one whose texel to describe. */
  constructor(onActivate, onPoint) {
    this.onPoint = onPoint;
    /** While this is set, the viewports' own calls are ignored. */
    this.busy = false;
    this.proportions = 1;
    this.all = Array.from({length: MOST_PANES}, () => new Pane((pane) => this.link(pane)));
    this.used = [];
    /** The last framing for each kind of proportions. It lasts from one launch to the next. */
    this.framings = [];
    for (const pane of this.all) {
      pane.root.addEventListener("pointerdown", () => pane.content && onActivate(pane));
      pane.root.hidden = true;
    }
    byId("stage").append(...this.all.map(({root}) => root));
    new ResizeObserver(() => {
      this.arrange();
      this.quietly(() => this.loaded.forEach((pane) => pane.frame(this.framingOf(pane.plane))));
    }).observe(byId("stage"));
  }

  get loaded() {
    return this.used.filter(({content}) => content);
  }

  /** Takes `count` panes, for pictures of about these proportions, width over height. */
  use(count, proportions) {
    this.used = this.all.slice(0, count);
    for (const pane of this.all) {
      pane.root.hidden = !this.used.includes(pane);
      pane.hide("");
    }
    this.proportions = proportions;
    this.arrange();
  }

  /** Chooses the number of columns that makes the pictures largest. */
  arrange() {
    const {clientWidth, clientHeight, style} = byId("stage");
    const count = this.used.length;
    const width = (columns) => Math.min(clientWidth / columns - PANE_MARGIN / 2,
      (clientHeight / Math.ceil(count / columns) - PANE_MARGIN) * this.proportions);
    let columns = Math.max(count, 1);
    for (let fewer = count - 1; fewer > 0; fewer--) {
      if (width(fewer) > 1.1 * width(columns)) columns = fewer;
    }
    style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
  }

  quietly(act) {
    const wasBusy = this.busy;
    this.busy = true;
    try {
      act();
    } finally {
      this.busy = wasBusy;
    }
  }

  framingOf(plane) {
    return this.framings.find((framing) => haveSameProportions(framing, plane));
  }

  show(pane, content, scene) {
    this.quietly(() => pane.show(content, scene, this.framingOf(scene.plane)));
  }

  unpin() {
    for (const framing of this.framings) framing.pin = null;
  }

  /** Makes the other panes agree with one that has moved, or that is pointed at. */
  link(leader) {
    if (this.busy || !leader.content) return;
    const others = this.loaded.filter((pane) => pane !== leader);
    const {framing} = leader;
    if (leader.drawnFraming !== JSON.stringify(framing)) {
      leader.drawnFraming = JSON.stringify(framing);
      const isAlike = (plane) => haveSameProportions(plane, framing);
      this.framings = [framing, ...this.framings.filter((each) => !isAlike(each))];
      this.quietly(() => others.forEach((pane) => isAlike(pane.plane) && pane.frame(framing)));
    }
    const {place, pointer} = leader.viewport;
    leader.point(place);
    for (const pane of others) {
      pane.point(haveOneSize(pane.plane, leader.plane) ? place : null, Boolean(pointer));
    }
    this.onPoint(leader);
  }
}
