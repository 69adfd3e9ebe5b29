// The canvas: its view of the time axis, drawing, and the mouse and keys.

const LABELS_WIDTH = 130, AXIS_HEIGHT = 20, SHORTEST_VIEW_NS = 200;

class Timeline {
  constructor(canvas, tracks, span, describe) {
    Object.assign(this, {canvas, tracks, span: Math.max(span, SHORTEST_VIEW_NS), describe});
    this.pen = canvas.getContext("2d");
    this.highlighted = null; // a finding's number
    this.height = AXIS_HEIGHT;
    for (const track of tracks) {
      track.top = this.height;
      this.height += track.height;
    }
    canvas.style.height = `${this.height}px`;
    this.listen();
    this.show(0, this.span);
  }

  get width() { return Math.max(this.canvas.clientWidth - LABELS_WIDTH, 1); }
  timeAt(x) { return this.from + (x - LABELS_WIDTH) / this.width * this.length; }

  show(from, length) {
    this.length = Math.min(Math.max(length, SHORTEST_VIEW_NS), this.span);
    this.from = Math.min(Math.max(from, 0), this.span - this.length);
    this.draw();
  }

  zoom(factor, fixed = this.from + this.length / 2) {
    factor = Math.max(factor, SHORTEST_VIEW_NS / this.length);
    this.show(fixed - (fixed - this.from) * factor, this.length * factor);
  }

  pan(pixels) { this.show(this.from + pixels / this.width * this.length, this.length); }

  // Brings one of its events into view if none is.
  highlight(number) {
    this.highlighted = number;
    const own = this.tracks.flatMap(track => track.events?.filter(event => event.findings.includes(number)) ?? []);
    const isInView = event => event.end >= this.from && event.start <= this.from + this.length;
    this.show(!own.length || own.some(isInView) ? this.from : own[0].start - this.length / 2, this.length);
    return own.length;
  }

  color(name) { return this.style.getPropertyValue(`--${name}`); }

  draw() {
    const {canvas, pen} = this, ratio = window.devicePixelRatio;
    this.style = getComputedStyle(canvas);
    canvas.width = canvas.clientWidth * ratio;
    canvas.height = this.height * ratio;
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (const track of this.tracks) this.drawLabel(track);
    pen.translate(LABELS_WIDTH, 0);
    this.drawAxis();
    for (const track of this.tracks) {
      if (track.levels) this.drawLevels(track);
      else this.drawEvents(track);
    }
    byId("view").textContent = `${timeText(this.length)} of ${timeText(this.span)}`;
  }

  drawLabel({label, top, peak}) {
    if (!label) return;
    const {pen} = this;
    pen.fillStyle = this.color("rule");
    pen.fillRect(0, top, LABELS_WIDTH + this.width, 1);
    pen.fillStyle = this.color("text");
    pen.fillText(label, 0, top + 12);
    pen.fillStyle = this.color("faint");
    if (peak) pen.fillText(`peak ${bytesText(peak)}`, 0, top + 27);
  }

  drawAxis() {
    const {pen, from, length, width} = this;
    const least = length / width * 110, decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find(factor => factor * decade >= least);
    const digits = Math.max(Math.ceil(Math.log10((from + length) / step)) + 1, 3);
    for (let tick = Math.ceil(from / step); tick * step < from + length; tick++) {
      const x = Math.round((tick * step - from) / length * width);
      pen.fillStyle = this.color("rule");
      pen.fillRect(x, 4, 1, this.height);
      pen.fillStyle = this.color("faint");
      pen.fillText(timeText(tick * step, digits), x + 4, 10);
    }
  }

  drawEvents(track) {
    const colors = WORKS.map(work => this.color(work.color)), waste = this.color("waste");
    const isHighlighting = this.highlighted !== null;
    this.pen.globalAlpha = isHighlighting ? 0.3 : 1;
    this.drawBars(track, event => colors[event.work]);
    this.pen.globalAlpha = 1;
    if (isHighlighting) this.drawBars(track, event => event.findings.includes(this.highlighted) && waste);
  }

  // No more than one bar for each column of pixels, which is what keeps a large profile quick.
  drawBars({events, longest, top, height}, colorOf) {
    const {pen, from, width} = this, scale = width / this.length, last = firstAfter(events, from + this.length);
    let drawnTo = 0;
    for (let i = firstAfter(events, from - longest - 1); i < last; i++) {
      const event = events[i], color = event.end >= from && colorOf(event);
      const left = Math.max(Math.floor((event.start - from) * scale), 0);
      const right = Math.max(Math.min(Math.round((event.end - from) * scale), width), left + 1);
      if (!color || right <= drawnTo) continue;
      drawnTo = right;
      pen.fillStyle = color;
      pen.fillRect(left, top + 3, right - left - (right - left > 4), height - 5);
      if (right - left > 30) this.drawName(event, left + 4, top + height / 2 + 1, right - left - 8);
    }
  }

  drawName(event, x, y, room) {
    let name = eventName(event).slice(0, room / 4);
    while (this.pen.measureText(name).width > room) name = name.slice(0, -1);
    this.pen.fillStyle = event.work === CONSTRUCT ? this.color("text") : "#fff";
    this.pen.fillText(name, x, y);
  }

  // Each column shows the most that was in use during it.
  drawLevels({levels, peak, top, height}) {
    const {pen, from, length, width} = this;
    let next = firstAfter(levels, from), level = next ? levels[next - 1].level : 0;
    pen.fillStyle = this.color("memory");
    for (let x = 0; x < width && peak; x++) {
      let most = level;
      for (; next < levels.length && levels[next].start < from + (x + 1) / width * length; next++)
        most = Math.max(most, level = levels[next].level);
      const tall = Math.ceil(most / peak * (height - 6));
      pen.fillRect(x, top + height - 1 - tall, 1, tall);
    }
  }

  trackAt({offsetX, offsetY}) {
    return offsetX < LABELS_WIDTH ? null : this.tracks.findLast(track => track.top <= offsetY);
  }

  // The nearest one within a few pixels.
  eventAt(pointer) {
    const {events = [], longest} = this.trackAt(pointer) ?? {}, time = this.timeAt(pointer.offsetX);
    let nearest = null, reach = 3 * this.length / this.width;
    for (let i = firstAfter(events, time - reach - longest); i < events.length && events[i].start <= time + reach; i++) {
      const distance = Math.max(events[i].start - time, time - events[i].end, 0);
      if (distance <= reach) [nearest, reach] = [events[i], distance];
    }
    return nearest;
  }

  textAt(pointer) {
    const levels = this.trackAt(pointer)?.levels, event = this.eventAt(pointer);
    if (!levels) return event ? this.describe(event) : "";
    return `${bytesText(levels[firstAfter(levels, this.timeAt(pointer.offsetX)) - 1]?.level ?? 0)} in use`;
  }

  showTooltip(pointer) {
    const tooltip = byId("tooltip");
    tooltip.textContent = this.textAt(pointer);
    tooltip.hidden = !tooltip.textContent;
    tooltip.style.left = "0";
    tooltip.style.left = `${Math.max(Math.min(pointer.clientX + 12, innerWidth - tooltip.offsetWidth - 20), 0)}px`;
    tooltip.style.top = `${pointer.clientY + 16}px`;
  }

  turnWheel(wheel) {
    if (wheel.offsetX < LABELS_WIDTH) return;
    wheel.preventDefault();
    const unit = wheel.deltaMode ? 30 : 1;
    if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) this.pan(wheel.deltaX * unit);
    else this.zoom(Math.exp(wheel.deltaY * unit / 400), this.timeAt(wheel.offsetX));
    this.showTooltip(wheel);
  }

  pressKey(press) {
    const zoom = {"+": 0.5, "=": 0.5, "-": 2}[press.key], pan = {ArrowLeft: -1, ArrowRight: 1}[press.key];
    if (press.ctrlKey || press.metaKey || press.altKey) return;
    if (zoom) this.zoom(zoom);
    if (pan) this.pan(pan * this.width / 5);
  }

  listen() {
    const {canvas} = this;
    let draggedAt = null;
    canvas.addEventListener("wheel", wheel => this.turnWheel(wheel), {passive: false});
    canvas.onkeydown = press => this.pressKey(press);
    canvas.onpointerdown = pointer => {
      draggedAt = pointer.clientX;
      if (pointer.isTrusted) canvas.setPointerCapture(pointer.pointerId);
    };
    canvas.onpointerup = canvas.onpointercancel = () => draggedAt = null;
    canvas.onpointerleave = () => byId("tooltip").hidden = true;
    canvas.onpointermove = pointer => {
      if (draggedAt === null) return this.showTooltip(pointer);
      this.pan(draggedAt - pointer.clientX);
      draggedAt = pointer.clientX;
    };
    canvas.ondblclick = pointer => {
      const event = this.eventAt(pointer);
      if (event) this.show(event.start - (event.end - event.start) / 4, (event.end - event.start) * 1.5);
    };
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.show(0, this.span);
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }
}
