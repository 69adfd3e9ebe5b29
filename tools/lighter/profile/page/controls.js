// The timeline's pointer, wheel, keys and buttons, its tooltip, and the details of the pinned event.

const SHORTEST_DRAG = 4; // in pixels; less is a click

// The event that has this time, else the one nearest to it.
function nearestTo(events, time) {
  const next = firstAfter(events, time), before = events[next - 1], after = events[next];
  return before && (!after || time - before.end <= after.start - time) ? before : after;
}

class Controls {
  // `describe` gives an event's lines, as elements.
  constructor(timeline, describe) {
    Object.assign(this, {timeline, describe, canvas: timeline.canvas});
    this.pointer = null; // its last event, while it is over the canvas
    this.drag = null;
    this.detailed = null; // the event whose details are shown
    timeline.onChange = () => this.refresh();
    this.listenToPointer();
    this.canvas.addEventListener("wheel", wheel => this.turnWheel(wheel), {passive: false});
    byId("timeline").addEventListener("keydown", press => this.pressKey(press));
    byId("zoom-in").onclick = () => timeline.zoom(0.5);
    byId("zoom-out").onclick = () => timeline.zoom(2);
    byId("zoom-all").onclick = () => timeline.showAll();
    byId("previous").onclick = () => this.step(timeline.highlighted, -1);
    byId("next").onclick = () => this.step(timeline.highlighted, 1);
    addEventListener("scroll", () => this.showTooltip());
    new ResizeObserver(() => timeline.draw()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => timeline.draw();
    this.refresh();
  }

  refresh() {
    const {length, span, pinned} = this.timeline;
    byId("view").textContent = `${timeText(length)} of ${timeText(span)}`;
    if (pinned !== this.detailed) this.showDetails(pinned);
    this.showTooltip();
  }

  showDetails(event) {
    const lines = event ? this.describe(event) : [];
    const related = event?.construct ?? event?.operations?.find(operation => operation.work === KERNEL);
    if (related) lines[0].append(button(() => this.goTo(related), `Go to its ${WORKS[related.work].name}`));
    if (byId("pinned").contains(document.activeElement)) this.canvas.focus({preventScroll: true});
    byId("pinned").replaceChildren(...lines);
    byId("help").hidden = Boolean(event);
    this.detailed = event;
  }

  pointOf({clientX, clientY}) {
    const {left, top} = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  linesAt(pointer) {
    if (document.elementFromPoint(pointer.clientX, pointer.clientY) !== this.canvas) return [];
    const point = this.pointOf(pointer), event = this.timeline.eventAt(...point);
    const level = this.timeline.columnAt(...point).column?.level;
    return event ? this.describe(event) : level === undefined ? [] : [`${bytesText(level)} in use`];
  }

  // Also when the view or the page moves under a pointer that rests.
  showTooltip() {
    const {pointer} = this, tooltip = byId("tooltip"), {clientWidth, clientHeight} = document.documentElement;
    tooltip.replaceChildren(...pointer && !this.drag?.hasMoved ? this.linesAt(pointer) : []);
    tooltip.hidden = !tooltip.firstChild;
    if (tooltip.hidden) return;
    const {offsetWidth, offsetHeight} = tooltip, below = pointer.clientY + 18;
    tooltip.style.left = `${Math.max(Math.min(pointer.clientX + 12, clientWidth - offsetWidth - 4), 0)}px`;
    tooltip.style.top = `${below + offsetHeight <= clientHeight ? below : pointer.clientY - offsetHeight - 10}px`;
  }

  listenToPointer() {
    const {canvas, timeline} = this;
    const follow = pointer => {
      this.pointer = pointer;
      this.showTooltip();
    };
    canvas.onpointerdown = pointer => {
      if (pointer.button || !pointer.isPrimary) return;
      this.drag = {x: pointer.clientX, hasMoved: false};
      canvas.setPointerCapture(pointer.pointerId);
    };
    canvas.onpointermove = pointer => {
      const {drag} = this;
      if (!pointer.isPrimary) return;
      if (!drag || !(drag.hasMoved ||= Math.abs(drag.x - pointer.clientX) >= SHORTEST_DRAG)) return follow(pointer);
      timeline.pan(drag.x - pointer.clientX);
      drag.x = pointer.clientX;
    };
    canvas.onpointerup = pointer => {
      if (this.drag && !this.drag.hasMoved) timeline.pin(timeline.eventAt(...this.pointOf(pointer)));
      this.drag = null;
      follow(pointer);
    };
    canvas.onpointercancel = () => follow(this.drag = null);
    canvas.onpointerleave = () => follow(null);
    // Its own position is rounded, and so may be another event's than that of its clicks.
    canvas.ondblclick = () => {
      if (timeline.pinned) timeline.fillWith(timeline.pinned);
    };
  }

  // The plain wheel is the page's. A touchpad's pinch comes as the wheel with Ctrl.
  turnWheel(wheel) {
    const {timeline} = this, unit = wheel.deltaMode ? 30 : 1, isSideways = Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY);
    const turn = (isSideways ? wheel.deltaX : wheel.deltaY) * unit, [x] = this.pointOf(wheel);
    if (wheel.ctrlKey || wheel.metaKey) timeline.zoom(Math.exp(turn / 200), timeline.timeAt(Math.max(x, LABELS_WIDTH)));
    else if (isSideways || wheel.shiftKey) timeline.pan(turn);
    else return;
    wheel.preventDefault();
  }

  goTo(event) {
    if (!event) return;
    this.timeline.pin(event);
    this.timeline.scrollTo(event.track);
  }

  // To the pinned event's neighbour among these; if it is not one of them, to the first in view.
  step(events, direction) {
    const {pinned, from} = this.timeline, index = events.indexOf(pinned);
    this.goTo(index >= 0 ? events[index + direction] : events.find(event => event.end >= from) ?? events.at(-1));
  }

  changeRow(direction) {
    const {pinned, tracks} = this.timeline, rows = tracks.filter(track => track.events);
    const row = rows[rows.indexOf(pinned.track) + direction];
    if (row) this.goTo(nearestTo(row.events, (pinned.start + pinned.end) / 2));
  }

  pinFirst() {
    const {timeline} = this, {highlighted, tracks, middle} = timeline;
    if (highlighted.length) return this.step(highlighted, 1);
    const nearest = tracks.filter(track => track.events).map(track => nearestTo(track.events, middle));
    this.goTo(nearest.find(event => timeline.isInView(event)) ?? nearest[0]);
  }

  actionOf({key, shiftKey, target}) {
    const {timeline} = this, {pinned, highlighted} = timeline;
    const zoom = {"+": 0.5, "=": 0.5, "-": 2}[key], turn = {n: 1, p: -1}[key];
    const across = {ArrowLeft: -1, ArrowRight: 1}[key], down = {ArrowUp: -1, ArrowDown: 1}[key];
    if (zoom) return () => timeline.zoom(zoom);
    if (key === "0") return () => timeline.showAll();
    if (turn && highlighted.length) return () => this.step(highlighted, turn);
    if (across && pinned && !shiftKey) return () => this.step(pinned.track.events, across);
    if (across) return () => timeline.pan(across * timeline.width / 5);
    if (down && pinned) return () => this.changeRow(down);
    if (key === "Enter" && target === this.canvas) return () => pinned ? timeline.fillWith(pinned) : this.pinFirst();
    return null;
  }

  // Every other key stays the browser's.
  pressKey(press) {
    const action = !press.ctrlKey && !press.metaKey && !press.altKey && this.actionOf(press);
    if (!action) return;
    press.preventDefault();
    action();
  }
}
