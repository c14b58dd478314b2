/* Finds the launches that changed a texel, by walking back through the images over its memory. */
/* global Part, Shot, Store, readingAddress, formatValue, byId, element */
/* exported TexelHistory */
"use strict";

const MOST_CHANGES = 4;

/**
 * A probe is one texel's bytes. In linear memory their addresses count from the start of the
 * allocation. In an array they count from the start of the packed texels.
 */
class Probe {
  constructor(store, {shot, reading, plane: {part}}, texel) {
    Object.assign(this, {store, shot});
    const placement = shot.placement;
    this.isLinear = Boolean(placement);
    const isNarrowed = !reading && placement?.isBfloat;
    this.format = isNarrowed ? {...part.format, bytes: 2, isBfloat: true} : part.format;
    const {channels, bytes} = this.format;
    const start = (channel) => {
      if (reading) return shot.image.offset + readingAddress(reading, texel) + channel * bytes;
      const number = texel * channels + channel;
      return placement ? shot.image.offset + placement.address(number) : number * bytes;
    };
    this.addresses = Array.from({length: channels * bytes}, (_, i) =>
      start(Math.floor(i / bytes)) + i % bytes);
  }

  /** Says whether it is known where this texel would lie in a shot over the same memory. */
  canLocate(shot) {
    if (shot.problem) return false;
    if (this.isLinear) return Boolean(shot.placement);
    const form = ({file, image}) => `${file.shape} ${file.bytes} ${image.offset} ${image.strides}`;
    return form(shot) === form(this.shot);
  }

  /** Returns which of a shot's packed bytes lies at an address, or -1. */
  packedByte(shot, address) {
    return this.isLinear ? shot.placement.packedByte(address - shot.image.offset) : address;
  }

  /** Returns the texel's bytes in a shot, with null for each that the shot does not hold. */
  async read(shot) {
    const found = [];
    for (const address of this.addresses) {
      const [packed, inRaw] = [this.packedByte(shot, address), address - shot.image.offset];
      const isInRaw = shot.raw?.shape && inRaw >= 0 && inRaw < Store.size(shot.raw);
      if (packed >= 0) found.push(await this.store.byte(shot.file, packed));
      else found.push(isInRaw ? await this.store.byte(shot.raw, inRaw) : null);
    }
    return found;
  }

  words(bytes) {
    if (bytes.includes(null)) return "?";
    const part = new Part(this.format, {size: {}, axes: []}, Uint8Array.from(bytes));
    return [...part.exact].map((value) => formatValue(value, part)).join(" ");
  }
}

/** Yields what happened to a texel, latest first: a "change", a change "between", or a "doubt". */
async function* walk(trace, probe, signal) {
  const origin = probe.shot;
  let known = probe.addresses.map(() => null);
  let seenAt = origin.launch;
  for (const launch of trace.launches.slice(0, origin.launch.position + 1).reverse()) {
    const images = launch.images.filter((image) =>
      image === origin.image || (image.memory && image.memory === origin.image.memory));
    // An image through which the kernel can have written comes first, to be the one named.
    const isWriter = ({written, object}) => Boolean(written) && object !== "texture";
    images.sort((a, b) => isWriter(b) - isWriter(a));
    const isBeforeOnly = launch === origin.launch && origin.phase === "before";
    for (const phase of isBeforeOnly ? ["before"] : ["after", "before"]) {
      for (const shot of images.map((image) => new Shot(launch, image, phase))) {
        signal.throwIfAborted();
        if (!probe.canLocate(shot)) {
          const mayHaveWritten = shot.image.written || shot.image.error;
          if (phase === "after" && mayHaveWritten) yield {kind: "doubt", shot};
          continue;
        }
        const bytes = await probe.read(shot);
        const earlier = known.map((byte, i) => bytes[i] ?? byte);
        if (known.some((byte, i) => byte !== null && byte !== earlier[i])) {
          const kind = phase === "before" && seenAt === launch ? "change" : "between";
          yield {kind, shot, seenAt, from: probe.words(earlier), to: probe.words(known)};
        }
        known = earlier;
        if (bytes.some((byte) => byte !== null)) seenAt = launch;
      }
    }
  }
  yield {kind: "start", seenAt};
}

/** Fills the panel. `onGo` gets a shot, and the texel in it or -1. */
class TexelHistory {
  constructor(trace, store, onGo) {
    Object.assign(this, {trace, store, onGo});
    this.search = new AbortController();
  }

  clear() {
    this.search.abort();
    byId("history").replaceChildren();
    byId("history").removeAttribute("aria-busy");
  }

  link(probe, shot) {
    const button = element("button", "link", `${shot.launch.index} ${shot.launch.kernel}`);
    const target = shot.image.after ? shot.at("after") : shot;
    const bytes = probe.canLocate(target)
      ? probe.addresses.map((address) => probe.packedByte(target, address)) : [];
    const byte = bytes.find((at) => at >= 0) ?? -1;
    button.addEventListener("click", () => this.onGo(target, Math.floor(byte / target.file?.step)));
    return button;
  }

  entry(probe, {kind, shot, seenAt, from, to}, isFirst) {
    const values = element("div", "mono dim", `${from} \u2192 ${to}`);
    if (kind === "change") {
      return element("li", "change", isFirst ? "Last changed by " : "Earlier, by ",
        this.link(probe, shot), ` through ${shot.image.name}`, values);
    }
    if (kind === "between") {
      return element("li", "warning", "Changed between ", this.link(probe, shot),
        ` and launch ${seenAt.index}, by a copy, the host or a launch that the trace does not show`,
        values);
    }
    if (kind === "doubt") {
      return element("li", "warning", this.link(probe, shot), " may have changed it: " +
        `${shot.image.name} lies over the same memory, and cannot be matched texel by texel`);
    }
    return element("li", "note", `No ${isFirst ? "" : "earlier "}kept launch was seen to change ` +
      `it. Launch ${seenAt.index} is the first that shows it.`);
  }

  async show(content, texel) {
    this.clear();
    const {signal} = this.search = new AbortController();
    const list = byId("history");
    const probe = new Probe(this.store, content, texel);
    list.setAttribute("aria-busy", true);
    try {
      for await (const event of walk(this.trace, probe, signal)) {
        signal.throwIfAborted();
        list.append(this.entry(probe, event, !list.children.length));
        if (list.children.length === MOST_CHANGES) break;
      }
    } catch (error) {
      if (signal.aborted) return;
      list.append(element("li", "error", `The search stopped: ${error.message}`));
    }
    list.removeAttribute("aria-busy");
  }
}
