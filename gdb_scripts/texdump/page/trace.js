/* A trace's page starts here. It tracks which launch and images are chosen, and fills the panes. */
/* global Trace, Store, LaunchList, Panes, Controls, ReadingForm, TexelHistory, Difference, Part,
   Plane, Look, measure, fitLook, reread, firstReading, typeName, isShortcut, byId, showTexel,
   showTrace, showLaunch, showStrip, shapeWords, counted, formatBrief */
"use strict";

const MODES = ["flow", "changes", "runs", "single"];
const STEPS = {
  "ArrowUp": -1, "ArrowDown": 1, "[": -1, "]": 1, "PageUp": -10, "PageDown": 10,
  "Home": -Infinity, "End": Infinity,
};
/** Up to this many NaNs and infinities are always marked, since they are easy to miss. */
const FEW_NON_FINITE = 100;
/** Loading waits this long, so that a key that is held down runs through the list freely. */
const LOAD_DELAY_MILLISECONDS = 40;
/** So does the address, since browsers ignore a page that changes it too often. */
const ADDRESS_DELAY_MILLISECONDS = 60;

/** What is chosen. The address holds it, so that a reload, a link and Back all keep it. */
class Choice {
  constructor(launch, mode = null) {
    this.launch = launch;
    /** The mode that the user asked for, or null to suit it to each launch. */
    this.wanted = mode;
    this.input = launch.mainInput;
    this.output = launch.mainOutput;
    const isInputWorse = this.input?.differing && !this.output?.differing;
    /** The one of the two that the controls act on. */
    this.focus = (!isInputWorse && this.output) || this.input;
    /** The pinned texel of that shot, or -1. */
    this.texel = -1;
    /** Whether to pin the first NaN, once the texels have loaded. */
    this.seeksNan = false;
  }

  static fromAddress(trace) {
    const given = new URLSearchParams(location.hash.slice(1));
    const number = (name) => (/^\d+$/.test(given.get(name)) ? Number(given.get(name)) : -1);
    const launch = trace.find(number("launch"));
    if (!launch) return new Choice(trace.opening);
    const choice = new Choice(launch, MODES.find((mode) => mode === given.get("view")));
    choice.choose(launch.inputs[number("input")]);
    choice.choose(launch.outputs[number("output")]);
    choice.choose(given.get("focus") === "input" && choice.input);
    return Object.assign(choice, {texel: number("texel")});
  }

  address(filter) {
    const {launch, input, output, focus, wanted, texel} = this;
    const fields = {
      launch: launch.index, input: launch.inputs.indexOf(input),
      output: launch.outputs.indexOf(output), focus: focus === input && "input", view: wanted,
      texel, filter,
    };
    const given = Object.entries(fields)
      .filter(([, value]) => ![-1, null, false, ""].includes(value));
    return `#${new URLSearchParams(given)}`;
  }

  choose(shot) {
    if (shot) this.focus = this[shot.phase === "after" ? "output" : "input"] = shot;
  }

  /** Chooses the shot of this launch that has the same image's name and phase, if there is one. */
  chooseLike(shot) {
    this.choose([...this.launch.outputs, ...this.launch.inputs].find(({image, phase}) =>
      image.name === shot?.image.name && phase === shot.phase));
  }

  allows(mode) {
    if (mode === "changes") return Boolean(this.output?.image.before);
    return mode !== "runs" || Boolean(this.focus?.other.file);
  }

  get mode() {
    const mode = this.wanted ?? (this.focus?.differing ? "runs" : "flow");
    const fitsFocus = mode !== "changes" || this.focus === this.output;
    return this.allows(mode) && fitsFocus ? mode : "flow";
  }

  /** Each pane has a label and a shot. With `base`, it shows how the shot differs from that. */
  get panes() {
    const {focus, input, output} = this;
    const alone = (shot) => ({label: shot === output ? "Output" : "Input", shot});
    const pair = (base, labels) => [
      {label: labels[0], shot: base}, {label: labels[1], shot: focus},
      {label: labels[2], shot: focus, base},
      ...(input && input.image !== focus.image && focus === output ? [alone(input)] : []),
    ];
    if (this.mode === "changes") return pair(focus.at("before"), ["Before", "After", "Changes"]);
    if (this.mode === "runs") return pair(focus.other, ["Other run", "This run", "Difference"]);
    return (this.mode === "single" ? [focus] : [input, output]).filter(Boolean).map(alone);
  }
}

/** The user's reading of a buffer holds wherever that buffer has the same shape. */
function readingKey({image, launch}) {
  const {memory, name, offset, format, before, after} = image;
  return `${memory ?? launch.kernel + name} ${offset} ${(after ?? before)?.shape} ${format}`;
}

function differenceWords({count, largest}, {shot, base, reading}) {
  if (!count) return "all values are equal";
  const verb = base.isOther ? `differ${count === 1 ? "s" : ""}` : "changed";
  const words = `${counted(count, "texel")} ${verb}` +
    (largest ? `, by up to ${formatBrief(largest)}` : "");
  const isJudged = base.isOther && !reading && shot.differing !== count;
  return isJudged ? `${words}; --against counts ${shot.differing.toLocaleString("en")}` : words;
}

function captionWords({shot, reading, part}) {
  if (reading && part) {
    const type = typeName(part.format) + (part.channels > 1 ? `x${part.channels}` : "");
    return `${shot.image.name}, read as ${part.size.x}x${part.size.y} ${type}`;
  }
  const inferred = shot.image.shape_is_inferred ? " (inferred)" : "";
  const parts = [shot.image.name, shot.sizeWords + inferred, shot.region?.words];
  return parts.filter(Boolean).join(", ");
}

class TraceViewer {
  constructor(trace, palette) {
    Object.assign(this, {trace, palette});
    this.store = new Store(trace.start.pieceBytes);
    this.readings = history.state?.readings ?? {};
    /** How the user has chosen to see each kernel's images, and where each size of them is cut. */
    this.looks = new Map();
    this.cuts = new Map();
    /** For each pane: its label and shots, and once loaded its part, plane, look and so on. */
    this.contents = [];
    this.loading = new AbortController();
    this.list = new LaunchList(trace, (launch) => this.selectLaunch(launch));
    this.panes = new Panes((pane) => this.activate(pane), (pane) => this.showPoint(pane));
    this.controls = new Controls(palette, () => this.showLooks(), () => this.moveCut());
    this.form = new ReadingForm((reading) => this.read(reading));
    this.history = new TexelHistory(trace, this.store, (shot, texel) => this.goTo(shot, texel));
    showTrace(trace, (launch, isNan) => this.jumpTo(launch, isNan));
    byId("runs").hidden = !trace.start.against;
    if (!trace.launches.length) {
      this.showEmpty("No launch has been kept.");
      return;
    }
    this.wire();
    this.followAddress();
  }

  wire() {
    for (const button of byId("modes").children) {
      button.addEventListener("click", () => this.setMode(button.value));
    }
    byId("filter").addEventListener("input", ({target}) => {
      this.list.filter(target.value);
      this.saveAddress();
    });
    document.addEventListener("keydown", (event) => this.onKey(event));
    window.addEventListener("popstate", () => this.followAddress());
  }

  onKey(event) {
    const {key, target} = event;
    const isInFilter = target === byId("filter");
    if (isInFilter && (key === "Enter" || key === "Escape")) target.blur();
    if (isInFilter ? !/^(Arrow|Page)(Up|Down)$/.test(key) : !isShortcut(event)) return;
    const movesPin = key.startsWith("Arrow") && this.active?.viewport.pin && !target.closest("nav");
    const modes = MODES.filter((mode) => this.choice.allows(mode));
    if (key in STEPS && !movesPin) this.list.step(STEPS[key]);
    else if (key === "/") byId("filter").select();
    else if (key === "m") this.setMode(modes[(modes.indexOf(this.choice.mode) + 1) % modes.length]);
    else if (!this.controls.onKey(event)) return;
    event.preventDefault();
  }

  followAddress() {
    byId("filter").value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? "";
    this.list.filter(byId("filter").value);
    const choice = Choice.fromAddress(this.trace);
    this.panes.unpin();
    if (!location.hash) this.focusOnTrouble(choice);
    this.show(choice);
  }

  writeAddress(method) {
    clearTimeout(this.addressTimer);
    history[method]({readings: this.readings}, "", this.choice.address(byId("filter").value));
  }

  saveAddress() {
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.writeAddress("replaceState"),
      ADDRESS_DELAY_MILLISECONDS);
  }

  focusOnTrouble(choice, prefersNan = false) {
    const {firstDifference, firstNan, summary} = this.trace;
    const isDifference = choice.launch === firstDifference && !prefersNan;
    if (choice.launch === firstNan && !isDifference) {
      choice.choose(firstNan.nanShot);
      choice.seeksNan = true;
    }
    if (!isDifference) return;
    const shots = [...choice.launch.outputs, ...choice.launch.inputs];
    choice.choose(shots.find(({image}) => image.name === summary?.first_difference?.image));
  }

  selectLaunch(launch) {
    const {input, focus, wanted, launch: {kernel}} = this.choice;
    const choice = new Choice(launch, wanted);
    if (launch.kernel === kernel) [input, focus].forEach((shot) => choice.chooseLike(shot));
    this.show(choice);
  }

  /** A jump is a step in the browser's history. */
  jump(choice) {
    this.writeAddress("replaceState");
    this.show(choice);
    this.writeAddress("pushState");
  }

  jumpTo(launch, prefersNan) {
    const choice = new Choice(launch);
    this.focusOnTrouble(choice, prefersNan);
    this.jump(choice);
  }

  goTo(shot, texel) {
    const choice = new Choice(shot.launch, this.choice.wanted);
    const {inputs, outputs} = shot.launch;
    choice.choose([...outputs, ...inputs].find(({image}) => image === shot.image));
    // The texel is counted in the image's own shape.
    choice.texel = this.readings[readingKey(shot)] ? -1 : texel;
    this.panes.unpin();
    this.jump(choice);
  }

  setMode(mode) {
    this.choice.wanted = mode;
    if (mode === "changes") this.choice.choose(this.choice.output);
    this.show(this.choice);
  }

  read(reading) {
    const key = readingKey(this.active.content.shot);
    if (reading) this.readings[key] = reading;
    else delete this.readings[key];
    this.choice.texel = -1;
    this.show(this.choice);
  }

  showEmpty(words) {
    this.panes.use(1, 1);
    this.panes.used[0].hide(words);
    this.panes.used[0].label.textContent = this.panes.used[0].words.textContent = "";
    document.body.dataset.state = "empty";
  }

  async show(choice) {
    this.choice = choice;
    this.loading.abort();
    const {signal} = this.loading = new AbortController();
    this.contents = choice.panes;
    this.controls.subject = this.active = this.probed = null;
    this.history.clear();
    this.saveAddress();
    this.showWords();
    if (!this.contents.length) {
      this.showEmpty("texdump found no image that this launch can reach.");
      return;
    }
    document.body.dataset.state = "loading";
    this.showCovers();
    await new Promise((resolve) => setTimeout(resolve, LOAD_DELAY_MILLISECONDS));
    for (const content of this.contents) {
      if (!signal.aborted) Object.assign(content, await this.load(content, signal));
    }
    if (signal.aborted) return;
    this.showLoaded();
    document.body.dataset.state = this.active ? "ready" : "empty";
  }

  showWords() {
    const {choice} = this;
    this.list.select(choice.launch);
    showLaunch(choice.launch, this.trace);
    showStrip(choice.launch, this.contents.map(({shot}) => shot), (shot) => {
      choice.choose(shot);
      choice.texel = -1;
      this.show(choice);
    });
    for (const button of byId("modes").children) {
      button.setAttribute("aria-pressed", button.value === choice.mode);
      button.disabled = !choice.allows(button.value);
    }
  }

  showCovers() {
    const {x = 1, y = x} = this.choice.focus.problem ? {} : this.choice.focus.size;
    this.panes.use(this.contents.length, x / y);
    this.contents.forEach((content, index) => {
      const pane = this.panes.used[index];
      pane.label.textContent = content.label;
      pane.words.textContent = content.base ? "" : captionWords(content);
      pane.hide("Loading", content.base ? null : content.shot.file);
    });
  }

  async loadPart(shot, reading, signal) {
    if (shot.problem) throw new Error(shot.problem);
    if (reading && shot.raw) {
      return reread({bytes: await this.store.bytes(shot.raw, signal), kept: null}, reading);
    }
    const bytes = await this.store.bytes(shot.file, signal);
    if (reading) return reread(shot.placement.spread(bytes), reading);
    return new Part(shot.format, {size: shot.size, axes: shot.axes, fold: shot.file.fold}, bytes);
  }

  /** Returns a pane's `part`, `reading` and, if it has a base, `difference`; or a `problem`. */
  async load({shot, base}, signal) {
    if (base) {
      const [{part: basePart}, {part, reading}] = this.contents;
      if (!basePart || !part) return {problem: "There is nothing to compare."};
      if (!Difference.canCompare(part, basePart)) return {problem: "The sizes or types differ."};
      return {part, reading, difference: new Difference(part, basePart)};
    }
    const reading = (shot.placement && this.readings[readingKey(shot)]) || null;
    try {
      return {reading, part: await this.loadPart(shot, reading, signal)};
    } catch (error) {
      return {problem: `${shot.image.name} cannot be shown: ${error.message}`};
    }
  }

  get shown() {
    return this.contents.filter(({problem}) => !problem);
  }

  showLoaded() {
    this.contents.forEach((content, index) => {
      const pane = content.pane = this.panes.used[index];
      if (content.problem) pane.hide(content.problem);
      const words = content.difference ? differenceWords(content.difference, content) : "";
      pane.words.textContent = pane.words.title = content.base ? words : captionWords(content);
    });
    const main = this.shown.find(({shot}) => shot === this.choice.focus) ?? this.shown[0];
    if (!main) return;
    this.active = main.pane;
    this.panes.proportions = main.part.size.y > 1 ? main.part.size.x / main.part.size.y : 1;
    this.panes.arrange();
    const {values, channels} = main.part;
    const {seeksNan, texel} = this.choice;
    const wanted = seeksNan ? Math.floor(values.findIndex(Number.isNaN) / channels) : texel;
    const pinned = wanted * channels < values.length ? wanted : -1;
    this.choice.seeksNan = false;
    this.chooseCuts(main, pinned);
    this.showCuts(pinned);
  }

  /** Parts of one size are cut at one place: the pin, or the user's, or where something shows. */
  chooseCuts(main, pinned) {
    const first = this.shown.find(({difference}) => difference)?.difference.first ?? -1;
    for (const content of [...this.shown.filter((each) => each !== main), main]) {
      const {part, shot, reading} = content;
      const key = JSON.stringify(part.size);
      if (!this.cuts.has(key)) this.cuts.set(key, {axis: part.sliceAxis});
      const at = content.at = this.cuts.get(key);
      const {layer, face, z} = part.offsets(reading ? 0 : shot.file.shownTexel);
      const usual = {x: part.size.x >> 1, y: part.size.y >> 1, z, face, layer};
      if (!at.isUsers) Object.assign(at, usual);
    }
    const {at, part} = main;
    if (pinned >= 0) Object.assign(at, part.offsets(pinned));
    else if (first >= 0 && !at.isUsers) Object.assign(at, part.offsets(first));
  }

  moveCut() {
    this.active.content.at.isUsers = true;
    this.showCuts(-1);
  }

  /** The panes of one image share a look, which is fitted to the most trustworthy of them. */
  chooseLooks() {
    const own = this.shown.filter(({base}) => !base);
    const keyOf = ({shot: {launch, image}, part}) =>
      JSON.stringify([launch.kernel, image.name, part.format]);
    const rank = ({shot, statistics}) => 4 * statistics.channels.some(({min, max}) => min < max) +
      2 * shot.isOther + (shot.phase === "after");
    for (const key of new Set(this.shown.map(keyOf))) {
      const [model] = own.filter((each) => keyOf(each) === key).sort((a, b) => rank(b) - rank(a));
      const described = fitLook(model.plane, model.statistics, model.fill);
      const kept = this.looks.get(key);
      const look = kept?.look ?? new Look(described, this.palette);
      if (kept) look.followRange(kept.mapping, described.look);
      this.looks.set(key, {look, mapping: described.look});
      for (const content of this.shown.filter((each) => keyOf(each) === key)) {
        Object.assign(content, this.looks.get(key));
      }
    }
  }

  showCuts(pinned) {
    for (const content of this.shown) {
      const {part, at, shot, reading, difference} = content;
      content.fill = reading ? null : shot.file.fill;
      content.plane = new Plane(part, at.axis, at);
      content.drawn = difference ? new Plane(difference.part, at.axis, at) : content.plane;
      content.statistics = difference
        ? this.contents[1].statistics : measure(content.plane, content.fill);
    }
    this.chooseLooks();
    this.showLooks(pinned);
  }

  showLooks(pinned = -1) {
    if (!this.active) return;
    this.showControls(this.shown.find(({pane}) => pane === this.active));
    for (const content of this.shown) {
      const {pane, part, look, mapping, drawn, statistics: {nonFinite}, difference} = content;
      const ordinary = look.shader(part, mapping, null);
      const region = content.shot.region;
      this.panes.show(pane, content, {
        plane: drawn,
        shade: difference ? difference.shader(ordinary) : ordinary,
        overlay: difference ? difference.drawSpecks.bind(difference) : region?.draw.bind(region),
        flip: look.flip,
        markers: look.highlight || nonFinite.length <= FEW_NON_FINITE ? nonFinite : [],
      });
    }
    if (pinned >= 0) this.active.viewport.reveal(this.active.plane.placeOf(pinned));
    else this.panes.link(this.active);
  }

  activate(pane) {
    const {shot} = pane.content;
    this.active = pane;
    if (this.contents.every(({base}) => !base)) this.choice.focus = shot;
    this.showControls(pane.content);
    this.showWords();
  }

  showControls(content) {
    const {pane, shot, part, reading} = content;
    for (const each of this.panes.all) each.root.classList.toggle("active", each === pane);
    this.controls.show({...content, viewport: pane.viewport});
    const placement = shot.placement;
    this.form.show(placement && (reading || firstReading(part, placement)), reading,
      shapeWords(shot.image));
  }

  /** Describes the texel under the pointer, and starts a search when the pin has moved. */
  showPoint(pane) {
    const {plane, part, look, mapping} = pane.content;
    showTexel({plane, shade: look.shader(part, mapping, null)}, pane.viewport.place);
    this.controls.showScale();
    const {viewport: {pin}, content} = this.active;
    const own = content.shot.isOther ? this.contents[1] : content;
    const isValid = pin && own.part?.hasSizeOf(content.part);
    const texel = isValid ? content.plane.texel(pin.column, pin.row) : -1;
    if (this.probed?.shot === own.shot && this.probed.texel === texel) return;
    this.probed = {shot: own.shot, texel};
    this.choice.texel = own.shot.image === this.choice.focus.image ? texel : -1;
    this.saveAddress();
    if (texel < 0) this.history.clear();
    else this.history.show(own, texel);
  }
}

document.addEventListener("DOMContentLoaded", () => {
  window.viewer = new TraceViewer(new Trace(), JSON.parse(byId("palette").textContent));
});
