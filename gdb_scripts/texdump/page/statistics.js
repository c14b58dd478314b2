/* What an image holds: ranges, counts and histograms. */
/* exported measure, countBins */
"use strict";

/** More non-finite texels than this are plain to see without markers. */
const MARKER_LIMIT = 20000;
/** A histogram of a larger image is of evenly spread texels, so that it keeps up with a slider. */
const HISTOGRAM_TEXELS = 1 << 20;

/** Adds one row of one channel to `found`. Its `low` and `high` leave the fill value out. */
function measureRow(plane, row, channel, fill, found, nonFinite) {
  const {values, channels, holes} = plane.part;
  const {width, columnStride} = plane;
  const first = plane.texel(0, row);
  for (let column = 0; column < width; column++) {
    const texel = first + column * columnStride;
    if (holes !== null && holes[texel]) continue;
    const value = values[texel * channels + channel];
    if (!Number.isFinite(value)) {
      found[Number.isNaN(value) ? "nan" : "inf"]++;
      if (nonFinite.size < MARKER_LIMIT) nonFinite.add(row * width + column);
      continue;
    }
    found.sum += value;
    found.finite++;
    if (value === 0) found.zero++;
    if (value === fill) found.fill++;
    if (value !== fill && value < found.low) found.low = value;
    if (value !== fill && value > found.high) found.high = value;
  }
}

function measureChannel(plane, channel, fill, nonFinite) {
  const found = {
    low: Infinity, high: -Infinity, sum: 0, finite: 0, nan: 0, inf: 0, zero: 0, fill: 0,
  };
  for (let row = 0; row < plane.height; row++) {
    measureRow(plane, row, channel, fill, found, nonFinite);
  }
  const ends = [found.low, found.high, found.fill ? fill : NaN].filter(Number.isFinite);
  const [min, max] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [NaN, NaN];
  return {...found, min, max, mean: found.sum / found.finite};
}

function measure(plane, fill) {
  const places = new Set();
  const channels = Array.from({length: plane.part.channels},
    (_, channel) => measureChannel(plane, channel, fill === null ? NaN : fill, places));
  const nonFinite = [...places].sort((a, b) => a - b)
    .map((place) => ({column: place % plane.width, row: Math.floor(place / plane.width)}));
  return {channels, nonFinite};
}

/** Integers get whole numbers of values in each bin, so that the bars show no false comb. */
function countBins(plane, channel, [low, high], fill) {
  const {values, channels, holes, isFloat} = plane.part;
  const span = high - low;
  const width = isFloat ? span / 255 : Math.ceil((span + 1) / 256);
  const counts = new Uint32Array(Math.round(span / width) + 1);
  const total = plane.width * plane.height;
  const step = Math.ceil(total / HISTOGRAM_TEXELS) | 1;
  for (let place = 0; place < total; place += step) {
    const texel = plane.texel(place % plane.width, Math.floor(place / plane.width));
    const value = values[texel * channels + channel];
    if (value >= low && value <= high && value !== fill && !(holes && holes[texel])) {
      counts[Math.round((value - low) / width)]++;
    }
  }
  return counts;
}
