/* The viewer starts here. It tracks which texture, hit and image is shown, and wires controls. */
/* global readDumps, Part, Plane, measure, channelName, Look, paint, Viewport, RangeControl, FACES,
   byId, element, showTexel, showFindings, showStatistics, showDescriptor */
"use strict";

const SWITCHES = ["srgb", "log", "flip", "highlight", "changes"];
const SHORTCUTS = {
  "f": "fit", "1": "actual", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", "s": "srgb",
  "v": "flip", "n": "highlight", "c": "changes", "j": "next-nan", " ": "play",
  "r": "channel-r", "g": "channel-g", "b": "channel-b", "a": "channel-a", "l": "log",
};
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
const FRAME_MILLISECONDS = 100;
const THUMBNAIL_SIDE = 160;

/** The dumps of one texture, one for each hit, and how the user has chosen to see them. */
class Series {
  constructor(first, palette) {
    this.dumps = [];
    this.look = new Look(first, palette);
    this.axis = null;
    /** The stored `look` of the dump that was shown last. */
    this.previous = null;
    this.at = {hit: 0, level: 0};
  }

  static group(dumps, palette) {
    const found = new Map();
    for (const dump of dumps) {
      const key = JSON.stringify([dump.name, dump.description.context, dump.description.format]);
      if (!found.has(key)) found.set(key, new Series(dump, palette));
      found.get(key).dumps.push(dump);
    }
    return [...found.values()];
  }

  get dump() {
    return this.dumps[this.at.hit];
  }

  cut() {
    const part = Part.of(this.dump, this.at.level);
    this.axis = this.axis || part.sliceAxis;
    return new Plane(part, this.axis, this.at);
  }

  /** The same part at the hit before, if it has the same size. */
  before(part) {
    const earlier = this.at.hit && Part.of(this.dumps[this.at.hit - 1], this.at.level);
    return earlier && JSON.stringify(earlier.size) === JSON.stringify(part.size) ? earlier : null;
  }
}

function showSelector(name, value, count, label) {
  byId(name).hidden = count < 2;
  Object.assign(byId(`${name}-input`), {max: count - 1, value});
  Object.assign(byId(name).querySelector("output"), {textContent: label, title: label});
}

function drawThumbnail(canvas, series) {
  const plane = series.cut();
  const step = Math.ceil(Math.max(plane.width, plane.height) / THUMBNAIL_SIDE);
  paint(canvas, plane, series.look.shader(plane.part, series.dump.look, null),
    series.look.flip, {left: 0, top: 0, right: plane.width, bottom: plane.height, step});
}

class Viewer {
  constructor(dumps, palette) {
    this.palette = palette;
    this.all = Series.group(dumps, palette);
    this.viewport = new Viewport(byId("picture"), () => {
      showTexel(this.viewport.scene, this.viewport.place);
      byId("scale").textContent = `${Number(this.viewport.scale.toPrecision(3))}x`;
    });
    this.range = new RangeControl(() => this.showLook());
    this.buildList();
    this.wireLook();
    this.wireSelectors();
    this.wireViewport();
    document.addEventListener("keydown", (event) => this.onKey(event));
    this.select(this.all[0]);
  }

  buildList() {
    byId("textures").hidden = this.all.length < 2;
    const pending = new Map();
    const observer = new IntersectionObserver((entries) => {
      for (const {target} of entries.filter((entry) => entry.isIntersecting)) {
        observer.unobserve(target);
        drawThumbnail(target, pending.get(target));
      }
    });
    for (const series of this.all) {
      const canvas = element("canvas", "");
      const {name, summary, variables} = series.dump;
      series.button = element("button", "", canvas,
        element("div", "mono name", element("bdi", "", name)),
        element("div", "mono", variables.join(", ")), element("div", "dim", summary));
      if (series.dumps.some((dump) => dump.changed)) {
        series.button.append(element("div", "", "changed by the kernel"));
      }
      series.button.title = [name, ...variables].join("\n");
      series.button.addEventListener("click", () => this.select(series));
      byId("textures").append(series.button);
      pending.set(canvas, series);
      observer.observe(canvas);
    }
  }

  onLook(control, type, change) {
    control.addEventListener(type, (event) => {
      change(this.series.look, event);
      this.showLook();
    });
  }

  buildChannels(count) {
    byId("channels").hidden = count < 2;
    byId("channels").replaceChildren(...Array.from({length: count}, (_, channel) => {
      const name = channelName(channel, count);
      const button = element("button", name.toLowerCase(), name);
      button.id = `channel-${name.toLowerCase()}`;
      button.title = `Show or hide channel ${name}; with Shift, only it`;
      this.onLook(button, "click", (look, event) => {
        if (event.shiftKey) look.shown.clear();
        look.toggle(channel);
      });
      return button;
    }));
  }

  wireLook() {
    const on = this.onLook.bind(this);
    byId("colormap").append(...Object.keys(this.palette.colormaps).map((name) => new Option(name)));
    on(byId("colormap"), "change", (look, event) => (look.colormap = event.target.value));
    for (const name of SWITCHES) on(byId(name), "click", (look) => (look[name] = !look[name]));
  }

  wireSelectors() {
    for (const name of ["hit", "level", "layer", "face", "slice"]) {
      byId(`${name}-input`).addEventListener("input", ({target}) => {
        this.series.at[name === "slice" ? this.series.axis : name] = target.valueAsNumber;
        this.showImage();
      });
    }
    byId("axis").addEventListener("change", ({target}) => {
      this.series.axis = target.value;
      this.showImage();
    });
    byId("play").addEventListener("click", () => this.play(!this.timer));
  }

  wireViewport() {
    const viewport = this.viewport;
    byId("fit").addEventListener("click", () => viewport.fit());
    byId("actual").addEventListener("click", () => viewport.zoomTo(1));
    byId("zoom-in").addEventListener("click", () => viewport.zoomTo(viewport.scale * 2));
    byId("zoom-out").addEventListener("click", () => viewport.zoomTo(viewport.scale / 2));
    byId("next-nan").addEventListener("click", () => {
      const places = this.statistics.nonFinite;
      viewport.goTo(places[(places.indexOf(viewport.pin) + 1) % places.length]);
    });
    new ResizeObserver(() => {
      viewport.refresh();
      this.range.draw();
    }).observe(byId("stage"));
  }

  onKey(event) {
    const {key, target, shiftKey} = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input:not([type=range]), select")) return;
    if (target.matches("input") && ARROWS[key]) return;
    if (target.matches("button") && key === " ") return;
    const button = byId(SHORTCUTS[key.toLowerCase()]);
    const click = new MouseEvent("click", {shiftKey});
    if (ARROWS[key]) this.viewport.movePin(...ARROWS[key]);
    else if (key === "Escape") this.viewport.setPin(null);
    else if (key === "[" || key === "]") this.stepHit(key === "]" ? 1 : -1);
    else if (button && button.offsetParent) button.dispatchEvent(click);
    else return;
    event.preventDefault();
  }

  stepHit(step) {
    const {at, dumps} = this.series;
    at.hit = (at.hit + step + dumps.length) % dumps.length;
    this.showImage();
  }

  play(playing) {
    clearInterval(this.timer);
    this.timer = playing && setInterval(() => this.stepHit(1), FRAME_MILLISECONDS);
    byId("play").textContent = playing ? "Pause" : "Play";
  }

  select(series) {
    const first = !series.previous;
    this.series = series;
    this.play(false);
    this.buildChannels(series.dump.channels);
    for (const other of this.all) other.button.setAttribute("aria-current", other === series);
    this.showImage();
    if (first && series.dump.look.zoom) this.viewport.zoomTo(series.dump.look.zoom);
  }

  showImage() {
    const {dump, look, previous} = this.series;
    // Until the user sets a range, each hit has the one that its picture file would have.
    if (previous && look.low === previous.low && look.high === previous.high) {
      Object.assign(look, {low: dump.look.low, high: dump.look.high});
    }
    this.series.previous = dump.look;
    this.plane = this.series.cut();
    this.statistics = measure(this.plane, dump.look.fill);
    document.title = `${dump.name} - texdump`;
    byId("name").textContent = dump.name;
    byId("variables").textContent = dump.variables.join(", ");
    byId("summary").textContent = dump.summary;
    byId("next-nan").hidden = !this.statistics.nonFinite.length;
    showFindings(dump.findings);
    showDescriptor(dump.description);
    showStatistics(this.statistics, this.plane.part, dump.look.fill, this.palette);
    this.showSelectors();
    this.showLook();
  }

  showSelectors() {
    const {at, axis, dump, dumps} = this.series;
    const {part, width, height} = this.plane;
    showSelector("hit", at.hit, dumps.length, dump.title.replace(`${dump.name}, `, ""));
    showSelector("level", at.level, dump.parts.length, `${part.level}: ${width}x${height}`);
    for (const [name, along] of [["layer", "layer"], ["face", "face"], ["slice", axis]]) {
      const offset = this.plane.at[along];
      const number = part.start[along] + offset;
      showSelector(name, offset || 0, offset === undefined ? 1 : part.size[along],
        along === "face" ? `${number}: ${FACES[number]}` : String(number));
    }
    byId("slice").hidden = !["x", "y", "z"].every((other) => part.axes.includes(other));
    byId("axis").value = axis;
  }

  showLook() {
    const {look, dump, dumps} = this.series;
    const {plane, statistics} = this;
    const before = look.changes ? this.series.before(plane.part) : null;
    [...byId("channels").children].forEach((button, channel) => {
      button.setAttribute("aria-pressed", look.shown.has(channel));
    });
    for (const name of SWITCHES) byId(name).setAttribute("aria-pressed", look[name]);
    byId("changes").hidden = dumps.length < 2;
    Object.assign(byId("colormap"), {value: look.colormap, disabled: look.colours.length !== 1});
    this.range.show(look, dump.look, plane, statistics);
    this.viewport.show({
      plane,
      shade: look.shader(plane.part, dump.look, before),
      flip: look.flip,
      markers: look.highlight ? statistics.nonFinite : [],
    });
  }
}

document.addEventListener("DOMContentLoaded", () => {
  window.viewer = new Viewer(readDumps(), JSON.parse(byId("palette").textContent));
});
