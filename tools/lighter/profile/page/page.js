// Fills the page from its data.

const data = JSON.parse(byId("data").textContent), {report} = data;
const findings = report.findings.map((finding, index) => ({...finding, ...data.findings[index]}));
const kindsByNumber = new Map(findings.map(finding => [finding.number, finding.kind]));

const sum = (tallies, field) => tallies.reduce((total, tally) => total + tally[field], 0);
const transfersOf = owner => [owner.to_device, owner.from_device, owner.on_device];
const share = ns => `${Math.round(100 * ns / report.totals.run_ns)}% of the run`;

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
    dropped.events && `Detail was dropped: the timeline lacks ${countText(dropped.events)} short events. Totals are exact.`,
    dropped.history && "Some history of the data was dropped, so there may be more waste than is shown.",
    dropped.places && "Detail was dropped: there are too many places, and the last count as one.",
    totals.hashing_ns > totals.run_ns / 20 &&
      `Hashing the data to find waste took ${share(totals.hashing_ns)}. It shows as gaps after copies.`,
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
    element("div", "panel", element("p", "label", label), element("b", "", figure), element("p", "label", detail))));
}

function showLegend() {
  for (const {name, color} of [...WORKS.slice(0, FREE), {name: "chosen finding", color: "waste"}]) {
    const swatch = element("i");
    swatch.style.background = `var(--${color})`;
    byId("legend").append(element("li", "", swatch, name));
  }
}

function describeEvent(event) {
  const ns = event.end - event.start, isCopy = event.work >= COPY_IN && event.work <= ON_DEVICE;
  return [
    `${WORKS[event.work].name}: ${eventName(event) || "(unnamed)"}`, placeText(event.subject),
    [timeText(ns), event.bytes && bytesText(event.bytes), isCopy && bandwidthText(event.bytes, ns)].filter(Boolean).join(", "),
    ...event.findings.map(number => `waste: ${kindsByNumber.get(number)}`),
  ].join("\n");
}

function sourceOf({lines, first_line, line}) {
  if (!lines.length) return element("p", "hint", "The source is not at hand.");
  return element("pre", "", ...lines.map((text, index) => element(
    "div", first_line + index === line ? "marked" : "", element("span", "number", first_line + index), text)));
}

function choose(card, finding) {
  const wasChosen = card.ariaPressed === "true";
  for (const other of document.querySelectorAll(".finding")) other.ariaPressed = other === card && !wasChosen;
  const shown = timeline.highlight(wasChosen ? null : finding.number);
  card.querySelector(".shown").textContent = wasChosen ? "" : `${counted(shown, "event")} on the timeline`;
}

function cardOf(finding) {
  const fix = finding.fix.split("`").map((part, index) => index % 2 ? element("code", "", part) : part);
  const card = element("div", "finding", element("div", "",
    element("p", "", element("b", "kind", finding.kind), element("code", "item", itemText(finding))),
    element("p", "", `${placeText(finding)} \u00b7 ${counted(finding.count, "time")} \u00b7 ${bytesText(finding.bytes)}`),
    element("p", "", "Saves ", element("b", "", timeText(finding.saved_ns)), `, ${share(finding.saved_ns)}`),
    element("p", "fix", element("b", "", "Fix: "), ...fix),
    element("p", "hint shown")), sourceOf(finding));
  Object.assign(card, {role: "button", tabIndex: 0, ariaPressed: false});
  card.onclick = () => choose(card, finding);
  card.onkeydown = press => press.key === "Enter" && choose(card, finding);
  return card;
}

// A large program has thousands of rows, so they come a batch at a time.
function showSome(parent, list, make) {
  const BATCH = 50, more = element("button");
  let shown = 0;
  more.onclick = () => {
    parent.append(...list.slice(shown, shown += BATCH).map(make));
    more.textContent = `Show more of ${countText(list.length)}`;
    more.hidden = shown >= list.length;
  };
  parent.after(more);
  more.onclick();
}

function showTable(id, headings, rows, cellsOf) {
  const rowOf = (tag, cells) => element("tr", "", ...cells.map(cell => element(tag, "", cell)));
  byId(id).append(rowOf("th", headings));
  showSome(byId(id), rows, row => rowOf("td", [placeText(row), ...cellsOf(row)]));
}

function showTables() {
  showTable("kernels", ["line", "function", "launches", "each", "time"], report.kernels, kernel =>
    [kernel.function, countText(kernel.count), timeText(kernel.time_ns / kernel.count), timeText(kernel.time_ns)]);
  showTable("variables", ["line", "variable", "allocations", "copies", "to device", "from device", "bandwidth", "time"],
    report.variables, variable => {
      const copies = transfersOf(variable), ns = sum(copies, "time_ns");
      return [itemText(variable), countText(variable.allocations.count), countText(sum(copies, "count")),
        bytesText(variable.to_device.bytes), bytesText(variable.from_device.bytes),
        bandwidthText(sum(copies, "bytes"), ns), timeText(ns + variable.allocations.time_ns)];
    });
}

showHeading();
showTotals();
showLegend();
showSome(byId("findings"), findings, cardOf);
if (!findings.length) byId("findings").append(element("p", "panel", "No waste was found."));
showTables();
const timeline = new Timeline(byId("canvas"), makeTracks(report, readEvents(data)), report.totals.span_ns, describeEvent);
