/* Draws the picture with its grid, numbers and markers, and handles zooming and panning. */
/* global paint, formatBrief */
/* exported Viewport, clearCanvas */
"use strict";

/** A scale is in CSS pixels per texel. The grid and the numbers appear from these scales on. */
const GRID_SCALE = 24;
const NUMBERS_SCALE = 64;
const MAX_SCALE = 256;

/** Gives a canvas one pixel for each of the screen's, and a context that counts in CSS pixels. */
function clearCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function checkerboard(context) {
  const tile = document.createElement("canvas");
  tile.width = tile.height = 16;
  const brush = tile.getContext("2d");
  brush.fillStyle = "#555";
  brush.fillRect(0, 0, 16, 16);
  brush.fillStyle = "#888";
  brush.fillRect(0, 0, 8, 8);
  brush.fillRect(8, 8, 8, 8);
  return context.createPattern(tile, "repeat");
}

/** A place is a `{column, row}` of the plane. Only what is visible is ever painted. */
class Viewport {
  constructor(canvas, onPoint) {
    this.canvas = canvas;
    this.onPoint = onPoint;
    this.texels = document.createElement("canvas");
    this.scale = 1;
    this.left = 0;
    this.top = 0;
    this.fitted = true;
    this.pointer = null;
    this.pin = null;
    this.scene = null;
    this.listen();
  }

  listen() {
    const canvas = this.canvas;
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      drag = {x: event.offsetX, y: event.offsetY, left: this.left, top: this.top, moved: false};
    });
    canvas.addEventListener("pointermove", (event) => {
      const {x, y} = this.pointer = {x: event.offsetX, y: event.offsetY};
      if (drag && (drag.moved || Math.hypot(x - drag.x, y - drag.y) > 3)) {
        drag.moved = true;
        this.move(this.scale, drag.left + x - drag.x, drag.top + y - drag.y);
      }
      this.onPoint();
    });
    canvas.addEventListener("pointerup", (event) => {
      if (drag && !drag.moved) this.setPin(this.placeAt(event.offsetX, event.offsetY));
      drag = null;
    });
    canvas.addEventListener("pointerleave", () => {
      this.pointer = drag = null;
      this.onPoint();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomTo(this.scale * 2 ** (-event.deltaY / 300), event.offsetX, event.offsetY);
    }, {passive: false});
    canvas.addEventListener("dblclick", () => this.fit());
  }

  /**
   * `scene` is `{plane, shade, flip, markers}`, and may have `overlay(context, viewport)` to draw
   * more. An image of another size is fitted anew.
   */
  show(scene) {
    const old = this.scene && this.scene.plane;
    this.scene = scene;
    if (!old || old.width !== scene.plane.width || old.height !== scene.plane.height) {
      this.fitted = true;
      this.pin = null;
    }
    this.refresh();
  }

  refresh() {
    if (!this.scene) return;
    if (this.fitted) this.fit();
    else this.draw();
  }

  get fitScale() {
    const {width, height} = this.scene.plane;
    const room = (pixels) => Math.max(pixels - 32, 16);
    const scale = Math.min(room(this.canvas.clientWidth) / width,
      room(this.canvas.clientHeight) / height, MAX_SCALE);
    return scale > 3 ? Math.floor(scale) : scale;
  }

  fit() {
    const {width, height} = this.scene.plane;
    this.centre(width / 2, height / 2, this.fitScale, true);
  }

  centre(x, y, scale, fitted = false) {
    this.move(scale, Math.round(this.canvas.clientWidth / 2 - x * scale),
      Math.round(this.canvas.clientHeight / 2 - y * scale), fitted);
  }

  zoomTo(wanted, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = Math.min(Math.max(wanted, Math.min(this.fitScale / 4, 1)), MAX_SCALE);
    const factor = scale / this.scale;
    this.move(scale, x - (x - this.left) * factor, y - (y - this.top) * factor);
  }

  move(scale, left, top, fitted = false) {
    Object.assign(this, {scale, left, top, fitted});
    this.draw();
  }

  /** Converts a row to its line on the screen, or back. They differ if the picture is flipped. */
  line(row) {
    return this.scene.flip ? this.scene.plane.height - 1 - row : row;
  }

  placeAt(x, y) {
    const column = Math.floor((x - this.left) / this.scale);
    const row = this.line(Math.floor((y - this.top) / this.scale));
    return this.scene.plane.contains(column, row) ? {column, row} : null;
  }

  corner({column, row}) {
    return [this.left + column * this.scale, this.top + this.line(row) * this.scale];
  }

  /** The place under the pointer, or else the pinned one. */
  get place() {
    return (this.pointer && this.placeAt(this.pointer.x, this.pointer.y)) || this.pin;
  }

  setPin(place) {
    this.pin = place;
    this.draw();
  }

  movePin(right, down) {
    const from = this.pin || this.place || {column: 0, row: 0};
    const to = {column: from.column + right, row: this.line(this.line(from.row) + down)};
    this.pointer = null;
    if (this.scene.plane.contains(to.column, to.row)) this.setPin(to);
  }

  goTo(place) {
    this.pin = place;
    this.pointer = null;
    this.centre(place.column + 0.5, this.line(place.row) + 0.5, Math.max(this.scale, GRID_SCALE));
  }

  /** Pins a place, and brings it into view without zooming. */
  reveal(place) {
    this.pin = place;
    const [x, y] = this.corner(place);
    const {clientWidth, clientHeight} = this.canvas;
    if (x >= 0 && y >= 0 && x < clientWidth && y < clientHeight) this.draw();
    else this.centre(place.column + 0.5, this.line(place.row) + 0.5, this.scale);
  }

  visibleArea() {
    const {width, height} = this.scene.plane;
    const step = Math.max(1, Math.floor(1 / (this.scale * devicePixelRatio)));
    const first = (offset) => Math.max(0, Math.floor(-offset / this.scale / step) * step);
    const last = (offset, room, size) => Math.min(size, Math.ceil((room - offset) / this.scale));
    return {
      left: first(this.left),
      top: first(this.top),
      right: last(this.left, this.canvas.clientWidth, width),
      bottom: last(this.top, this.canvas.clientHeight, height),
      step,
    };
  }

  draw() {
    const context = clearCanvas(this.canvas);
    const area = this.visibleArea();
    if (area.right > area.left && area.bottom > area.top) {
      this.drawTexels(context, area);
      if (this.scene.overlay) this.scene.overlay(context, this);
      if (this.scale >= NUMBERS_SCALE) this.drawNumbers(context, area);
      for (const place of this.scene.markers) this.outline(context, place, "#ffd84d", 9);
      if (this.pin) this.outline(context, this.pin, "#fff", 5);
    }
    this.onPoint();
  }

  drawTexels(context, area) {
    const {plane, shade, flip} = this.scene;
    paint(this.texels, plane, shade, flip, area);
    const x = this.left + area.left * this.scale;
    const y = this.top + area.top * this.scale;
    const width = (area.right - area.left) * this.scale;
    const height = (area.bottom - area.top) * this.scale;
    // A long row of texels would be too thin to see.
    const box = [x, y, Math.max(width, 2), Math.max(height, 2)];
    context.strokeStyle = "#3a4050";
    context.strokeRect(x - 0.5, y - 0.5, box[2] + 1, box[3] + 1);
    context.fillStyle = checkerboard(context);
    context.fillRect(...box);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.texels, ...box);
    if (this.scale < GRID_SCALE) return;
    context.fillStyle = "#80808048";
    for (let at = this.scale; at < width - 1; at += this.scale) {
      context.fillRect(x + at, y, 1, height);
    }
    for (let at = this.scale; at < height - 1; at += this.scale) {
      context.fillRect(x, y + at, width, 1);
    }
  }

  drawNumbers(context, area) {
    const {plane, shade} = this.scene;
    const {values, channels, holes} = plane.part;
    context.font = "11px ui-monospace, Menlo, Consolas, monospace";
    context.textBaseline = "top";
    for (let line = area.top; line < area.bottom; line++) {
      for (let column = area.left; column < area.right; column++) {
        const row = this.line(line);
        const texel = plane.texel(column, row);
        if (!plane.contains(column, row) || (holes && holes[texel])) continue;
        const pixel = shade(texel);
        const light = 0.3 * (pixel & 255) + 0.6 * ((pixel >> 8) & 255);
        const [x, y] = this.corner({column, row});
        context.fillStyle = light > 115 ? "#000" : "#fff";
        for (let channel = 0; channel < channels && 13 * (channel + 1) < this.scale; channel++) {
          const text = formatBrief(values[texel * channels + channel]);
          context.fillText(text, x + 5, y + 5 + 13 * channel, this.scale - 8);
        }
      }
    }
  }

  outline(context, place, colour, least) {
    const [x, y] = this.corner(place);
    const side = Math.max(this.scale, least);
    const margin = (side - this.scale) / 2;
    for (const [style, width] of [["#000", 3.5], [colour, 1.5]]) {
      context.strokeStyle = style;
      context.lineWidth = width;
      context.strokeRect(x - margin, y - margin, side, side);
    }
  }
}
