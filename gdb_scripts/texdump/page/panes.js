/* Shows up to three pictures side by side, which zoom, pan and point together. */
/* global Viewport, byId, element, formatValue, thumbnail */
/* exported Panes */
"use strict";

const MOST_PANES = 3;
/** The pixels of a pane's height that are not its picture. */
const PANE_MARGIN = 76;
/** Pictures move together if their proportions differ by less than this. */
const SAME_PROPORTIONS = 0.03;

function haveOneSize(one, other) {
  return one.width === other.width && one.height === other.height;
}

class Pane {
  constructor(onPoint) {
    this.label = element("b", "");
    this.words = element("span", "dim");
    this.canvas = element("canvas", "");
    this.cross = element("i", "cross");
    this.cover = element("div", "cover");
    this.readout = element("div", "readout mono");
    this.root = element("div", "pane", element("div", "caption", this.label, this.words),
      element("div", "view", this.canvas, this.cross, this.cover), this.readout);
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
    this.point(null);
  }

  show(content, scene) {
    this.content = content;
    this.cover.hidden = true;
    this.canvas.style.visibility = "";
    this.viewport.show(scene);
  }

  /** Gives the values at a place, and marks it if the pointer is in another pane. */
  point(place, isMarked = false) {
    this.cross.hidden = !place || !isMarked;
    this.readout.textContent = "";
    if (!place) return;
    const {part} = this.plane;
    const texel = this.plane.texel(place.column, place.row);
    const values = [...part.exact.subarray(texel * part.channels, (texel + 1) * part.channels)];
    // A difference is kept as a double, and has no more digits than what it came from.
    const isSingle = this.content.difference && this.content.plane.part.width < 8;
    const words = (value) => (isSingle && this.content.plane.part.isFloat
      ? formatValue(Math.fround(value), this.content.plane.part) : formatValue(value, part));
    this.readout.textContent = part.holes?.[texel] ? part.holeWords : values.map(words).join("  ");
    const [x, y] = this.viewport.corner(place).map((at) => at + this.viewport.scale / 2);
    this.cross.style.transform = `translate(${x}px, ${y}px)`;
  }

  /** Shows the same share of its picture as another pane does. */
  follow({viewport: leader, plane}) {
    const {viewport} = this;
    const ratio = plane.width / this.plane.width;
    const isSame = haveOneSize(plane, this.plane);
    const pin = isSame ? leader.pin : null;
    if (viewport.fitted && leader.fitted && viewport.pin === pin) return;
    viewport.pin = pin;
    if (Math.abs(plane.height / this.plane.height / ratio - 1) > SAME_PROPORTIONS) viewport.draw();
    else if (leader.fitted) viewport.fit();
    else viewport.move(leader.scale * ratio, leader.left, leader.top);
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
    for (const pane of this.all) {
      pane.root.addEventListener("pointerdown", () => pane.content && onActivate(pane));
      pane.root.hidden = true;
    }
    byId("stage").append(...this.all.map(({root}) => root));
    new ResizeObserver(() => {
      this.arrange();
      this.quietly(() => this.loaded.forEach(({viewport}) => viewport.refresh()));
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

  static state({viewport: {scale, left, top, pin}}) {
    return JSON.stringify([scale, left, top, pin]);
  }

  /** Makes the other panes agree with one that has moved, or that is pointed at. */
  link(leader, isNew = false) {
    if (this.busy || !leader.content) return;
    const others = this.loaded.filter((pane) => pane !== leader);
    if (isNew || leader.state !== Panes.state(leader)) {
      this.quietly(() => others.forEach((pane) => pane.follow(leader)));
      for (const pane of this.loaded) pane.state = Panes.state(pane);
    }
    const {place, pointer} = leader.viewport;
    leader.point(place);
    for (const pane of others) {
      pane.point(haveOneSize(pane.plane, leader.plane) ? place : null, Boolean(pointer));
    }
    this.onPoint(leader);
  }
}
