/* A dump's page starts here. It tracks which texture, hit and image is shown. */
/* global readRecords, decodeBase64, Part, Plane, measure, Look, paint, Viewport, Controls,
   showSelector, isShortcut, Placement, ReadingForm, firstReading, reread, fitLook, byId, element,
   shapeWords, showTexel, showFindings, showDescriptor */
"use strict";

const FRAME_MILLISECONDS = 100;
const THUMBNAIL_SIDE = 160;
/** These findings are no news about a buffer that a kernel is about to write. */
const UNWRITTEN = ["constant", "never-written"];

/** Returns one level of a dump, which is decoded at its first use. */
function partOf(dump, level) {
  const record = dump.parts[Math.min(level, dump.parts.length - 1)];
  const bytes = (id) => (id ? decodeBase64(byId(id).textContent) : null);
  record.decoded = record.decoded ||
    new Part(dump, record, bytes(record.texels), bytes(record.holes));
  return record.decoded;
}

/** Under --after, returns the first dump in which a kernel wrote a picture, or at least wrote. */
function mostWritten(dumps) {
  const changed = dumps.filter((dump) => dump.changed);
  const varies = ({ranges}) => ranges.some(([min, max]) => min < max);
  return changed.find(varies) || changed[0] || dumps[0];
}

/** The dumps of one texture, one for each hit, and how the user has chosen to see them. */
class Series {
  constructor(dumps, palette) {
    this.dumps = dumps;
    this.at = {hit: dumps.indexOf(mostWritten(dumps)), level: 0, axis: null};
    this.look = new Look(this.dump, palette);
    /** The stored `look` of the dump that was shown last. */
    this.previous = null;
    /** The shape and type that the user has given a buffer, if any. */
    this.reading = null;
  }

  static group(dumps, palette) {
    const found = new Map();
    for (const dump of dumps) {
      const key = JSON.stringify([dump.name, dump.description.context, dump.description.format]);
      if (!found.has(key)) found.set(key, []);
      found.get(key).push(dump);
    }
    return [...found.values()].map((each) => new Series(each, palette));
  }

  get dump() {
    return this.dumps[this.at.hit];
  }

  get findings() {
    const isWrittenNext = this.dumps[this.at.hit + 1]?.changed;
    return this.dump.findings.filter(({id}) => !(isWrittenNext && UNWRITTEN.includes(id)));
  }

  part(dump) {
    const part = partOf(dump, this.at.level);
    const placement = this.reading && Placement.ofDump(dump, part);
    return placement ? reread(placement.spread(part.bytes), this.reading) : part;
  }

  cut() {
    const part = this.part(this.dump);
    this.at.axis = this.at.axis || part.sliceAxis;
    return new Plane(part, this.at.axis, this.at);
  }

  /** The same part at the hit before, if it has the same size. */
  before(part) {
    const earlier = this.at.hit && this.part(this.dumps[this.at.hit - 1]);
    return earlier && earlier.hasSizeOf(part) ? earlier : null;
  }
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
    this.controls = new Controls(palette, () => this.showLook(), () => this.showImage());
    this.form = new ReadingForm((reading) => this.read(reading));
    this.viewport = new Viewport(byId("picture"), () => {
      showTexel(this.viewport.scene, this.viewport.place);
      this.controls.showScale();
    });
    new ResizeObserver(() => this.viewport.refresh()).observe(byId("stage"));
    this.buildList();
    this.wireSelectors();
    document.addEventListener("keydown", (event) => this.onKey(event));
    const first = mostWritten(this.all.map(({dump}) => dump));
    this.select(this.all.find(({dump}) => dump === first));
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

  wireSelectors() {
    for (const name of ["hit", "level"]) {
      byId(`${name}-input`).addEventListener("input", ({target}) => {
        this.series.at[name] = target.valueAsNumber;
        this.showImage();
      });
    }
    byId("play").addEventListener("click", () => this.play(!this.timer));
  }

  onKey(event) {
    if (!isShortcut(event)) return;
    if (event.key === "[" || event.key === "]") this.stepHit(event.key === "]" ? 1 : -1);
    else if (!this.controls.onKey(event)) return;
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
    for (const other of this.all) other.button.setAttribute("aria-current", other === series);
    this.showImage();
    if (first && series.dump.look.zoom) this.viewport.zoomTo(series.dump.look.zoom);
  }

  read(reading) {
    Object.assign(this.series, {reading, look: null, previous: null});
    this.series.at.axis = null;
    this.showImage();
  }

  showImage() {
    const series = this.series;
    const {dump, dumps, previous, reading, at} = series;
    const plane = this.plane = series.cut();
    this.statistics = measure(plane, reading ? null : dump.look.fill);
    const described = reading ? fitLook(plane, this.statistics, null) : dump;
    const look = series.look = series.look || new Look(described, this.palette);
    // Until the user sets a range, each hit has the one that its picture file would have.
    if (previous) look.followRange(previous, described.look);
    series.previous = described.look;
    document.title = `${dump.name} - texdump`;
    byId("name").textContent = dump.name;
    byId("variables").textContent = dump.variables.join(", ");
    byId("summary").textContent = dump.summary;
    byId("changes").hidden = dumps.length < 2;
    showFindings(series.findings);
    showDescriptor(dump.description);
    showSelector("hit", at.hit, dumps.length, dump.title.replace(`${dump.name}, `, ""));
    showSelector("level", at.level, dump.parts.length,
      `${plane.part.level}: ${plane.width}x${plane.height}`);
    const stored = partOf(dump, at.level);
    const placement = Placement.ofDump(dump, stored);
    this.form.show(placement && firstReading(stored, placement), reading,
      shapeWords(dump.description));
    this.showLook();
  }

  showLook() {
    const {look, at, previous: mapping} = this.series;
    const {viewport, plane, statistics} = this;
    const before = look.changes ? this.series.before(plane.part) : null;
    this.controls.show({viewport, look, mapping, at, plane, statistics});
    viewport.show({
      plane,
      shade: look.shader(plane.part, mapping, before),
      flip: look.flip,
      markers: look.highlight ? statistics.nonFinite : [],
    });
  }
}

document.addEventListener("DOMContentLoaded", () => {
  window.viewer = new Viewer(readRecords("dump"), JSON.parse(byId("palette").textContent));
});
