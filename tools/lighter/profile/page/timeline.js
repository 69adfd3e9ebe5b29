// The canvas: its view of the time axis, what it draws, and what lies at a point of it.
//
// Each row is first laid out in columns of one screen pixel. Drawing and pointing both read those,
// so the pointer finds what the eye sees.

const LABELS_WIDTH = 150, AXIS_HEIGHT = 20, SHORTEST_VIEW_NS = 200;
// Within a row, the ticks lie under the bars.
const BAR_TOP = 3, BAR_HEIGHT = 17, TICK_TOP = 21, TICK_HEIGHT = 4;
const NARROWEST_BAR = 3, REACH = 3; // in CSS pixels

class Timeline {
  // After `complete`, short events were dropped.
  constructor(canvas, tracks, span, complete = Infinity) {
    Object.assign(this, {canvas, tracks, complete, span: Math.max(span, SHORTEST_VIEW_NS)});
    this.pen = canvas.getContext("2d");
    this.highlighted = []; // events, in the order of their starts
    this.pinned = null;
    this.onChange = () => {};
    this.height = AXIS_HEIGHT;
    for (const track of tracks) {
      track.top = this.height;
      this.height += track.height;
    }
    canvas.style.height = `${this.height}px`;
    this.showAll();
  }

  get width() { return Math.max(this.canvas.clientWidth - LABELS_WIDTH, 1); }
  get middle() { return this.from + this.length / 2; }
  timeAt(x) { return this.from + (x - LABELS_WIDTH) / this.width * this.length; }
  isInView(event) { return event.end >= this.from && event.start <= this.from + this.length; }

  show(from, length) {
    this.length = Math.min(Math.max(length, SHORTEST_VIEW_NS), this.span);
    this.from = Math.min(Math.max(from, 0), this.span - this.length);
    this.draw();
  }

  showAll() { this.show(0, this.span); }
  centerOn({start, end}, length = this.length) { this.show((start + end - length) / 2, length); }
  fillWith(event) { this.centerOn(event, Math.max((event.end - event.start) * 1.5, SHORTEST_VIEW_NS)); }
  pan(pixels) { this.show(this.from + pixels / this.width * this.length, this.length); }

  // Without a time to hold still, it closes in on what is in view of the pinned event, else on the middle.
  zoom(factor, fixed = null) {
    const {pinned, from, length} = this, {start, end} = pinned && this.isInView(pinned) ? pinned : {start: from, end: Infinity};
    factor = Math.max(factor, SHORTEST_VIEW_NS / length);
    if (fixed !== null) this.show(fixed - (fixed - from) * factor, length * factor);
    else this.centerOn({start: Math.max(start, from), end: Math.min(end, from + length)}, length * factor);
  }

  // Brings one of them into view if none is.
  highlight(events) {
    for (const event of this.highlighted) event.isHighlighted = false;
    for (const event of this.highlighted = events) event.isHighlighted = true;
    if (events.length && !this.pinned?.isHighlighted) this.pinned = null;
    if (events.length && !events.some(event => this.isInView(event))) this.centerOn(events[0]);
    else this.draw();
  }

  pin(event) {
    this.pinned = event;
    if (event && !this.isInView(event)) this.centerOn(event);
    else this.draw();
  }

  // The details may lie over the lowest rows in the window.
  scrollTo({top, height}) {
    const y = this.canvas.getBoundingClientRect().top + top;
    const room = innerHeight - byId("details").offsetHeight;
    if (y < AXIS_HEIGHT) scrollBy(0, y - AXIS_HEIGHT);
    else if (y + height > room) scrollBy(0, y + height - room + 1);
  }

  // An event that is wide enough is the `bar` of its columns. The others add their time to a column's
  // `slices`, one for each kind of work, with the highlighted first. A slice stands for its longest event.
  layOutEvents(track) {
    const {events, longest} = track, {from, columnCount, ratio} = this, scale = columnCount / this.length;
    const columns = track.columns = Array.from({length: columnCount}, () => ({bar: null, slices: []}));
    const last = firstAfter(events, from + this.length);
    track.bars = [];
    track.busy = 0;
    for (let i = firstAfter(events, from - longest - 1), busyTo = 0; i < last; i++) {
      const event = events[i];
      if (event.end < from) continue;
      const left = Math.max((event.start - from) * scale, 0), right = Math.min((event.end - from) * scale, columnCount);
      track.busy += Math.max(right - Math.max(left, busyTo), 0) / columnCount;
      busyTo = Math.max(busyTo, right);
      if (right - left >= NARROWEST_BAR * ratio) {
        track.bars.push({event, left: Math.round(left), right: Math.round(right)});
        for (let x = Math.round(left); x < Math.round(right); x++) columns[x].bar = event;
        continue;
      }
      let x = Math.min(Math.floor(left), columnCount - 1);
      do {
        const share = Math.min(right, x + 1) - Math.max(left, x);
        const slice = columns[x].slices[event.isHighlighted ? 0 : event.work + 1] ??= {share: 0, most: 0, event};
        slice.share += share;
        if (share > slice.most) Object.assign(slice, {most: share, event});
      } while (++x < right);
    }
    for (const column of columns) {
      column.slices = column.slices.filter(Boolean);
      const whole = Math.max(column.slices.reduce((total, slice) => total + slice.share, 0), 1);
      let bottom = BAR_TOP + BAR_HEIGHT;
      for (const slice of column.slices) slice.top = bottom -= slice.height = slice.share / whole * BAR_HEIGHT;
    }
  }

  // Each column has the most that was in use during it.
  layOutLevels(track) {
    const {levels} = track, {from, length, columnCount} = this;
    let next = firstAfter(levels, from), level = next ? levels[next - 1].level : 0;
    track.columns = Array.from({length: columnCount}, (_, x) => {
      let most = level;
      for (; next < levels.length && levels[next].start <= from + (x + 1) / columnCount * length; next++)
        most = Math.max(most, level = levels[next].level);
      return {level: most};
    });
  }

  // `x` and `y` are in CSS pixels from the canvas's corner.
  columnAt(x, y) {
    const track = this.tracks.find(({top, height}) => y >= top && y < top + height);
    const index = Math.floor(x * this.ratio) - this.firstColumn;
    return track?.columns[index] ? {track, index, column: track.columns[index]} : {};
  }

  // The bar at that point; else a highlighted event within reach; else the slice there, or the nearest.
  eventAt(x, y) {
    const {track, index, column} = this.columnAt(x, y);
    if (!track?.events) return null;
    y -= track.top;
    if (column.bar && y < TICK_TOP) return column.bar;
    const near = [column];
    for (let step = 1; step <= REACH * this.ratio; step++)
      near.push(...[track.columns[index - step], track.columns[index + step]].filter(Boolean));
    const highlighted = near.flatMap(({slices, bar}) => [slices[0]?.event, bar]).find(event => event?.isHighlighted);
    const {slices = [], bar = null} = near.find(each => each.slices.length || each.bar) ?? {};
    const slice = slices.find(({top, height}) => y >= top && y < top + height) ??
      [...slices].sort((one, other) => other.share - one.share)[0];
    return highlighted ?? slice?.event ?? bar;
  }

  color(name) { return this.colors[name] ??= getComputedStyle(this.canvas).getPropertyValue(`--${name}`); }

  draw() {
    const {canvas, pen} = this, ratio = this.ratio = window.devicePixelRatio;
    this.colors = {};
    canvas.width = Math.round(canvas.clientWidth * ratio);
    canvas.height = Math.round(this.height * ratio);
    this.firstColumn = Math.round(LABELS_WIDTH * ratio);
    this.columnCount = Math.max(canvas.width - this.firstColumn, 1);
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (const track of this.tracks) {
      if (track.levels) this.layOutLevels(track);
      else this.layOutEvents(track);
      this.drawLabel(track);
    }
    pen.translate(this.firstColumn / ratio, 0);
    this.shadeIncomplete();
    this.drawAxis();
    for (const track of this.tracks) {
      if (track.levels) this.drawLevels(track);
      else this.drawEvents(track);
    }
    if (this.pinned) this.drawPin();
    this.onChange();
  }

  drawLabel({label, top, peak, busy}) {
    const {pen} = this;
    pen.fillStyle = this.color("rule");
    if (label) pen.fillRect(0, top, LABELS_WIDTH + this.width, 1);
    pen.fillStyle = this.color("text");
    pen.fillText(label, 2, top + 12, LABELS_WIDTH - 42);
    pen.fillStyle = this.color("faint");
    if (peak) pen.fillText(`peak ${bytesText(peak)}`, 2, top + 27);
    pen.textAlign = "right";
    if (busy !== undefined) pen.fillText(percentText(busy), LABELS_WIDTH - 6, top + 12);
    pen.textAlign = "left";
  }

  // Or the run would seem to fall idle there.
  shadeIncomplete() {
    const {pen, width} = this, left = Math.max((this.complete - this.from) / this.length * width, 0);
    pen.fillStyle = this.color("marked");
    if (left < width) pen.fillRect(left, 0, width - left, this.height);
  }

  drawAxis() {
    const {pen, from, length, width} = this;
    const least = length / width * 110, decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find(factor => factor * decade >= least);
    const digits = Math.max(Math.ceil(Math.log10((from + length) / step)) + 1, 3);
    pen.fillStyle = this.color("faint");
    pen.fillText("busy", -6 - pen.measureText("busy").width, 10);
    for (let tick = Math.ceil(from / step); tick * step < from + length; tick++) {
      const x = Math.round((tick * step - from) / length * width), text = timeText(tick * step, digits);
      pen.fillStyle = this.color("rule");
      pen.fillRect(x, 4, 1, this.height);
      pen.fillStyle = this.color("faint");
      if (x + 4 + pen.measureText(text).width <= width) pen.fillText(text, x + 4, 10);
    }
  }

  dipFor(event) {
    this.pen.fillStyle = this.color(event.isHighlighted ? "waste" : WORKS[event.work].color);
    this.pen.globalAlpha = this.highlighted.length && !event.isHighlighted ? 0.3 : 1;
  }

  drawEvents({columns, bars, top}) {
    const {pen, ratio} = this;
    columns.forEach(({slices, bar}, x) => {
      for (const slice of bar ? [] : slices) {
        this.dipFor(slice.event);
        pen.fillRect(x / ratio, top + slice.top, 1 / ratio, slice.height);
      }
    });
    for (const {event, left, right} of bars) {
      const width = (right - left) / ratio;
      this.dipFor(event);
      pen.fillRect(left / ratio, top + BAR_TOP, width - (width > 8), BAR_HEIGHT);
      if (width > 30) this.drawName(event, left / ratio + 4, top + BAR_TOP + BAR_HEIGHT / 2 + 1, width - 8);
    }
    pen.fillStyle = this.color("faint");
    pen.globalAlpha = this.highlighted.length ? 0.2 : 0.55;
    columns.forEach(({slices}, x) => slices.length && pen.fillRect(x / ratio, top + TICK_TOP, 1 / ratio, TICK_HEIGHT - 1));
    pen.fillStyle = this.color("waste");
    pen.globalAlpha = 1;
    columns.forEach(({slices}, x) =>
      slices[0]?.event.isHighlighted && pen.fillRect(Math.max(x / ratio - 1, 0), top + TICK_TOP, 3, TICK_HEIGHT));
  }

  drawName(event, x, y, room) {
    const {pen} = this, whole = eventName(event), isDim = pen.globalAlpha < 1;
    let name = whole;
    for (let kept = Math.min(whole.length, Math.floor(room / 4)); pen.measureText(name).width > room; kept--)
      name = `${whole.slice(0, kept)}\u2026`;
    pen.globalAlpha = 1;
    pen.fillStyle = isDim ? this.color("faint") : event.isHighlighted ? this.color("panel")
      : event.work === CONSTRUCT ? this.color("text") : event.work === COPY_OUT ? "#000" : "#fff";
    pen.fillText(name, x, y);
  }

  drawLevels({columns, peak, top, height}) {
    const {pen, ratio} = this;
    pen.fillStyle = this.color("memory");
    columns.forEach(({level}, x) => {
      const tall = peak && Math.ceil(Math.min(level / peak, 1) * (height - 6));
      pen.fillRect(x / ratio, top + height - 1 - tall, 1 / ratio, tall);
    });
  }

  // A frame around the pinned event, and thinner ones around the rest of its construct.
  drawPin() {
    const {pen, pinned, from, width} = this, scale = width / this.length, construct = pinned.construct ?? pinned;
    pen.strokeStyle = this.color("text");
    for (const event of new Set([pinned, construct, ...construct.operations ?? []])) {
      const left = Math.max((event.start - from) * scale, 0), right = Math.min((event.end - from) * scale, width);
      if (!this.isInView(event) || (event !== pinned && right - left < NARROWEST_BAR)) continue;
      const margin = event === pinned ? 2 : 0;
      pen.lineWidth = event === pinned ? 2 : 1;
      pen.strokeRect(left - margin, event.track.top + BAR_TOP - margin, right - left + 2 * margin, BAR_HEIGHT + 2 * margin);
    }
  }
}
