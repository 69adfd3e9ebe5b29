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

function readEvents({events, subjects}) {
  return events.map(([start, duration, work, index, device, thread, bytes, level, waste]) => {
    const subject = subjects[index];
    const findings = subject.findings.filter(([bit]) => waste & bit).map(([, number]) => number);
    return {start, end: start + duration, work, subject, device, thread, bytes, level, findings};
  });
}

function groupBy(events, key) {
  const groups = new Map();
  for (const event of events) {
    if (!groups.has(event[key])) groups.set(event[key], []);
    groups.get(event[key]).push(event);
  }
  return groups;
}

// Events that overlap go into different lanes, as far as there are any.
function laneTracks(label, events) {
  const MOST_LANES = 8, lanes = [];
  for (const event of events.sort((one, other) => one.start - other.start)) {
    let lane = lanes.find(each => each.end <= event.start);
    if (!lane && lanes.length < MOST_LANES)
      lanes.push(lane = {label: lanes.length ? "" : label, height: 22, events: [], end: -Infinity, longest: 0});
    lane ??= lanes[MOST_LANES - 1];
    lane.events.push(event);
    lane.end = Math.max(lane.end, event.end);
    lane.longest = Math.max(lane.longest, event.end - event.start);
  }
  return lanes;
}

function deviceTracks({number, peak_bytes}, events) {
  const of = (...works) => events.filter(event => works.includes(event.work));
  const levels = of(ALLOCATE, FREE, LEVEL).map(({end, level}) => ({start: end, level}));
  levels.sort((one, other) => one.start - other.start);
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

function makeTracks({devices, process}, events) {
  const MOST_THREADS = 32;
  const byDevice = groupBy(events, "device");
  const threads = [...groupBy(events.filter(event => event.work === CONSTRUCT), "thread")];
  return [
    ...devices.flatMap(device => deviceTracks(device, byDevice.get(device.number) ?? [])),
    ...threads.slice(0, MOST_THREADS).flatMap(
      ([id, own]) => laneTracks(id === process ? "main thread" : `thread ${id}`, own)),
    ...laneTracks("other threads", threads.slice(MOST_THREADS).flatMap(([, own]) => own)),
  ];
}

function eventName({work, subject}) {
  if (work === CONSTRUCT) return CONSTRUCTS[subject.construct];
  return work === KERNEL ? subject.function : subject.item;
}
