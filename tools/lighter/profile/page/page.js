// Fills the page from its data.

const data = JSON.parse(byId("data").textContent), {report} = data;
const findings = report.findings.map((finding, index) => ({...finding, ...data.findings[index]}));
const events = readEvents(data);
const kindsByNumber = new Map(findings.map(finding => [finding.number, finding.kind]));

const sum = (tallies, field) => tallies.reduce((total, tally) => total + tally[field], 0);
const transfersOf = owner => [owner.to_device, owner.from_device, owner.on_device];
const share = ns => `${percentText(ns / report.totals.run_ns)} of the run`;

function showHeading() {
  const {program, process, rank, devices, dropped, finished, signal, totals} = report;
  byId("program").textContent = program.split("/").pop() || "Nothing was offloaded";
  document.title = `lighter profile: ${byId("program").textContent}`;
  byId("process").textContent = [
    process !== null && `process ${process}`, rank !== null && `rank ${rank}`,
    ...devices.map(device => `device ${device.number} (${device.kind})`),
  ].filter(Boolean).join(" \u00b7 ");
  byId("notes").append(...[
    !finished && "The program did not finish, or left by _exit or exec. This is what it had done.",
    signal && `The run was ended by signal ${signal}.`,
    dropped.events && `Detail was dropped: the shaded part of the timeline lacks ${counted(dropped.events, "short event")}. ` +
      "Totals are exact.",
    dropped.history && "Some history of the data was dropped, so there may be more waste than is shown.",
    dropped.places && "Detail was dropped: there are too many places, and the last count as one.",
    totals.hashing_ns > totals.run_ns / 20 &&
      `Hashing the data to find waste took ${share(totals.hashing_ns)}. It shows as gaps beside copies.`,
    report.kernels.some(kernel => !kernel.file) && "Build with -g to get source lines and variables' names.",
  ].filter(Boolean).map(note => element("li", "", note)));
}

function showTotals() {
  const {totals} = report, {kernels, allocations, frees} = totals;
  const copying = sum(transfersOf(totals), "time_ns"), allocating = allocations.time_ns + frees.time_ns;
  byId("totals").append(...[
    ["Run time", timeText(totals.run_ns), counted(totals.constructs.count, "construct")],
    ["Kernels", timeText(kernels.time_ns), `${share(kernels.time_ns)}, ${counted(kernels.count, "launch", "launches")}`],
    ["Transfers", timeText(copying), `${share(copying)}, ${bytesText(sum(transfersOf(totals), "bytes"))}`],
    ["Allocation", timeText(allocating), `${share(allocating)}, ${counted(allocations.count, "time")}`],
    ["Peak device memory", bytesText(totals.peak_bytes), counted(report.devices.length, "device")],
  ].map(([label, figure, detail]) =>
    element("div", "panel", element("p", "label", label), element("b", "", figure), element("p", "label", ...pieces(detail)))));
}

function showLegend() {
  for (const {name, color} of [
    ...WORKS.slice(0, ALLOCATE), {name: "allocate, free", color: "allocate"}, {name: "chosen finding", color: "waste"},
  ]) {
    const swatch = element("i");
    swatch.style.background = `var(--${color})`;
    byId("legend").append(element("li", "", swatch, name));
  }
}

function describeEvent(event) {
  const ns = event.end - event.start, isCopy = event.work >= COPY_IN && event.work <= ON_DEVICE;
  const kernel = event.operations?.find(operation => operation.work === KERNEL);
  return [
    element("p", "", element("b", "", `${WORKS[event.work].name}: `, ...pieces(elided(eventName(event))))),
    element("p", "", ...dotted([placeText(event.subject), `device ${event.device}`, threadName(event.thread, report)])),
    element("p", "", ...dotted([
      `${timeText(ns)} at ${timeText(event.start, 6)}`, event.bytes && bytesText(event.bytes),
      isCopy && event.bytes && ns && bandwidthText(event.bytes, ns), kernel && `kernel ${timeText(kernel.end - kernel.start)}`,
      event.findings.length && `waste: ${[...new Set(event.findings.map(number => kindsByNumber.get(number)))].join(", ")}`,
    ])),
  ];
}

function sourceOf({lines, first_line, line}) {
  if (!lines.length) return element("p", "hint", "The source is not at hand.");
  return element("pre", "", ...lines.map((text, index) => element(
    "div", first_line + index === line ? "marked" : "", element("span", "number", first_line + index), text)));
}

let chosenCard = null;

// Highlights the events of a card, or none.
function choose(card, own = []) {
  chosenCard?.classList.remove("chosen");
  chosenCard = card;
  card?.classList.add("chosen");
  byId("chosen").hidden = !own.length;
  if (card) byId("chosen-name").replaceChildren(
    ...card.querySelector(".title").cloneNode(true).childNodes, " ", piece(counted(own.length, "event")));
  timeline.highlight(own);
}

function returnToCard() {
  chosenCard?.querySelector("button")?.focus({preventScroll: true});
  chosenCard?.scrollIntoView({block: "nearest"});
}

function cardOf(finding) {
  const own = events.filter(event => event.findings.includes(finding.number));
  const fix = finding.fix.split("`").map((part, index) => index % 2 ? element("code", "", part) : part);
  const show = () => {
    choose(card, own);
    byId("canvas").focus({preventScroll: true});
    byId("timeline").scrollIntoView({block: "nearest"});
    timeline.scrollTo(own[0].track);
  };
  const card = element("article", "finding", element("div", "",
    element("p", "title", element("b", "kind", finding.kind), " ", element("code", "item", ...pieces(itemText(finding)))),
    element("p", "", ...dotted([placeText(finding), finding.through && `through ${placeText(finding.through)}`,
                                counted(finding.count, "time"), bytesText(finding.bytes)])),
    element("p", "", "Saves ", element("b", "", timeText(finding.saved_ns)), `, ${share(finding.saved_ns)}`),
    element("p", "fix", element("b", "", "Fix: "), ...fix),
    own.length ? button(show, `Show ${counted(own.length, "event")} on the timeline`)
               : element("p", "hint", "Its events were dropped from the timeline.")), sourceOf(finding));
  card.onclick = click => {
    if (click.target.closest("button") || !getSelection().isCollapsed) return;
    if (card === chosenCard) choose(null);
    else choose(card, own);
  };
  return card;
}

function showFindings() {
  showInBatches(byId("findings"), byId("findings"), cardOf, 10)(findings);
  if (!findings.length) byId("findings").append(element("p", "panel", "No waste was found."));
  byId("back").onclick = returnToCard;
  document.addEventListener("keydown", press => {
    if (press.key !== "Escape") return;
    const isInTimeline = byId("timeline").contains(press.target);
    if (timeline.pinned) {
      if (isInTimeline) byId("canvas").focus({preventScroll: true});
      timeline.pin(null);
    } else {
      if (isInTimeline) returnToCard();
      choose(null);
    }
  });
}

// A table has no room for folders, unless they tell two files apart.
function lineColumn(rows) {
  const baseName = file => file.split("/").pop();
  const namesakes = groupBy(new Set(rows.map(row => row.file)), baseName);
  const shortened = file => namesakes.get(baseName(file)).length > 1 ? file : baseName(file);
  return {name: "line", value: row => placeText({...row, file: shortened(row.file)}), title: placeText};
}

function showFixes() {
  const {groups, totals, gpu_link: link} = report;
  if (!groups.length) return byId("verdict").parentNode.remove();
  const saving = `would save ${timeText(totals.saved_ns)}, ${share(totals.saved_ns)}.`;
  byId("verdict").textContent =
    groups[0].matters ? `Mending all the waste ${saving}` : `Nothing is worth mending: all the waste together ${saving}`;
  if (link) byId("estimate").textContent = `On a GPU it would save an estimated ${timeText(totals.estimated_gpu_ns)}, ` +
    `at ${timeText(link.latency_ns)} a copy and ${link.bytes_per_second / 1e9} GB/s.`;
  const worthwhile = groups.filter(group => group.matters), rest = groups.length - worthwhile.length;
  const table = byId("fixes").parentNode;
  if (rest) table.after(element("p", "hint", `${counted(rest, "fix is", "fixes are")} too small to matter.`));
  if (!worthwhile.length) return table.remove();
  const kindsOf = group => [...new Set(group.findings.map(index => findings[index].kind))].join(", ");
  showTable("fixes", worthwhile, [
    {name: "variable", value: itemText},
    lineColumn(worthwhile),
    {name: "waste", value: kindsOf},
    {name: "fix", value: group => group.fix.replaceAll("`", ""), prose: true},
    link && {name: "GPU estimate", value: group => group.estimated_gpu_ns, format: timeText},
    {name: "saves", value: group => group.saved_ns, format: timeText},
  ].filter(Boolean));
}

function showTables() {
  const copies = (variable, field) => sum(transfersOf(variable), field);
  showTable("kernels", report.kernels, [
    {name: "function", value: kernel => kernel.function || "(unnamed)", title: kernel => kernel.symbol},
    lineColumn(report.kernels),
    {name: "launches", value: kernel => kernel.count, format: countText},
    {name: "each", value: kernel => kernel.time_ns / kernel.count, format: timeText},
    {name: "time", value: kernel => kernel.time_ns, format: timeText},
  ]);
  showTable("variables", report.variables, [
    {name: "variable", value: itemText},
    lineColumn(report.variables),
    {name: "size", value: variable => variable.size_bytes, format: bytesText},
    {name: "allocations", value: variable => variable.allocations.count, format: countText},
    {name: "copies", value: variable => copies(variable, "count"), format: countText},
    {name: "to device", value: variable => variable.to_device.bytes, format: bytesText},
    {name: "from device", value: variable => variable.from_device.bytes, format: bytesText},
    {name: "bandwidth", value: variable => copies(variable, "bytes") / (copies(variable, "time_ns") || Infinity),
      format: bytesPerNs => bandwidthText(bytesPerNs, 1)},
    {name: "time", value: variable => copies(variable, "time_ns") + variable.allocations.time_ns, format: timeText},
  ]);
}

showHeading();
showTotals();
showLegend();
showFixes();
showFindings();
showTables();
byId("timeline").hidden = !events.length;
const timeline = new Timeline(byId("canvas"), makeTracks(report, events), report.totals.span_ns, data.complete_ns);
new Controls(timeline, describeEvent);
