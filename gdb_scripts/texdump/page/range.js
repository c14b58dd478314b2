/* The control for which values become black and white, drawn over the image's histogram. */
/* global LETTERS, byId, clearCanvas, countBins, formatBrief, sortedValues, middleRange,
   withoutOutliers */
/* exported RangeControl */
"use strict";

const SLIDER_STEPS = 1000;

class RangeControl {
  constructor(onChange) {
    this.onChange = onChange;
    for (const end of ["low", "high"]) {
      byId(end).addEventListener("change", ({target}) => {
        const value = target.value.trim() ? Number(target.value) : NaN;
        target.setAttribute("aria-invalid", !Number.isFinite(value));
        if (Number.isFinite(value)) this.set({[end]: value});
      });
      byId(`${end}-slider`).addEventListener("input", ({target}) => {
        const [low, high] = this.extent;
        this.sliding = true;
        this.set({[end]: low + (high - low) * target.valueAsNumber / SLIDER_STEPS});
        this.sliding = false;
      });
    }
    byId("minmax").addEventListener("click", () => this.stretch(this.dataRange()));
    byId("auto").addEventListener("click", () => {
      const all = this.dataRange();
      this.stretch(this.look.log ? all : withoutOutliers(this.sorted(), all, this.look.isFloat));
    });
    this.onNumber("percent", (percent) => {
      this.stretch(middleRange(this.sorted(), percent, this.dataRange()));
    });
    this.onNumber("exposure", (exposure) => this.set({exposure}));
    byId("reset").addEventListener("click", () => {
      const {low, high, exposure, log} = this.mapping;
      this.set({low, high, exposure, log});
    });
  }

  onNumber(id, use) {
    byId(id).addEventListener("change", ({target}) => {
      const valid = target.value !== "" && target.checkValidity();
      target.setAttribute("aria-invalid", !valid);
      if (valid) use(target.valueAsNumber);
    });
  }

  stretch([low, high]) {
    if (low < high) this.set({low, high});
  }

  sorted() {
    return sortedValues(this.plane, this.look.shown, this.mapping.fill);
  }

  set(ends) {
    Object.assign(this.look, ends);
    this.onChange();
  }

  dataRange() {
    const shown = this.statistics.channels.filter((_, channel) => this.look.shown.has(channel));
    return [Math.min(...shown.map(({low}) => low)), Math.max(...shown.map(({high}) => high))];
  }

  show(look, mapping, plane, statistics) {
    Object.assign(this, {look, mapping, statistics});
    // The track keeps its scale under a moving slider.
    if (!this.sliding) this.count(plane);
    const [low, high] = this.extent;
    for (const end of ["low", "high"]) {
      byId(end).value = formatBrief(look[end], 7);
      byId(end).setAttribute("aria-invalid", false);
      byId(`${end}-slider`).value = (look[end] - low) / (high - low) * SLIDER_STEPS;
    }
    byId("exposure").value = look.exposure;
    this.draw();
  }

  count(plane) {
    const {look, mapping} = this;
    // Outliers that the picture clips are left off the track too, which they would squeeze.
    const [least, most] = mapping.clips ? [mapping.low, mapping.high] : this.dataRange();
    const ends = [mapping.low, mapping.high, look.low, look.high];
    const low = Math.min(least, ...ends);
    const high = Math.max(most, ...ends);
    this.extent = [low, high > low ? high : low + Math.max(1, Math.abs(low))];
    const shown = [...look.shown];
    const key = `${shown} ${look.order} ${this.extent}`;
    if (plane === this.plane && key === this.key) return;
    Object.assign(this, {plane, key});
    const numbered = plane.part.channels > LETTERS.length;
    const tint = (channel) => LETTERS[numbered ? look.order.indexOf(channel) : channel];
    this.bars = shown.map((channel) => ({
      letter: (shown.length > 1 && tint(channel)) || "a",
      counts: countBins(plane, channel, this.extent, mapping.fill),
    }));
  }

  draw() {
    if (!this.bars) return;
    const canvas = byId("histogram");
    const context = clearCanvas(canvas);
    const {clientWidth: width, clientHeight: height} = canvas;
    const tallest = Math.max(1, ...this.bars.map(({counts}) => Math.max(...counts)));
    context.globalCompositeOperation = "lighter";
    context.globalAlpha = 0.55;
    for (const {letter, counts} of this.bars) {
      const step = width / counts.length;
      context.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${letter}`);
      context.beginPath();
      counts.forEach((count, bin) => {
        // The square root keeps rare values in sight beside a common one.
        const bar = count && Math.max(1, (height - 4) * Math.sqrt(count / tallest));
        context.rect(bin * step, height - bar, step, bar);
      });
      context.fill();
    }
    const [low, high] = this.extent;
    const [from, to] = [this.look.low, this.look.high]
      .map((value) => (value - low) / (high - low) * width).sort((a, b) => a - b);
    context.globalCompositeOperation = "source-over";
    context.fillStyle = "#000";
    context.fillRect(0, 0, from, height);
    context.fillRect(to, 0, width - to, height);
  }
}
