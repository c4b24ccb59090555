// Draws each figure from the JSON inside it, and lets the pointer and the keyboard explore it.
"use strict";

const AROUND_A_JUMP = 80; // commits
const DRAG_PIXELS = 6;
const WIDE_RANGE = 20; // levels further apart than this factor start on a log axis

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// The commits by their position on the branch.
function commitsOf({ commits: own, tags, tracks }) {
  const [commits, drawn] = [own ?? SHARED_COMMITS, new Set(tracks.flatMap(({ x }) => x))]; // a static site shares them
  return new Map(commits.x.map((x, index) => [x, {
    x,
    id: commits.ids[index],
    name: commits.names[index],
    subject: commits.subjects[index],
    date: commits.times[index] > 0 && commits.times[index] < 2 ** 32 ? new Date(1000 * commits.times[index]).toISOString().slice(0, 10) : "",
    tags: tags.filter((tag) => tag.x === x).map(({ name }) => name),
  }]).filter(([x]) => own || drawn.has(x)));
}

// A list of points for each track, and one for a check's candidate.
function pointsOf({ tracks, candidate, size }, commits) {
  const lines = tracks.map((track, line) =>
    track.x.map((x, index) => ({
      ...commits.get(x),
      line,
      y: track.y[index] / size,
      run: track.runs?.[index],
      runCount: track.runCounts?.[index],
      where: tracks.length > 1 ? track.label : "",
    })));
  if (candidate) {
    const [first, last] = d3.extent([...commits.keys()]);
    const x = last + Math.max(1, Math.round((last - first) / 20));
    const subject = ["this change", candidate.move].filter(Boolean).join(": ");
    const own = { id: candidate.commit, name: candidate.name, subject, tags: [], isCandidate: true };
    lines.push([{ x, y: candidate.y / size, line: tracks.length, ...own }]);
  }
  return lines;
}

function formatter({ isRatio, suffix }) {
  const number = (value, digits, more) => value.toLocaleString("en-US", { maximumSignificantDigits: digits, ...more });
  if (!isRatio) return (y, digits) => number(y, digits) + suffix;
  return (y, digits) => `${number(+(100 * (y - 1)).toFixed(6), digits - 2, { signDisplay: "exceptZero" })}%`;
}

// The readout's text and links for a point.
function describe(point, drawing, amount) {
  const href = drawing.forge + encodeURIComponent(point.id);
  const link = drawing.forge ? { href, rel: "noreferrer" } : {};
  const parts = [element("b", amount(point.y, 4)), " at "];
  parts.push(element(drawing.forge ? "a" : "span", point.name, { className: "hash", ...link }));
  const marks = drawing.marks.filter(({ x }) => x === point.x).map(({ note }) => note);
  const median = point.runCount > 1 ? `median of ${point.runCount} runs` : "";
  const isNew = drawing.scannedTo !== null && point.x > drawing.scannedTo && !point.isCandidate;
  const facts = [point.subject, ...point.tags, point.date, point.where, median, ...marks, isNew && "not yet scanned"];
  for (const text of facts.filter(Boolean)) parts.push(` · ${text}`);
  const runs = document.querySelector("main").dataset.runs;
  if (runs && point.run) {
    const href = runs.replace(/RUN(?=\?)/, () => encodeURIComponent(point.run));
    parts.push(" · ", element("a", "run", { href }));
  }
  return parts;
}

class Figure {
  constructor(figure, number) {
    this.drawing = JSON.parse(figure.querySelector("script").textContent);
    [this.figure, this.plot, this.readout] = [figure, ...figure.querySelectorAll(".plot, .readout")];
    this.commits = commitsOf(this.drawing);
    this.lines = pointsOf(this.drawing, this.commits);
    this.amount = formatter(this.drawing);
    this.controls = figure.querySelector(".controls");
    this.suffix = number ? number + 1 : ""; // of its own keys in the address
    this.canBeLog = this.lines.flat().every(({ y }) => y > 0);
    const [low, high] = d3.extent(this.lines.flatMap((line) => withoutSpikes(line.map(({ y }) => y))));
    this.startsAsLog = this.canBeLog && !this.drawing.candidate && high > WIDE_RANGE * low;
  }

  own(key) {
    return view.chosen.getAll(key + this.suffix);
  }

  get isLog() {
    return this.canBeLog && (this.own("log")[0] ?? `${+this.startsAsLog}`) === "1";
  }

  isHidden(line) {
    return this.own("hide").includes(this.drawing.tracks[line]?.label);
  }

  start() {
    view.redraws.push(() => this.redraw());
    this.redraw();
    new ResizeObserver(() => this.plot.clientWidth === this.scene?.area.width || this.redraw()).observe(this.plot);
    this.listenToPointer();
    this.listenToKeys();
    this.figure.querySelectorAll(".legend button").forEach((button, line) => {
      const [label, key] = [this.drawing.tracks[line].label, `hide${this.suffix}`];
      const others = () => this.own("hide").filter((each) => each !== label);
      button.onclick = () => view.change({ [key]: this.isHidden(line) ? others() : [...others(), label] });
    });
    if (this.controls) this.listenToControls();
  }

  redraw() {
    if (!this.plot.clientWidth) return; // it is hidden
    const all = this.lines.flat();
    const [first, last] = this.controls ? view.span().map((index) => view.commits[index].x) : d3.extent(all, ({ x }) => x);
    const [start, end] = d3.extent(all, ({ x }) => x);
    const isWhole = !(view.chosen.has("from") || view.chosen.has("to"));
    const range = isWhole ? [start, end] : [first, last];
    const lines = this.lines.map((line, index) =>
      this.isHidden(index) ? [] : line.filter(({ x }) => x >= range[0] && x <= range[1]));
    const choices = { range, isLog: this.isLog, showsOutliers: this.own("outliers").length > 0 };
    this.points = lines.flat().sort((one, other) => one.x - other.x);
    this.scene = paint(this.plot, this.drawing, lines, this.amount, choices);
    const at = view.find(view.chosen.get("at"));
    const held = this.points.filter(({ id }) => id === (this.controls ? at : this.point)?.id);
    const point = held.find(({ line }) => line === this.point?.line) ?? held[0];
    const owned = this.points.filter(({ line }) => !this.drawing.tracks[line]?.isOther);
    const own = owned.find(({ x }) => x === owned.at(-1).x); // of the first line, which the heading speaks of
    this.choose(point ?? own ?? this.points.at(-1), Boolean(point));
    this.showChoices(choices, isWhole);
  }

  showChoices({ isLog, showsOutliers }, isWhole) {
    this.figure.querySelectorAll(".legend button").forEach((button, line) => (button.ariaPressed = !this.isHidden(line)));
    if (!this.controls) return;
    const { log, outliers, earlier, later, out, all } = this.controls.elements;
    const [first, last] = view.span();
    Object.assign(log, { ariaPressed: isLog, hidden: !this.canBeLog });
    Object.assign(outliers, { ariaPressed: showsOutliers, hidden: !this.scene.hasOutliers });
    [earlier.disabled, later.disabled] = [first === 0, last === view.commits.length - 1];
    out.disabled = all.disabled = isWhole;
  }

  choose(point, isPointedAt = true) {
    this.point = point;
    this.readout.replaceChildren(...(point ? describe(point, this.drawing, this.amount) : ["No result is in view."]));
    if (point && isPointedAt) moveCursor(this.scene, point);
  }

  hold(point) {
    this.choose(point);
    if (this.controls && point) view.change({ at: point.name });
  }

  // Mostly by commit, and among a commit's lines by height.
  nearest({ offsetX, offsetY }) {
    const away = this.points.map(({ x, y }) => 10 * Math.abs(this.scene.x(x) - offsetX) + Math.abs(this.scene.y(y) - offsetY));
    return this.points[away.indexOf(d3.min(away))];
  }

  // A mouse selects a range, or pans with Shift. A finger pans. A click holds a commit, to reach its links.
  listenToPointer() {
    const { plot } = this;
    let [drag, isHeld] = [null, false];
    const width = () => this.scene.area.right - this.scene.area.left;
    plot.onpointerenter = () => (isHeld = false);
    plot.onpointerdown = (event) => {
      if (event.button) return;
      drag = { from: event.offsetX, span: view.span(), pans: event.shiftKey || event.pointerType === "touch" };
      plot.setPointerCapture(event.pointerId);
    };
    plot.onpointermove = (event) => {
      if (drag && this.controls) drag.hasMoved ||= Math.abs(event.offsetX - drag.from) > DRAG_PIXELS;
      if (!drag?.hasMoved) return isHeld || this.choose(this.nearest(event));
      if (drag.pans) view.pan((drag.from - event.offsetX) / width(), drag.span);
      else showSelection(this.scene, drag.from, event.offsetX);
    };
    plot.onpointerup = (event) => {
      if (drag && !drag.hasMoved) {
        isHeld = true;
        this.hold(this.nearest(event));
      } else if (drag && !drag.pans) {
        const positions = view.commits.map(({ x }) => x);
        const [first, end] = d3.extent([drag.from, event.offsetX]).map((at) => d3.bisect(positions, this.scene.x.invert(at)));
        view.show(first, end - first);
      }
      drag = null;
    };
    plot.onpointercancel = () => (drag = null);
    if (!this.controls) return;
    plot.ondblclick = () => view.show(0, Infinity);
    // A plain wheel scrolls the page. A pinch on a touchpad arrives as a wheel with Ctrl.
    plot.addEventListener("wheel", (event) => {
      if (event.ctrlKey) view.zoom(event.deltaY < 0 ? 0.85 : 1 / 0.85, (event.offsetX - this.scene.area.left) / width());
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX / width());
      else return;
      event.preventDefault();
    }, { passive: false });
  }

  listenToKeys() {
    this.plot.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }[event.key];
      const factor = this.controls && { "+": 0.5, "=": 0.5, "-": 2, 0: 1e9 }[event.key];
      if (!(step || factor) || event.altKey || event.metaKey || event.ctrlKey) return;
      event.preventDefault();
      if (factor) return view.zoom(factor);
      const points = this.lines.flat().filter(({ line }) => !this.isHidden(line)).sort((one, other) => one.x - other.x);
      const point = points[Math.min(Math.max(points.indexOf(this.point) + step, 0), points.length - 1)];
      if (point && !this.points.includes(point)) view.jump(view.find(point.id));
      this.hold(point);
    };
  }

  listenToControls() {
    const { elements } = this.controls;
    const actions = {
      earlier: () => view.pan(-0.5),
      later: () => view.pan(0.5),
      in: () => view.zoom(0.5),
      out: () => view.zoom(2),
      all: () => view.show(0, Infinity),
      log: () => view.change({ [`log${this.suffix}`]: this.isLog === this.startsAsLog && `${+!this.isLog}` }),
      outliers: () => view.change({ [`outliers${this.suffix}`]: !this.own("outliers").length && "1" }),
    };
    for (const [name, action] of Object.entries(actions)) elements[name].onclick = action;
    this.controls.onsubmit = (event) => {
      event.preventDefault();
      const commit = view.find(elements.commit.value);
      if (commit) view.jump(commit, AROUND_A_JUMP);
      else this.readout.replaceChildren(`No commit with a result here matches “${elements.commit.value.trim()}”.`);
    };
  }
}

{
  const figures = [...document.querySelectorAll("figure.chart")].map((figure, number) => new Figure(figure, number));
  const shared = new Map(figures.filter(({ controls }) => controls).flatMap(({ commits }) => [...commits]));
  view.commits = [...shared.values()].sort((one, other) => one.x - other.x);
  view.tags = figures[0]?.drawing.tags ?? [];
  figures.forEach((figure) => figure.start());
}
