/* Wires what both pages have around a picture: the toolbar, the sliders, the range and the keys. */
/* global channelName, RangeControl, byId, element, showStatistics */
/* exported Controls, showSelector, isShortcut */
"use strict";

const SWITCHES = ["srgb", "log", "flip", "highlight", "changes"];
const SHORTCUTS = {
  "f": "fit", "1": "actual", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", "s": "srgb",
  "v": "flip", "n": "highlight", "c": "changes", "j": "next-nan", " ": "play",
  "r": "channel-r", "g": "channel-g", "b": "channel-b", "a": "channel-a", "l": "log",
};
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
const FACES = ["+X", "-X", "+Y", "-Y", "+Z", "-Z"];

function showSelector(name, value, count, label) {
  byId(name).hidden = count < 2;
  Object.assign(byId(`${name}-input`), {max: count - 1, value});
  Object.assign(byId(name).querySelector("output"), {textContent: label, title: label});
}

/** Says whether a key is for the page, and not for the browser or for the control in focus. */
function isShortcut({key, target, ctrlKey, metaKey, altKey}) {
  if (ctrlKey || metaKey || altKey) return false;
  if (target.matches("input:not([type=range]), select")) return false;
  return !(target.matches("input") && ARROWS[key]) && !(target.matches("button") && key === " ");
}

/**
 * The controls act on a subject, `{viewport, look, mapping, at, plane, statistics}`. They change
 * its `look` and call `onLook`, or change `at`, which says where it is cut, and call `onCut`.
 */
class Controls {
  constructor(palette, onLook, onCut) {
    Object.assign(this, {palette, onLook, onCut});
    this.subject = null;
    this.range = new RangeControl(onLook);
    this.wireLook();
    this.wireSelectors();
    this.wireViewport();
    new ResizeObserver(() => this.range.draw()).observe(byId("track"));
  }

  /** Listens to a control, which does nothing while there is no subject. */
  on(control, type, act) {
    control.addEventListener(type, (event) => this.subject && act(this.subject, event));
  }

  changesLook(control, type, change) {
    this.on(control, type, ({look}, event) => {
      change(look, event);
      this.onLook();
    });
  }

  buildChannels(count) {
    if (byId("channels").children.length === count) return;
    byId("channels").hidden = count < 2;
    byId("channels").replaceChildren(...Array.from({length: count}, (_, channel) => {
      const name = channelName(channel, count);
      const button = element("button", name.toLowerCase(), name);
      button.id = `channel-${name.toLowerCase()}`;
      button.title = `Show or hide channel ${name}; with Shift, only it`;
      this.changesLook(button, "click", (look, event) => {
        if (event.shiftKey) look.shown.clear();
        look.toggle(channel);
      });
      return button;
    }));
  }

  wireLook() {
    const on = this.changesLook.bind(this);
    byId("colormap").append(...Object.keys(this.palette.colormaps).map((name) => new Option(name)));
    on(byId("colormap"), "change", (look, event) => (look.colormap = event.target.value));
    for (const name of SWITCHES) on(byId(name), "click", (look) => (look[name] = !look[name]));
  }

  wireSelectors() {
    for (const name of ["layer", "face", "slice"]) {
      this.on(byId(`${name}-input`), "input", ({at}, {target}) => {
        at[name === "slice" ? at.axis : name] = target.valueAsNumber;
        this.onCut();
      });
    }
    this.on(byId("axis"), "change", ({at}, {target}) => {
      at.axis = target.value;
      this.onCut();
    });
  }

  wireViewport() {
    const click = (id, act) => this.on(byId(id), "click", act);
    click("fit", ({viewport}) => viewport.fit());
    click("actual", ({viewport}) => viewport.zoomTo(1));
    click("zoom-in", ({viewport}) => viewport.zoomTo(viewport.scale * 2));
    click("zoom-out", ({viewport}) => viewport.zoomTo(viewport.scale / 2));
    click("next-nan", ({viewport, statistics: {nonFinite}}) => {
      viewport.goTo(nonFinite[(nonFinite.indexOf(viewport.pin) + 1) % nonFinite.length]);
    });
  }

  /** Returns whether the key is one of these controls'. */
  onKey({key, shiftKey}) {
    if (!this.subject) return false;
    const button = byId(SHORTCUTS[key.toLowerCase()]);
    const click = new MouseEvent("click", {shiftKey});
    if (ARROWS[key]) this.subject.viewport.movePin(...ARROWS[key]);
    else if (key === "Escape") this.subject.viewport.setPin(null);
    else if (button && button.offsetParent) button.dispatchEvent(click);
    else return false;
    return true;
  }

  show(subject) {
    this.subject = subject;
    const {look, mapping, plane, statistics} = subject;
    this.buildChannels(plane.part.channels);
    [...byId("channels").children].forEach((button, channel) => {
      button.setAttribute("aria-pressed", look.shown.has(channel));
    });
    for (const name of SWITCHES) byId(name).setAttribute("aria-pressed", look[name]);
    Object.assign(byId("colormap"), {value: look.colormap, disabled: look.colours.length !== 1});
    byId("next-nan").hidden = !statistics.nonFinite.length;
    showStatistics(statistics, plane.part, mapping.fill, this.palette);
    this.showSelectors();
    this.range.show(look, mapping, plane, statistics);
  }

  showSelectors() {
    const {at: {axis}, plane} = this.subject;
    const part = plane.part;
    for (const [name, along] of [["layer", "layer"], ["face", "face"], ["slice", axis]]) {
      const offset = plane.at[along];
      const number = part.start[along] + offset;
      showSelector(name, offset || 0, offset === undefined ? 1 : part.size[along],
        along === "face" ? `${number}: ${FACES[number]}` : String(number));
    }
    byId("slice").hidden = !["x", "y", "z"].every((other) => part.axes.includes(other));
    byId("axis").value = axis;
  }

  showScale() {
    byId("scale").textContent = `${Number(this.subject.viewport.scale.toPrecision(3))}x`;
  }
}
