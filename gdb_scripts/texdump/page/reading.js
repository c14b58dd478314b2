/* Reads a buffer again with another type, width, pitch or offset, and has the form for that. */
/* global Part, byId, sortedValues, withoutOutliers */
/* exported Placement, ReadingForm, firstReading, reread, fitLook, readingAddress, typeName,
   shapeWords */
"use strict";

const TYPES = {
  ...Object.fromEntries([1, 2, 4, 8].flatMap((bytes) => [
    [`uint${8 * bytes}`, {number: "unsigned", bytes}],
    [`int${8 * bytes}`, {number: "signed", bytes}],
  ])),
  float16: {number: "float", bytes: 2},
  bfloat16: {number: "float", bytes: 2, isBfloat: true},
  float32: {number: "float", bytes: 4},
  float64: {number: "float", bytes: 8},
};
/** The formats whose numbers lie in memory as a dump has them, and are not decoded. */
const PLAIN_FORMAT = /^(bool|(u?int|[us]norm|b?float)\d+)(x\d+)?$/;
/** The range of an image is judged by about this many of its texels. */
const RANGE_TEXELS = 16384;
/** A picture whose mean is below this share of white is stretched, as in thumbnail.c. */
const DARK_SHARE = 1 / 12;
/** This bounds the memory that a mistyped width takes. */
const MOST_ROW_BYTES = 2 ** 24;

/** What each `shape_from` means. The page quotes a word that is not here. */
const SHAPE_SOURCES = {
  option: "the options",
  type: "its type",
  texture: "a texture over its memory",
  allocation: "its pitched allocation",
  copy: "a 2D or 3D copy",
  descriptor: "the extents and strides beside it",
  arguments: "the arguments and the grid",
  earlier: "an earlier launch",
  sibling: "another image of the launch",
  threads: "the addresses that its threads touched",
  contents: "its contents",
};

function shapeWords({shape_from: given, shape_is_inferred: isInferred}) {
  if (!given) return "";
  if (given === "none") return "Nothing told its shape, so it is flat. Its type may be a guess.";
  const [source, isPartly] = given.split("+");
  const from = SHAPE_SOURCES[source] ?? `"${source}"`;
  if (isPartly) return `Its rows are from ${from}. The rest is inferred, so it may be wrong.`;
  return isInferred ? `Inferred from ${from}, so it may be wrong.` : `From ${from}.`;
}

function typeName({number, bytes, isBfloat}) {
  const prefix = {unsigned: "uint", signed: "int", float: isBfloat ? "bfloat" : "float"}[number];
  return prefix + 8 * bytes;
}

/** Where an image's packed numbers lie in linear memory, counted from its first texel. */
class Placement {
  /** The lengths and strides are those of the packed axes, slowest first. */
  constructor(lengths, strides, packedBytes, formatName) {
    /** A bfloat16 is dumped as a float32, whose upper half it is. */
    this.isBfloat = formatName.startsWith("bfloat16");
    this.packedBytes = packedBytes;
    this.bytes = this.isBfloat ? 2 : packedBytes;
    let step = 1;
    this.axes = lengths.map((length, axis) => ({length, stride: strides[axis]})).reverse();
    for (const axis of this.axes) {
      axis.step = step;
      step *= axis.length;
    }
    this.count = step;
    this.axes = this.axes.filter(({length}) => length > 1);
    this.extent = this.address(this.count - 1) + this.bytes;
  }

  /** Returns null if the image is not plain numbers in linear memory. */
  static of(lengths, strides, packedBytes, formatName) {
    const isKnown = strides?.length === lengths.length && PLAIN_FORMAT.test(formatName);
    return isKnown ? new Placement(lengths, strides, packedBytes, formatName) : null;
  }

  static ofDump(dump, {size, channels}) {
    const lengths = [size.layer * size.face * size.z, size.y, size.x, channels];
    return Placement.of(lengths, dump.strides, dump.bytes, dump.description.format);
  }

  address(number) {
    return this.axes.reduce((sum, {length, stride, step}) =>
      sum + Math.floor(number / step) % length * stride, 0);
  }

  /** Returns which packed byte lies at an address, or -1 if none does. */
  packedByte(address) {
    let [rest, number] = [address, 0];
    for (const {length, stride, step} of [...this.axes].sort((a, b) => b.stride - a.stride)) {
      const index = stride ? Math.min(Math.floor(rest / stride), length - 1) : 0;
      rest -= index * stride;
      number += index * step;
    }
    if (address < 0 || rest >= this.bytes) return -1;
    return (number + 1) * this.packedBytes - this.bytes + rest;
  }

  /** Puts packed bytes back in their places. `kept` has a 1 for each, or is null if all are. */
  spread(packed) {
    let run = 1;
    for (const {length, stride} of this.isBfloat ? [] : this.axes) {
      if (stride !== run * this.bytes) break;
      run *= length;
    }
    if (run === this.count && !this.isBfloat) return {bytes: packed, kept: null};
    const [bytes, kept] = [new Uint8Array(this.extent), new Uint8Array(this.extent)];
    const length = run * this.bytes;
    for (let number = 0; number < this.count; number += run) {
      const [from, to] = [(number + run) * this.packedBytes - length, this.address(number)];
      for (let i = 0; i < length; i++) {
        bytes[to + i] = packed[from + i];
        kept[to + i] = 1;
      }
    }
    return {bytes, kept};
  }
}

/* A reading is `{type, channels, width, pitch, offset}`. A pitch of 0 means packed rows. */

function texelBytes({type, channels}) {
  return TYPES[type].bytes * channels;
}

function pitchOf(reading) {
  return reading.pitch || reading.width * texelBytes(reading);
}

/** Returns the reading that is nearest to the shape that a part has. */
function firstReading(part, placement) {
  const along = (step) => placement.axes.find((axis) => axis.step === step)?.stride;
  const isPlanar = part.channels > 1 && along(1) !== placement.bytes;
  const reading = {
    type: placement.isBfloat ? "bfloat16" : typeName(part.format),
    channels: isPlanar ? 1 : part.channels,
    width: (part.size.y === 1 && part.fold) || part.size.x,
    pitch: 0,
    offset: 0,
  };
  const pitch = part.size.y > 1 ? along(part.size.x * part.channels) : 0;
  return {...reading, pitch: pitch > pitchOf(reading) ? pitch : 0};
}

function readingAddress(reading, texel) {
  const [column, row] = [texel % reading.width, Math.floor(texel / reading.width)];
  return reading.offset + row * pitchOf(reading) + column * texelBytes(reading);
}

/** Returns a buffer's bytes as a Part. A texel with a byte that was not kept is a hole. */
function reread({bytes, kept}, reading) {
  const {width, offset, channels, type} = reading;
  const size = texelBytes(reading);
  const height = Math.max(1, Math.ceil((bytes.length - offset) / pitchOf(reading)));
  const packed = new Uint8Array(height * width * size);
  const holes = new Uint8Array(height * width);
  for (let first = 0; first < holes.length; first += width) {
    const start = readingAddress(reading, first);
    const whole = Math.max(0, Math.min(width, Math.floor((bytes.length - start) / size)));
    packed.set(bytes.subarray(start, start + whole * size), first * size);
    holes.fill(1, first + whole, first + width);
    for (let i = 0; kept && i < whole * size; i++) {
      if (!kept[start + i]) holes[first + Math.floor(i / size)] = 1;
    }
  }
  const part = new Part({...TYPES[type], channels}, {size: {x: width, y: height}, axes: ["x", "y"]},
    packed, holes.includes(1) ? holes : null);
  return Object.assign(part, {holeWords: "not kept"});
}

function fitRange(plane, measured, colours, fill) {
  const {format, isFloat} = plane.part;
  const ends = colours.map((channel) => measured[channel]);
  const all = [Math.min(...ends.map(({low}) => low)), Math.max(...ends.map(({high}) => high))];
  if (all[0] > all[1]) return {all, range: [0, 1]};
  const isByte = format.number === "unsigned" && format.bytes === 1 && !format.isBool;
  const isUnit = (isFloat || format.isBool) && all[0] >= 0 && all[1] <= 1;
  const white = isByte ? 255 : Number(Boolean(isUnit));
  const isDark = all[0] < all[1] && ends.every(({mean}) => !(mean >= DARK_SHARE * white));
  if (white) return {all, range: [0, isDark ? all[1] : white]};
  const sorted = sortedValues(plane, colours, fill, RANGE_TEXELS);
  return {all, range: withoutOutliers(sorted, all, isFloat)};
}

/** Describes an image as a dump's record does, with the look that a picture file would have. */
function fitLook(plane, {channels: measured}, fill) {
  const {format, channels} = plane.part;
  const colours = [0, 1, 2].slice(0, channels);
  const {all, range: [low, high]} = fitRange(plane, measured, colours, fill);
  const look = {
    colours, low, high, fill, clips: low > all[0] || high < all[1], alpha: null, exposure: 0,
    log: false, fillIsGiven: false, colormap: "gray", srgb: false, flip: false,
  };
  return {...format, ranges: measured.map(({min, max}) => [min, max]), look};
}

/** The form calls `onRead` with each new reading, and with null to go back to the first shape. */
class ReadingForm {
  constructor(onRead) {
    byId("read-type").append(...Object.keys(TYPES).map((name) => new Option(name)));
    byId("reading").addEventListener("submit", (event) => event.preventDefault());
    byId("reading").addEventListener("change", ({target}) => {
      const reading = this.entered(target.id.replace("read-", ""));
      if (reading) onRead(reading);
    });
    byId("read-reset").addEventListener("click", () => onRead(null));
  }

  /** Returns the reading in the form, with its other fields adapted to the one that changed. */
  entered(changed) {
    if (!byId("reading").reportValidity()) return null;
    const reading = {type: byId("read-type").value};
    for (const name of ["channels", "width", "pitch", "offset"]) {
      reading[name] = Number(byId(`read-${name}`).value);
    }
    const size = texelBytes(reading);
    const texelsIn = (bytes) => Math.max(1, Math.floor(bytes / size));
    if (changed === "type" || changed === "channels") {
      reading.width = texelsIn(this.reading.width * texelBytes(this.reading));
    }
    if (changed === "pitch" && reading.pitch) {
      reading.width = Math.min(reading.width, texelsIn(reading.pitch));
    }
    reading.width = Math.min(reading.width, texelsIn(MOST_ROW_BYTES));
    if (reading.pitch < reading.width * size) reading.pitch = 0;
    return reading;
  }

  /** `first` is null if the image is no buffer, and `given` is null until the user gives one. */
  show(first, given, words) {
    byId("shape").hidden = !first;
    if (!first) return;
    this.reading = given || first;
    for (const [name, value] of Object.entries(this.reading)) {
      byId(`read-${name}`).value = name === "pitch" ? value || "" : value;
    }
    byId("read-reset").hidden = !given;
    byId("shape-words").textContent = given ? "Read as you have set it here." : words;
  }
}
