// The recorded events, sorted into the rows of the timeline.

// In the order of lt_work, and of lt_place_kind.
const [CONSTRUCT, KERNEL, COPY_IN, COPY_OUT, ON_DEVICE, ALLOCATE, FREE, LEVEL] = Array(8).keys();
const WORKS = [
  {name: "construct", color: "construct"}, {name: "kernel", color: "kernel"},
  {name: "to device", color: "in"}, {name: "from device", color: "out"},
  {name: "on device", color: "within"}, {name: "allocate", color: "allocate"},
  {name: "free", color: "allocate"},
];
const CONSTRUCTS = ["target", "enter data", "exit data", "target update", "routine"];

const ROW_HEIGHT = 26;

const byStart = (one, other) => one.start - other.start;

function groupBy(list, keyOf) {
  const groups = new Map();
  for (const each of list) {
    const key = keyOf(each);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(each);
  }
  return groups;
}

// Gives each operation its `construct`, and each construct its `operations`. A deferred construct's
// work outlasts its bar, so this goes by the order of recording, where a construct follows its work.
// Only allocations may come earlier than the end of a previous construct, and they lie within the bar.
function linkConstructs(events) {
  for (const own of groupBy(events, event => `${event.thread} ${event.subject.construct}`).values()) {
    const constructs = own.filter(event => event.work === CONSTRUCT).sort(byStart);
    let next = null;
    for (const event of own.reverse()) {
      if (event.work === CONSTRUCT) next = event;
      if (event.work === CONSTRUCT || event.work === LEVEL) continue;
      const around = event.work === ALLOCATE && constructs[firstAfter(constructs, event.start) - 1];
      event.construct = around?.end >= event.start ? around : next?.start <= event.start ? next : null;
      if (event.construct) (event.construct.operations ??= []).push(event);
    }
  }
}

// In the order of their starts.
function readEvents({events, subjects}) {
  const read = events.map(([start, duration, work, index, device, thread, bytes, level, waste]) => {
    const subject = subjects[index];
    const findings = subject.findings.filter(([bit]) => waste & bit).map(([, number]) => number);
    return {start, end: start + duration, work, subject, device, thread, bytes, level, findings,
      construct: null, operations: null, track: null, isHighlighted: false};
  });
  linkConstructs(read);
  return read.sort(byStart);
}

// Events that overlap go into different lanes, as far as there are any.
function laneTracks(label, events) {
  const MOST_LANES = 8, lanes = [];
  for (const event of events) {
    let lane = lanes.find(each => each.end <= event.start);
    if (!lane && lanes.length < MOST_LANES)
      lanes.push(lane = {label: lanes.length ? "" : label, height: ROW_HEIGHT, events: [], end: -Infinity, longest: 0});
    lane ??= lanes[MOST_LANES - 1];
    lane.events.push(event);
    event.track = lane;
    lane.end = Math.max(lane.end, event.end);
    lane.longest = Math.max(lane.longest, event.end - event.start);
  }
  return lanes;
}

function deviceTracks({number, peak_bytes}, events) {
  const of = (...works) => events.filter(event => works.includes(event.work));
  const levels = of(ALLOCATE, FREE, LEVEL).map(({end, level}) => ({start: end, level})).sort(byStart);
  return [
    ...laneTracks(`device ${number} kernels`, of(KERNEL)),
    ...laneTracks(`device ${number} data`, of(COPY_IN, COPY_OUT, ON_DEVICE, ALLOCATE, FREE)),
    {label: `device ${number} memory`, height: 48, levels, peak: peak_bytes},
  ];
}

// The lists are in the order of their starts. The index of the first that starts after `time`.
function firstAfter(list, time) {
  let low = 0, high = list.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (list[middle].start <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

const threadName = (id, {process}) => id === process ? "main thread" : `thread ${id}`;

function makeTracks(report, events) {
  const MOST_THREADS = 32;
  const byDevice = groupBy(events, event => event.device);
  const threads = [...groupBy(events.filter(event => event.work === CONSTRUCT), event => event.thread)];
  threads.sort(([one], [other]) => (other === report.process) - (one === report.process) || one - other);
  return [
    ...report.devices.flatMap(device => deviceTracks(device, byDevice.get(device.number) ?? [])),
    ...threads.slice(0, MOST_THREADS).flatMap(([id, own]) => laneTracks(threadName(id, report), own)),
    ...laneTracks("other threads", threads.slice(MOST_THREADS).flatMap(([, own]) => own).sort(byStart)),
  ];
}

// A function often has several kernels, so the line is part of a name.
function eventName({work, subject}) {
  const line = subject.line ? `:${subject.line}` : "";
  if (work > KERNEL) return itemText(subject);
  if (work === KERNEL) return (subject.function || "(unnamed)") + line;
  return CONSTRUCTS[subject.kind] + (subject.function && ` ${subject.function}`) + line;
}
