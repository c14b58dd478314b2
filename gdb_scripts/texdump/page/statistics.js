/* What an image holds: ranges, counts and histograms. */
/* exported measure, countBins */
"use strict";

/** More non-finite texels than this are plain to see without markers. */
const MARKER_LIMIT = 20000;

function measureChannel(plane, channel, fill, nonFinite) {
  // `low` and `high` leave the fill value out; `min` and `max` do not.
  const found = {min: Infinity, max: -Infinity, low: Infinity, high: -Infinity};
  const counts = {nan: 0, inf: 0, zero: 0, fill: 0};
  let sum = 0;
  let finite = 0;
  plane.each(channel, (value, column, row) => {
    if (!Number.isFinite(value)) {
      if (Number.isNaN(value)) counts.nan++;
      else counts.inf++;
      if (nonFinite.size < MARKER_LIMIT) nonFinite.add(row * plane.width + column);
      return;
    }
    sum += value;
    finite++;
    if (value === 0) counts.zero++;
    if (value < found.min) found.min = value;
    if (value > found.max) found.max = value;
    if (value === fill) {
      counts.fill++;
      return;
    }
    if (value < found.low) found.low = value;
    if (value > found.high) found.high = value;
  });
  return {...found, ...counts, mean: sum / finite, ...(finite ? {} : {min: NaN, max: NaN})};
}

function measure(plane, fill) {
  const places = new Set();
  const channels = Array.from({length: plane.part.channels},
    (_, channel) => measureChannel(plane, channel, fill, places));
  const nonFinite = [...places].sort((a, b) => a - b)
    .map((place) => ({column: place % plane.width, row: Math.floor(place / plane.width)}));
  return {channels, nonFinite};
}

/** Integers get whole numbers of values in each bin, so that the bars show no false comb. */
function countBins(plane, channel, [low, high], fill) {
  const span = high - low;
  const width = plane.part.isFloat ? span / 255 : Math.ceil((span + 1) / 256);
  const counts = new Uint32Array(Math.round(span / width) + 1);
  plane.each(channel, (value) => {
    if (value >= low && value <= high && value !== fill) {
      counts[Math.round((value - low) / width)]++;
    }
  });
  return counts;
}
