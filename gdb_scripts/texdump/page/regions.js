/* Words and draws the part of an image that a launch was observed to read or to write. */
/* global formatBrief */
/* exported Region */
"use strict";

const REGION_COLOURS = {read: "#4de1ff", written: "#7dff8a"};
/** An outline has at least this many pixels a side, so that one texel of a large image shows. */
const LEAST_OUTLINE = 10;
const REGION_AXES = ["x", "y", "z", "layer"];

function spanWords([first, last]) {
  return first === last ? `${first}` : `${first}..${last}`;
}

class Region {
  /** `way` is "read" or "written", and `bounds` is what trace.json has under that key. */
  constructor(shot, way, bounds) {
    Object.assign(this, {shot, way, bounds});
    this.verb = way === "read" && shot.image.object === "texture" ? "sampled" : way;
  }

  /** An input has the part that was read, and an output the part that was written. */
  static of(shot) {
    const way = shot.phase === "after" ? "written" : "read";
    const bounds = !shot.isOther && !shot.problem && shot.image.regions?.[way];
    return bounds ? new Region(shot, way, bounds) : null;
  }

  /** The axes that it does not fill. A buffer has none, since only its bytes are known. */
  get partialAxes() {
    const {size} = this.shot;
    return REGION_AXES.filter((axis) => this.bounds[axis] && axis in size &&
      this.bounds[axis][1] - this.bounds[axis][0] + 1 < size[axis]);
  }

  /** This is empty for a buffer. */
  get words() {
    if (this.bounds.bytes) return "";
    const parts = this.partialAxes.map((axis) => `${axis} ${spanWords(this.bounds[axis])}`);
    if (this.bounds.level[1]) parts.push(`level ${spanWords(this.bounds.level)}`);
    return `${this.verb} ${parts.length ? `at ${parts.join(", ")}` : "from edge to edge"}`;
  }

  /** Gives the kernel's own numbers: its coordinates, or the bytes of a buffer. */
  get kernelWords() {
    const {bytes, coordinates} = this.bounds;
    if (bytes) return `${this.verb} bytes ${spanWords(bytes)}`;
    const number = (value) => (typeof value === "number" ? formatBrief(value) : value);
    const [least, greatest] = coordinates.map((end) => `(${end.map(number).join(", ")})`);
    return `${this.verb} ${least} to ${greatest}`;
  }

  /** Returns the region's first and last place in a plane, or null if it has no outline. */
  cornersIn(plane) {
    const {bounds} = this;
    const holds = ([axis, at]) => !bounds[axis] || (bounds[axis][0] <= at && at <= bounds[axis][1]);
    if (!this.partialAxes.length || !Object.entries(plane.at).every(holds)) return null;
    const [left, right] = bounds[plane.across];
    if (!plane.folded) {
      const [top, bottom] = bounds[plane.down];
      return [{column: left, row: top}, {column: right, row: bottom}];
    }
    const [top, bottom] = [left, right].map((x) => Math.floor(x / plane.width));
    return [{column: top === bottom ? left % plane.width : 0, row: top},
      {column: top === bottom ? right % plane.width : plane.width - 1, row: bottom}];
  }

  /** The outline lies outside the texels, so that it hides none of them. */
  draw(context, viewport) {
    const corners = this.cornersIn(viewport.scene.plane);
    if (!corners) return;
    const [one, other] = corners.map((place) => viewport.corner(place));
    const [[x, width], [y, height]] = [0, 1].map((axis) => {
      const exact = Math.abs(other[axis] - one[axis]) + viewport.scale;
      const side = Math.max(exact + 4, LEAST_OUTLINE);
      return [Math.min(one[axis], other[axis]) - (side - exact) / 2, side];
    });
    for (const [style, lineWidth] of [["#000", 4], [REGION_COLOURS[this.way], 2]]) {
      Object.assign(context, {strokeStyle: style, lineWidth});
      context.strokeRect(x, y, width, height);
    }
  }
}
