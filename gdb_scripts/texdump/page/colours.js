/* Turns texels into pixels, by the same rules as a picture file. */
/* exported LETTERS, channelName, Look, paint, pack, dimmed */
"use strict";

const LETTERS = "rgba";
const ALPHA = 3;

function channelName(channel, count) {
  return count > LETTERS.length ? String(channel) : LETTERS[channel].toUpperCase();
}

/** The constants are those of the sRGB standard, IEC 61966-2-1. */
function encodeSrgb(value) {
  return value <= 0.0031308 ? 12.92 * value : 1.055 * value ** (1 / 2.4) - 0.055;
}

/** Packs a pixel into ImageData's little-endian word. */
function pack(red, green, blue, alpha = 255) {
  return red | (green << 8) | (blue << 16) | (alpha << 24);
}

function dimmed(pixel) {
  const light = (pixel & 255) + ((pixel >> 8) & 255) + ((pixel >> 16) & 255);
  const grey = 16 + Math.round(light / 12);
  return pack(grey, grey, grey);
}

/** Returns log for a positive range, or else a curve that is mirrored at 0 and linear near it. */
function logarithm(low, high, isFloat) {
  if (low > 0 && high > 0) return (value) => Math.log(Math.max(value, 0));
  const knee = isFloat ? Math.max(Math.abs(low), Math.abs(high)) / 1e6 : 1;
  return (value) => Math.sign(value) * Math.log1p(Math.abs(value) / knee);
}

/** Returns a function from a value to its place between black (0) and white (1). */
function placer({low, high, exposure = 0, log, isFloat}) {
  const gain = 2 ** exposure;
  if (low === high) return () => (low ? 0.5 * gain : 0);
  // The values are halved, so that the widest range does not overflow.
  if (!log) return (value) => (value / 2 - low / 2) / (high / 2 - low / 2) * gain;
  const curve = logarithm(low, high, isFloat);
  const [from, to] = [low, high].map(curve);
  return (value) => (curve(value * gain) - from) / (to - from);
}

/** Returns a function from a value to 0..255. */
function scaler(scale) {
  const place = placer(scale);
  return (value) => {
    const unit = Math.min(Math.max(place(value), 0), 1);
    return Math.round(255 * (scale.srgb ? encodeSrgb(unit) : unit));
  };
}

/** The value of full opacity, or 0 where alpha shares the colours' range. */
function opaqueValue(dump, channel) {
  if (dump.isBool) return 1;
  if (dump.number === "unsigned" && dump.bytes === 1) return 255;
  const [min, max] = dump.ranges[channel] || [];
  return dump.number === "float" && !(min < 0 || max > 1) ? 1 : 0;
}

/** How one texture is shown. It starts as a picture file of the same dump would be. */
class Look {
  constructor(dump, palette) {
    const {low, high, exposure, log, colormap, srgb, flip, colours, alpha} = dump.look;
    Object.assign(this, {low, high, exposure, log, colormap, srgb, flip, palette});
    this.isFloat = dump.number === "float";
    this.shown = new Set(alpha === null ? colours : [...colours, alpha]);
    const lettered = dump.channels <= LETTERS.length;
    const others = [0, 1, 2, ALPHA].filter((channel) => !colours.includes(channel));
    /** The channels behind red, green and blue, and the one behind opacity. */
    this.order = colours.length > 1 || !lettered ? [...colours, ...others].slice(0, 3) : [0, 1, 2];
    this.alpha = alpha;
    if (alpha === null && lettered) this.alpha = this.order.includes(ALPHA) ? others.pop() : ALPHA;
    this.opaque = opaqueValue(dump, this.alpha);
    this.highlight = false;
    this.changes = false;
  }

  /** Moves from one image's own range to the next one's, unless the user has set another. */
  followRange(previous, {low, high}) {
    if (this.low === previous.low && this.high === previous.high) Object.assign(this, {low, high});
  }

  /** A channel that is not yet red, green or blue takes the first that is free, or else blue. */
  toggle(channel) {
    if (this.shown.delete(channel)) return;
    if (!this.order.includes(channel) && channel !== this.alpha) {
      const free = this.order.findIndex((other) => !this.shown.has(other));
      this.shown.delete(...this.order.splice(free, 1, channel));
    }
    this.shown.add(channel);
  }

  /** The channels that give colour. Alpha counts as one if it is shown alone. */
  get colours() {
    const colours = this.order.filter((channel) => this.shown.has(channel));
    return colours.length ? colours : [...this.shown];
  }

  /** Returns a function from the index of a texel's first number to its ordinary colour. */
  colourer(values) {
    const colours = this.colours;
    const colour = scaler(this);
    const {low, high} = this.opaque ? {low: 0, high: this.opaque} : this;
    const opacity = scaler({low, high});
    const blends = this.shown.has(this.alpha) && this.shown.size > 1;
    const alpha = (at) => (blends ? opacity(values[at + this.alpha]) : 255);
    if (colours.length === 1) {
      const ramp = this.palette.colormaps[this.colormap].map((rgb) => pack(...rgb, 0));
      return (at) => ramp[colour(values[at + colours[0]])] | (alpha(at) << 24);
    }
    const [red, green, blue] = this.order.map((c) => (this.shown.has(c) ? c : -1));
    const level = (at, channel) => (channel < 0 ? 0 : colour(values[at + channel]));
    return (at) => pack(level(at, red), level(at, green), level(at, blue), alpha(at));
  }

  /** Returns a function from a texel's index to its pixel. Texels equal to `before` are dimmed. */
  shader({values, exact, channels, holes}, {fill, fillIsGiven}, before) {
    const shown = [...this.shown];
    const colours = this.colours;
    const [nan, inf, filled, hole] = ["nan", "inf", "fill", "hole"]
      .map((name) => pack(...this.palette.special[name]));
    const ordinary = this.colourer(values);
    const unchanged = (at) => shown.every((c) => Object.is(exact[at + c], before.exact[at + c]));
    // A given fill may be an ordinary value such as 0, so every colour must hold it.
    const isFill = (at) => colours[fillIsGiven ? "every" : "some"]((c) => values[at + c] === fill);
    return (texel) => {
      if (holes && holes[texel]) return hole;
      const at = texel * channels;
      let infinite = false;
      for (let i = 0; i < shown.length; i++) {
        const value = values[at + shown[i]];
        if (Number.isNaN(value)) return nan;
        infinite = infinite || !Number.isFinite(value);
      }
      if (infinite) return inf;
      const pixel = fill !== null && isFill(at) ? filled : ordinary(at);
      return this.highlight || (before && unchanged(at)) ? dimmed(pixel) : pixel;
    };
  }
}

/** Resizes a canvas to hold every `step`th texel of an area of the plane, and fills it. */
function paint(canvas, plane, shade, flip, {left, top, right, bottom, step}) {
  const width = canvas.width = Math.ceil((right - left) / step);
  const height = canvas.height = Math.ceil((bottom - top) / step);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let y = 0; y < height; y++) {
    const line = top + y * step;
    const row = flip ? plane.height - 1 - line : line;
    const first = plane.texel(left, row);
    const length = Math.min(width, (plane.columns(row) - left) / step);
    for (let x = 0; x < length; x++) {
      pixels[y * width + x] = shade(first + x * step * plane.columnStride);
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}
