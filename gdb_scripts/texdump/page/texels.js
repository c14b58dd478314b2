/* Decodes the dumped texels, cuts images out of them, and prints them exactly. */
/* exported AXES, readRecords, decodeBase64, Part, Plane, formatValue, formatBrief */
"use strict";

const AXES = ["x", "y", "z", "face", "layer"];
const ARRAYS = {
  unsigned: {1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array},
  signed: {1: Int8Array, 2: Int16Array, 4: Int32Array, 8: BigInt64Array},
  float: {2: Uint16Array, 4: Float32Array, 8: Float64Array},
};

/** Each record follows its texels, so one that is still being written is left out. */
function readRecords(kind) {
  return [...document.querySelectorAll(`script.${kind}`)]
    .filter((element) => element.textContent.endsWith("\n"))
    .map((element) => JSON.parse(element.textContent));
}

function decodePiece(base64, bytes, start) {
  const text = atob(base64);
  for (let i = 0; i < text.length; i++) bytes[start + i] = text.charCodeAt(i);
  return start + text.length;
}

/** An older browser decodes in pieces, since it is slow with strings of hundreds of megabytes. */
function decodeBase64(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const bytes = new Uint8Array(base64.length / 4 * 3);
  let length = 0;
  for (let at = 0; at < base64.length; at += 65536) {
    length = decodePiece(base64.slice(at, at + 65536), bytes, length);
  }
  return bytes.subarray(0, length);
}

/** IEEE binary16 has a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction. */
function halfValue(bits) {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

const HALF_VALUES = Float32Array.from({length: 65536}, (_, bits) => halfValue(bits));
/** A bfloat16 is the upper half of a float32. */
const BFLOAT_VALUES =
  new Float32Array(Uint32Array.from({length: 65536}, (_, bits) => bits << 16).buffer);

function widenHalves(halves, table) {
  const values = new Float32Array(halves.length);
  for (let i = 0; i < halves.length; i++) values[i] = table[halves[i]];
  return values;
}

/**
 * One level of a texture, in the order layer, face, z, y, x, channel. A format has `number`,
 * `bytes` and `channels`, and may have `isBool` or `isBfloat`. `holes` has a byte for each texel,
 * which is 1 if the texel has no value.
 */
class Part {
  constructor(format, {level = 0, start = {}, size, axes, fold = 0}, bytes, holes = null) {
    Object.assign(this, {format, level, axes, fold, bytes, holes});
    const filled = (given, usual) =>
      Object.fromEntries(AXES.map((axis) => [axis, given[axis] ?? usual]));
    this.start = filled(start, 0);
    this.size = filled(size, 1);
    this.channels = format.channels;
    this.width = format.bytes;
    this.isFloat = format.number === "float";
    this.holeWords = "no memory";
    const Numbers = ARRAYS[format.number][format.bytes];
    const numbers = new Numbers(bytes.buffer, bytes.byteOffset, bytes.length / format.bytes);
    const halves = format.isBfloat ? BFLOAT_VALUES : HALF_VALUES;
    this.exact = this.isFloat && format.bytes === 2 ? widenHalves(numbers, halves) : numbers;
    /** Unlike `exact`, these are always Numbers, so 64-bit integers are rounded. */
    this.values = typeof numbers[0] === "bigint" ? Float64Array.from(numbers, Number) : this.exact;
    this.stride = {};
    let stride = 1;
    for (const axis of AXES) {
      this.stride[axis] = stride;
      stride *= this.size[axis];
    }
  }

  hasSizeOf(other) {
    return this.channels === other.channels &&
      AXES.every((axis) => this.size[axis] === other.size[axis]);
  }

  /** Returns a texel's offset along each axis. */
  offsets(texel) {
    return Object.fromEntries(AXES.map((axis) =>
      [axis, Math.floor(texel / this.stride[axis]) % this.size[axis]]));
  }

  /** The stored bits of one number, in hexadecimal. */
  bits(index) {
    const bytes = [...this.bytes.subarray(index * this.width, (index + 1) * this.width)];
    return "0x" + bytes.reverse().map((byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  /** The axis that a picture of this part is cut across. */
  get sliceAxis() {
    const picked = ["x", "y"].find((axis) => !this.axes.includes(axis));
    return picked && this.axes.includes("z") ? picked : "z";
  }
}

/** A two-dimensional cut through a part. `at` holds an offset for each of the other axes. */
class Plane {
  constructor(part, sliceAxis, at) {
    this.part = part;
    [this.across, this.down] = ["x", "y", "z"].filter((axis) => axis !== sliceAxis);
    if (!part.axes.includes("y") && !part.axes.includes("z")) this.down = "layer";
    this.width = part.size[this.across];
    this.height = part.size[this.down];
    this.columnStride = part.stride[this.across];
    this.rowStride = part.stride[this.down];
    this.count = this.width * this.height;
    this.folded = this.height === 1 && part.fold > 0 && this.width > part.fold;
    if (this.folded) {
      this.width = part.fold;
      this.height = Math.ceil(this.count / part.fold);
      this.rowStride = part.fold * this.columnStride;
    }
    this.at = {};
    this.first = 0;
    for (const axis of AXES.filter((other) => other !== this.across && other !== this.down)) {
      this.at[axis] = Math.min(at[axis] || 0, part.size[axis] - 1);
      this.first += this.at[axis] * part.stride[axis];
    }
  }

  texel(column, row) {
    return this.first + column * this.columnStride + row * this.rowStride;
  }

  /** Returns the column and row of a texel that lies in this plane. */
  placeOf(texel) {
    const {[this.across]: across, [this.down]: down} = this.part.offsets(texel);
    if (!this.folded) return {column: across, row: down};
    return {column: across % this.width, row: Math.floor(across / this.width)};
  }

  /** A folded plane is one long row that is wrapped, so its last row may be short. */
  columns(row) {
    return Math.min(this.width, this.count - row * this.width);
  }

  contains(column, row) {
    return column >= 0 && row >= 0 && column < this.columns(row);
  }

  /** Returns pairs of an axis and the texture's own coordinate on it. */
  position(column, row) {
    const {start, axes} = this.part;
    const [across, down] = this.folded ? [row * this.width + column, 0] : [column, row];
    const offset = {...this.at, [this.across]: across, [this.down]: down};
    return AXES.filter((axis) => axes.includes(axis) || start[axis])
      .map((axis) => [axis, start[axis] + offset[axis]]);
  }
}

/** The shortest text that reads back as the same stored value. */
function formatValue(value, part) {
  if (typeof value === "bigint") return String(value);
  if (!Number.isFinite(value)) return formatBrief(value);
  if (Object.is(value, -0)) return "-0";
  for (let digits = 1; part.isFloat && part.width < 8 && digits <= 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return String(rounded);
  }
  return String(value);
}

function formatBrief(value, digits = 4) {
  if (Number.isNaN(value)) return "nan";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 10 ** (digits + 3)) return String(value);
  if (size >= 1e7 || size < 1e-3) return value.toExponential(digits - 2);
  return String(Number(value.toPrecision(digits)));
}
