/* Measures the image that is shown: its ranges, counts and histograms. */
/* exported measure, countBins, sortedValues, middleRange, withoutOutliers */
"use strict";

/** More non-finite texels than this are plain to see without markers. */
const MARKER_LIMIT = 20000;
/** A larger image is sampled evenly for its histogram, so that this keeps up with a slider. */
const HISTOGRAM_TEXELS = 1 << 20;

/** Adds one row of one channel to `found`. Its `low` and `high` leave the fill value out. */
function measureRow(plane, row, channel, fill, found, nonFinite) {
  const {values, channels, holes} = plane.part;
  const {width, columnStride} = plane;
  const first = plane.texel(0, row);
  for (let column = 0, end = plane.columns(row); column < end; column++) {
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

/** Calls `visit` with one channel's finite values, less the fill, from evenly spread texels. */
function eachValue(plane, channel, fill, visit, texels = HISTOGRAM_TEXELS) {
  const {values, channels, holes} = plane.part;
  const step = Math.ceil(plane.count / texels) | 1;
  for (let place = 0; place < plane.count; place += step) {
    const texel = plane.texel(place % plane.width, Math.floor(place / plane.width));
    const value = values[texel * channels + channel];
    if (Number.isFinite(value) && value !== fill && !(holes && holes[texel])) visit(value);
  }
}

/** Fills up to 256 bins. For integers a bin's width is whole, or the bars would look uneven. */
function countBins(plane, channel, [low, high], fill) {
  const half = high / 2 - low / 2;
  const width = plane.part.isFloat ? half / 127.5 : Math.ceil((2 * half + 1) / 256);
  const counts = new Uint32Array(Math.round(half / width * 2) + 1);
  eachValue(plane, channel, fill, (value) => {
    if (value >= low && value <= high) counts[Math.round((value / 2 - low / 2) / width * 2)]++;
  });
  return counts;
}

function sortedValues(plane, channels, fill, texels = HISTOGRAM_TEXELS) {
  const found = [];
  const keep = (value) => found.push(value);
  for (const channel of channels) eachValue(plane, channel, fill, keep, texels);
  return Float64Array.from(found).sort();
}

function trimmed(sorted, dropped) {
  return [sorted[Math.floor(dropped)], sorted[sorted.length - 1 - Math.floor(dropped)]];
}

/* These two mirror spread.c in the plugin, which explains the numbers. `all` is the full range. */

function middleRange(sorted, percent, all) {
  const tail = percent < 50 ? percent / 100 : (100 - percent) / 200;
  const [low, high] = trimmed(sorted, tail * (sorted.length - 1));
  return tail && low < high ? [low, high] : all;
}

function withoutOutliers(sorted, all, isFloat) {
  const median = sorted[sorted.length >> 1];
  const subject = sorted.filter((value) => value !== median);
  const count = subject.length;
  const around = ([low, high]) => [Math.min(low, median), Math.max(high, median)];
  const width = ([low, high]) => high - low;
  const most = around(trimmed(subject, Math.max(count / 100, Math.min(count / 32, 8))));
  const isFlat = count >= 32 && width(most) < width(all) / 16;
  if (!isFlat || width(around(trimmed(subject, count / 4))) < width(most) / 32) return all;
  const isInside = (value) => value >= most[0] - width(most) && value <= most[1] + width(most);
  const [low, high] = trimmed(sorted.filter(isInside), 0);
  return isFloat && low >= 0 && high <= 1 && high - low > 1 / 8 ? [0, 1] : [low, high];
}
