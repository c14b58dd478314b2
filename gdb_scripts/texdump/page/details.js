/* Shows the words of a trace and of one launch, and the strip of that launch's images. */
/* global byId, element, tableRow, showFindings, badge, counted, sourceWords, scalarWords,
   fileWords, shapeWords, thumbnail */
/* exported showTrace, showLaunch, showStrip */
"use strict";

/** Past this many inputs or outputs, only those that are shown have their words. */
const MOST_FULL_CARDS = 3;

function showJump(id, launch, words, onSelect) {
  if (!launch) return;
  byId(id).hidden = false;
  byId(id).textContent = `${words}: ${launch.index} ${launch.kernel}`;
  byId(id).addEventListener("click", () => onSelect(launch));
}

function statusWords({start, summary, launches, firstDifference}) {
  const same = launches.filter(({verdict}) => verdict === "same").length;
  const isSame = summary && same && !summary.first_difference && !firstDifference;
  const isWhole = summary?.complete && same === launches.length;
  return [
    counted(launches.length, "launch", "launches"),
    start.against && `against ${start.against}`,
    isSame && `no difference in ${isWhole ? "those kept" : `the ${same} that could be compared`}`,
  ].filter(Boolean).join(", ");
}

function showTrace(trace, onSelect) {
  const {start, summary} = trace;
  byId("name").textContent = byId("name").title = start.command.join(" ");
  byId("summary").textContent = statusWords(trace);
  for (const strip of [byId("inputs"), byId("outputs")]) {
    strip.addEventListener("wheel", ({deltaY}) => strip.scrollBy(deltaY, 0), {passive: true});
  }
  showJump("to-difference", trace.firstDifference, "First difference", onSelect);
  showJump("to-nan", trace.firstNan, "First NaN", (launch) => onSelect(launch, true));
  const notKept = Object.entries(summary?.not_kept ?? {});
  const unplaced = !trace.firstDifference && summary?.first_difference?.message;
  const problems = [
    !summary && "The trace is still being written, or was cut off. Reload to see any more.",
    summary?.status < 0 && `The program was ended by signal ${-summary.status}.`,
    summary?.status > 0 && `The program exited with status ${summary.status}.`,
    summary && !summary.complete && "The trace is not complete.",
    ...summary?.problems ?? [],
  ];
  const doubts = summary?.first_difference ? [] : summary?.doubts ?? [];
  const notes = [summary?.limited_by, ...summary?.notes ?? [], ...doubts];
  byId("ending").replaceChildren(...[
    unplaced && element("p", "error", unplaced),
    ...problems.map((words) => words && element("p", "warning", words)),
    ...notes.map((words) => words && element("p", "note", words)),
    notKept.length && element("p", "note", "Not kept: ",
      notKept.map(([kernel, count]) => `${count.toLocaleString("en")} of ${kernel}`).join(", ")),
  ].filter(Boolean));
}

function observedRows(launch, wide) {
  const shots = [...launch.inputs, ...launch.outputs].filter(({region}) => region);
  return [
    ...shots.map(({image, region}) => wide(`${image.name} ${region.kernelWords}`)),
    launch.untouched.length && wide(`Not touched: ${launch.untouched.join(", ")}`),
    launch.why_unobserved && wide(`No: ${launch.why_unobserved}`),
  ].filter(Boolean);
}

function launchRows(launch) {
  const heading = (words, rows) => (rows.length ? [tableRow(words, [""], "part"), ...rows] : []);
  const wide = (words, title = "") => {
    const cell = Object.assign(element("td", "", words), {colSpan: 2, title});
    return element("tr", "", cell);
  };
  const frame = (each) => wide([each.function, fileWords(each)].filter(Boolean).join(" at "),
    each.file ?? "");
  return [
    ...["grid", "block"].filter((name) => launch[name])
      .map((name) => tableRow(name, [launch[name].join("x")])),
    ...["stream", "symbol"].filter((name) => name in launch)
      .map((name) => tableRow(name, [String(launch[name])])),
    ...heading("Scalars", launch.scalars.map(({name, type, value}) =>
      tableRow(name, [type ? `${value} (${type})` : String(value)]))),
    ...heading("Observed", observedRows(launch, wide)),
    ...heading("In the graph", launch.members.map((name) => wide(name))),
    ...heading("Stack", launch.stack.map(frame)),
  ];
}

function showLaunch(launch, trace) {
  document.title = `${launch.index} ${launch.kernel} - texdump`;
  byId("launch-index").textContent = launch.index;
  byId("kernel").textContent = byId("kernel").title = launch.kernel;
  byId("call").textContent = byId("call").title = `${sourceWords(launch)}  ${scalarWords(launch)}`;
  const first = launch === trace.firstDifference && trace.summary?.first_difference?.message;
  const words = [
    first || (launch.verdict !== "same" && launch.against?.message),
    launch.isUnfinished && "This launch did not finish. Its images are from before it.",
  ].filter(Boolean).join(". ");
  const isGrave = launch === trace.firstDifference || launch.verdict === "differs";
  Object.assign(byId("verdict"), {
    textContent: words, hidden: !words,
    className: isGrave || launch.isUnfinished ? "error" : "warning",
  });
  showFindings(launch.findings.map(({id, image, severity, message, sites = {}}) => ({
    id: image ? `${id}, in ${image}` : id,
    severity,
    message: [message, ...Object.entries(sites).map(([verb, at]) => `${verb} at ${fileWords(at)}`)]
      .join("; "),
  })));
  const unread = launch.images.filter(({error}) => error);
  byId("findings").append(
    ...unread.map(({name, error}) => element("li", "warning", `${name} was not read: ${error}`)),
    ...launch.notes.map((note) => element("li", "note", note)));
  byId("launch").replaceChildren(...launchRows(launch));
}

function cardOf(shot, onChoose) {
  const {image, phase} = shot;
  const name = image.name + (phase === "before" && image.written ? ", before" : "");
  const marks = [
    shot.differing && badge("error", "differs"),
    shot.nan && badge("nan", "NaN"),
    ...shot.findings.map(({id, severity, message}) => badge(severity, id, message)),
    image.shape_is_inferred && badge("note", "inferred", shapeWords(image)),
    image.basis === "guessed" && badge("note", "guess", "Only its value suggests that the launch " +
      "was given it"),
  ].filter(Boolean);
  const card = element("button", "card", thumbnail(shot.file, "not read"),
    element("div", "lines", element("div", "mono", element("b", "", element("bdi", "", name))),
      element("div", "dim", element("span", "", shot.sizeWords)),
      element("div", "badges", ...marks)));
  card.title = [name, image.object, shot.sizeWords, shapeWords(image), shot.problem]
    .filter(Boolean).join("\n");
  card.addEventListener("click", () => onChoose(shot));
  return Object.assign(card, {shot});
}

function showStrip(launch, shown, onChoose) {
  byId("arrow").textContent = `${launch.inputs.length} in\n\u2192\n${launch.outputs.length} out`;
  byId("outputs").dataset.empty = launch.isReadWhole ? "No image changed" : "No output was kept";
  for (const side of ["inputs", "outputs"]) {
    const strip = byId(side);
    if (strip.launch !== launch) {
      strip.replaceChildren(...launch[side].map((shot) => cardOf(shot, onChoose)));
      strip.classList.toggle("crowded", launch[side].length > MOST_FULL_CARDS);
      strip.launch = launch;
    }
    for (const card of strip.children) {
      card.setAttribute("aria-current", shown.includes(card.shot));
      if (shown.includes(card.shot)) card.scrollIntoView({block: "nearest", inline: "nearest"});
    }
  }
}
