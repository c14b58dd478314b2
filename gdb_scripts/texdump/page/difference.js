/* Compares two parts of one size, and draws where they differ over a dimmed picture. */
/* global Part, pack, dimmed */
/* exported Difference */
"use strict";

/** The colours run from the first to the second over this many powers of ten below the largest. */
const DIFFERENCE_COLOURS = [[255, 48, 48], [255, 240, 96]];
const DIFFERENCE_DECADES = 3;
/** When zoomed out, a square of this many pixels marks differences that are too small to see. */
const SPECK_PIXELS = 3;

/** Two NaNs are equal here. A NaN is infinitely far from a number. */
function distances(one, other, out) {
  const {exact: a, channels} = one;
  const b = other.exact;
  for (let at = 0; at < a.length; at++) {
    if (a[at] === b[at] || Object.is(a[at], b[at])) continue;
    const texel = Math.floor(at / channels);
    if (one.holes?.[texel] || other.holes?.[texel]) continue;
    out[texel] = Math.max(out[texel], Math.abs(Number(a[at] - b[at])) || Infinity);
  }
}

class Difference {
  /** Its own part has one number for each texel: the largest difference in any channel. */
  constructor(one, other) {
    const sizes = new Float64Array(one.exact.length / one.channels);
    distances(one, other, sizes);
    this.part = new Part({number: "float", bytes: 8, channels: 1}, one,
      new Uint8Array(sizes.buffer));
    this.first = sizes.findIndex(Boolean);
    this.count = this.largest = 0;
    for (let texel = 0; texel < sizes.length; texel++) {
      if (sizes[texel]) this.count++;
      if (sizes[texel] > this.largest && sizes[texel] < Infinity) this.largest = sizes[texel];
    }
  }

  static canCompare(one, other) {
    return one.hasSizeOf(other) && one.width === other.width &&
      one.format.number === other.format.number;
  }

  /** `ordinary` shades the picture that lies under the differences. */
  shader(ordinary) {
    const [least, most] = DIFFERENCE_COLOURS;
    const ramp = Array.from({length: 256}, (_, level) =>
      pack(...least.map((from, i) => Math.round(from + (most[i] - from) * level / 255))));
    const sizes = this.part.values;
    return (texel) => {
      if (!sizes[texel]) return dimmed(ordinary(texel));
      const place = 1 + Math.log10(sizes[texel] / this.largest) / DIFFERENCE_DECADES;
      return ramp[Math.round(255 * Math.min(Math.max(place, 0), 1))];
    };
  }

  /** Returns a differing place in each square of texels in which some, but under half, differ. */
  specks(plane, side) {
    if (this.cached?.plane === plane && this.cached.side === side) return this.cached.places;
    const across = Math.ceil(plane.width / side);
    const counts = new Uint32Array(across * Math.ceil(plane.height / side));
    const firsts = new Map();
    const sizes = this.part.values;
    for (let row = 0; row < plane.height; row++) {
      for (let column = 0, end = plane.columns(row); column < end; column++) {
        if (!sizes[plane.texel(column, row)]) continue;
        const square = Math.floor(row / side) * across + Math.floor(column / side);
        if (!counts[square]++) firsts.set(square, {column, row});
      }
    }
    const places = [...firsts].filter(([square]) => 2 * counts[square] < side * side)
      .map(([, place]) => place);
    this.cached = {plane, side, places};
    return places;
  }

  drawSpecks(context, viewport) {
    if (viewport.scale >= SPECK_PIXELS / 2 || !this.count) return;
    const side = Math.ceil(SPECK_PIXELS / viewport.scale);
    context.fillStyle = `rgb(${DIFFERENCE_COLOURS[0]})`;
    for (const place of this.specks(viewport.scene.plane, side)) {
      const [x, y] = viewport.corner(place).map((at) => Math.round(at - SPECK_PIXELS / 2));
      context.fillRect(x, y, SPECK_PIXELS, SPECK_PIXELS);
    }
  }
}
