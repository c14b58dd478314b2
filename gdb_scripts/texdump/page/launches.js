/* Makes sense of a trace's records: each launch's inputs and outputs, and which launches matter. */
/* global readRecords, Placement, Region, element */
/* exported Trace, Shot, counted, fileWords, sourceWords, scalarWords, thumbnail */
"use strict";

/** An image with a side shorter than this is less of a picture than one without. */
const SHORTEST_PICTURE_SIDE = 16;

function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

function fileWords({file, line}) {
  return file ? file.split("/").pop() + (line ? `:${line}` : "") : "";
}

function sourceWords({stack}) {
  return stack.map(fileWords).find(Boolean) ?? stack[0]?.function ?? "";
}

function scalarWords({scalars}) {
  return scalars.map(({name, value}) => `${name}=${value}`).join(" ");
}

/** Returns a file's thumbnail, or else these words in its place. */
function thumbnail(file, otherwise) {
  if (!file || file.error) return element("span", "thumbnail", otherwise);
  const picture = element("img", "thumbnail");
  picture.onload = () => picture.classList.toggle("enlarged", picture.naturalWidth < picture.width);
  return Object.assign(picture, {loading: "lazy", alt: "", src: `page/${file.id}.png`});
}

/** A shot is one image of a launch at one phase, "before" or "after", in this run or the other. */
class Shot {
  constructor(launch, image, phase, isOther = false) {
    Object.assign(this, {launch, image, phase, isOther});
    this.file = (isOther ? image.other : image)?.[phase] ?? null;
    /** The buffer's bytes with their padding, if the trace has them. */
    this.raw = (!isOther && image.raw?.[phase]) || null;
    this.problem = this.file ? this.file.error : image.error || "it was not kept";
  }

  at(phase) {
    return new Shot(this.launch, this.image, phase);
  }

  get other() {
    return new Shot(this.launch, this.image, this.phase, true);
  }

  get hasContent() {
    return !this.problem && !this.file.blank;
  }

  get region() {
    return Region.of(this);
  }

  /** These are the errors and warnings that name the image, and rest on what the kernel did. */
  get findings() {
    return this.launch.findings.filter(({image, severity, sites}) =>
      sites && image === this.image.name && severity !== "note");
  }

  get differing() {
    return this.image.other?.[`differs_${this.phase}`] || 0;
  }

  get nan() {
    return this.image.nan?.[this.phase] || 0;
  }

  /** Images share a file whatever their axes are called, so the record's names come first. */
  get axes() {
    const given = this.image.axes;
    const fits = given?.length === this.file.shape.length &&
      given.includes("channel") === this.file.axes.includes("channel");
    return fits ? given : this.file.axes;
  }

  get size() {
    return Object.fromEntries(this.axes.map((axis, index) => [axis, this.file.shape[index]]));
  }

  get format() {
    const {number, bytes, isBool} = this.file;
    return {number, bytes, isBool, channels: this.size.channel ?? 1};
  }

  /** This is null unless the texels are known to lie in linear memory by the record's strides. */
  get placement() {
    const own = this.image[this.phase];
    if (this.problem || String(own?.shape) !== String(this.file.shape)) return null;
    return Placement.of(this.file.shape, this.image.strides, this.file.bytes, this.image.format);
  }

  get sizeWords() {
    if (this.problem) return this.image.format ?? "";
    const {x, y, z, face, layer} = this.size;
    const sides = [x, y, z].filter(Boolean).join("x");
    const format = this.isOther && this.file.step !== this.image[this.phase]?.step
      ? "" : this.image.format;
    return [`${sides} ${format}`, face && counted(face, "face"), layer && counted(layer, "layer")]
      .filter(Boolean).join(", ");
  }

  /** Ranks a shot by how much it is worth opening on. */
  get interest() {
    if (this.problem) return 0;
    if (!this.hasContent) return 1;
    return Math.min(this.size.x, this.size.y ?? 1) >= SHORTEST_PICTURE_SIDE ? 3 : 2;
  }
}

/** Returns the first of the items that have the greatest rank, or null if there are none. */
function best(items, rank) {
  return items.reduce((found, each) => (found && rank(found) >= rank(each) ? found : each), null);
}

/** Returns the shot to show first: one that differs, then with NaN, with a finding, or the best. */
function mainOf(shots) {
  return best(shots, (shot) => 16 * Boolean(shot.differing) + 8 * Boolean(shot.nan) +
    4 * Boolean(shot.findings.length) + shot.interest);
}

class Launch {
  constructor(record, files) {
    Object.assign(this, {stack: [], scalars: [], findings: [], notes: [], members: []});
    this.untouched = [];
    Object.assign(this, Object.fromEntries(Object.entries(record).filter(([, is]) => is !== null)));
    for (const sides of this.images.flatMap((image) => [image, image.raw, image.other])) {
      if (sides) Object.assign(sides, {before: files[sides.before], after: files[sides.after]});
    }
    // What only the other run's launch wrote is an output too.
    const isOutput = ({written, after, other, regions}) => after &&
      (written || regions?.written || (other?.differs_after && other.before !== other.after));
    this.outputs = this.images.filter(isOutput).map((image) => new Shot(this, image, "after"));
    this.inputs = this.images.filter((image) => !isOutput(image))
      .map((image) => new Shot(this, image, "before"));
    // What a kernel overwrites is shown as an input only if it may be what the kernel worked on.
    const most = (shots) => Math.max(0, ...shots.map(({interest}) => interest));
    const hasPicture = most(this.inputs) >= most(this.outputs);
    const wasGivenOther = this.verdict === "inputs" && !this.inputs.some((shot) => shot.differing);
    const mayBeInput = (shot) =>
      (!hasPicture && shot.hasContent) || (wasGivenOther && shot.differing);
    this.inputs.push(...this.outputs.map((shot) => shot.at("before")).filter((shot) =>
      (shot.image.regions ? shot.region : mayBeInput(shot))));
  }

  get verdict() {
    return this.against?.verdict;
  }

  /** A launch that crashed has images from before it, and none from after. */
  get isUnfinished() {
    return this.images.some(({before}) => before) && !this.images.some(({after}) => after);
  }

  /** Without an image from before and after it, nothing says that a launch left that alone. */
  get isReadWhole() {
    return this.images.length > 0 && this.images.every(({before, after}) => before && after);
  }

  get mainInput() {
    return mainOf(this.inputs);
  }

  get mainOutput() {
    return mainOf(this.outputs);
  }

  /** The shot in which this launch makes a NaN, or else is given one. */
  get nanShot() {
    return this.outputs.find((shot) => shot.nan > shot.at("before").nan) ||
      this.inputs.find((shot) => shot.nan && !shot.image.written);
  }
}

class Trace {
  constructor() {
    [this.start] = readRecords("start");
    this.summary = readRecords("summary").pop() || null;
    const files = {};
    this.launches = readRecords("launch").map((record, position) => {
      for (const file of record.files) files[file.id] = file;
      return Object.assign(new Launch(record, files), {position});
    });
    this.firstNan = this.launches.find((launch) => launch.nanShot);
    this.firstDifference = this.summary
      ? this.find(this.summary.first_difference?.index)
      : this.launches.find(({verdict}) => verdict === "differs" || verdict === "inputs");
  }

  find(index) {
    return this.launches.find((launch) => launch.index === index);
  }

  /** The launch to open on: the first trouble, or else the last of the best pictures. */
  get opening() {
    const last = this.launches[this.launches.length - 1];
    const rank = ({mainOutput, mainInput}) =>
      Math.max(2 * (mainOutput?.interest ?? 0) + 1, 2 * (mainInput?.interest ?? 0));
    const misuses = ({inputs, outputs}) => [...inputs, ...outputs].some((e) => e.findings.length);
    return this.firstDifference || (last?.isUnfinished && last) || this.firstNan ||
      this.launches.find(misuses) ||
      best([...this.launches].reverse(), rank);
  }
}
