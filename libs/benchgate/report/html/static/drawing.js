// Draws a chart as SVG with D3 (BSD licence, copyright Michael Bostock). style.css gives it its colours.
"use strict";

const MOST_DOTS = 120;
const LABEL_HEIGHT = 16;
const LABEL_ROWS = 2;
const TONES = { regressed: "bad", improved: "good", blessed: "blessed", insufficient: "doubt" };

// Draws everything anew, and returns the scales, the plot's edges, and the cursor for the caller to move.
function paint(plot, drawing, lines, amount) {
  const svg = d3.select(plot).select("svg");
  svg.selectAll("*").remove();
  const points = lines.flat();
  const area = {
    top: drawing.marks.length ? LABEL_HEIGHT * Math.min(LABEL_ROWS, drawing.marks.length) + 4 : 10,
    bottom: plot.clientHeight - 24,
    right: plot.clientWidth - (drawing.candidate ? 58 : 0),
    width: plot.clientWidth,
  };
  const y = d3.scale.linear().domain(valueDomain(drawing, points)).range([area.bottom, area.top]);
  area.left = drawValueAxis(svg, y, area, amount);
  const [first, last] = d3.extent(points, (point) => point.x);
  const x = d3.scale.linear().domain([first - 0.5, last + 0.5]).range([area.left, area.right]);
  const view = { svg, x, y, area };

  drawCommitAxis(view, points);
  drawBands(view, drawing);
  drawMarks(view, drawing.marks);
  if (drawing.candidate) drawLimits(view, drawing);
  drawing.tracks.forEach((_, index) => drawTrack(view, lines[index], index));
  if (drawing.candidate) drawCandidate(view, points.at(-1), drawing.candidate.kind);

  const cursor = svg.append("g").attr({ class: "cursor", visibility: "hidden" });
  cursor.append("line").attr({ y1: area.top, y2: area.bottom });
  cursor.append("circle");
  return { ...view, cursor };
}

// The lowest and highest value to show. Bands and limits do not take a positive series below zero.
function valueDomain({ tracks, candidate, size }, points) {
  const values = points.map((point) => point.y);
  const floor = d3.min(values) >= 0 ? 0 : -Infinity;
  const bands = tracks.flatMap((track) => track.bands.flatMap(({ low, high }) => [low, high]));
  const others = [candidate?.baseline, candidate?.limit, ...bands].filter(Number.isFinite).map((value) => value / size);
  const [low, high] = d3.extent([...values, ...others.filter((value) => value >= floor)]);
  const isFlat = high - low <= 1e-10 * Math.abs(high);
  const margin = isFlat ? Math.abs(high) / 20 || 1 : 0;
  return [Math.max(low - margin, floor), high + margin];
}

// Rounds the scale's ends to its ticks, and returns the width of the labels.
function drawValueAxis(svg, y, area, amount) {
  const count = Math.round((area.bottom - area.top) / 40);
  const axis = d3.svg.axis().scale(y.nice(count)).orient("left").ticks(count).tickSize(0).tickPadding(8);
  const group = svg.append("g").attr("class", "axis values").call(axis.tickFormat((value) => amount(value, 12)));
  const left = Math.min(Math.ceil(group.node().getBBox().width), area.width / 2);
  group.attr("transform", `translate(${left},0)`).selectAll("line").attr("x2", area.right - left);
  return left;
}

// Names measured commits at about even distances.
function drawCommitAxis({ svg, x, area }, points) {
  const names = new Map(points.map((point) => [point.x, point.name]));
  const places = [...names.keys()].sort(d3.ascending);
  const count = Math.max(1, Math.floor(area.width / 190));
  const even = d3.range(count + 1).map((step) => d3.interpolateRound(places[0], places.at(-1))(step / count));
  const ticks = [...new Set(even.map((wanted) => places[d3.bisectLeft(places, wanted)]))];
  const group = svg.append("g").attr("class", "axis commits");
  group.append("line").attr({ x1: area.left, x2: area.right, y1: area.bottom, y2: area.bottom });
  const taken = [];
  for (const place of ticks.reverse()) {
    const label = group.append("text").attr("y", area.bottom + 18).text(names.get(place).slice(0, 12));
    if (!placeLabel(label, x(place), [area.left, area.width], taken)) label.remove();
  }
}

// Centres a label as near to `at` as the edges allow. Returns false if it would touch a span that is `taken`.
function placeLabel(label, at, [from, to], taken) {
  const size = label.node().getComputedTextLength();
  const left = Math.max(from, Math.min(at - size / 2, to - size));
  if (taken.some(([start, end]) => left <= end + 8 && left + size >= start - 8)) return false;
  taken.push([left, left + size]);
  label.attr("x", left);
  return true;
}

function drawBands({ svg, x, y }, { tracks, size }) {
  const inside = y.copy().clamp(true);
  tracks.forEach((track, index) => {
    for (const { from, to, low, high } of track.bands) {
      const [top, bottom] = [inside(high / size), inside(low / size)];
      const box = { x: x(from), width: x(to) - x(from), y: top, height: bottom - top };
      svg.append("rect").attr({ class: `band track${index % 4}`, ...box });
    }
  });
}

// Open findings get their labels first. A label that finds no space shows in the readout alone.
function drawMarks({ svg, x, area }, marks) {
  const inside = x.copy().clamp(true);
  const rows = d3.range(LABEL_ROWS).map(() => []);
  for (const mark of [...marks].reverse().sort((one, other) => other.isOpen - one.isOpen)) {
    const [from, at, to] = [mark.from, mark.x, mark.to].map(inside);
    const group = svg.append("g").attr("class", `mark ${mark.isOpen ? (TONES[mark.kind] ?? "") : "closed"}`);
    group.append("rect").attr({ x: from, width: to - from, y: area.top, height: area.bottom - area.top });
    group.append("line").attr({ x1: at, x2: at, y1: area.top, y2: area.bottom });
    const label = group.append("text").text(mark.label);
    const row = rows.findIndex((taken) => placeLabel(label, at, [0, area.width], taken));
    if (row < 0) label.remove();
    else label.attr("y", area.top - 5 - row * LABEL_HEIGHT);
  }
}

// The baseline and the value that blocks. Their labels move apart when the lines are close.
function drawLimits({ svg, y, area }, { candidate, size }) {
  const limits = [["baseline", candidate.baseline, ""], ["blocks", candidate.limit, "bad"]];
  const heights = limits.map(([, value]) => y(value / size));
  limits.forEach(([label, value, tone], index) => {
    const [height, gap] = [heights[index], heights[index] - heights[1 - index]];
    if (value === null || height > area.bottom + 1) return;
    const nudge = (Math.sign(gap) || 2 * index - 1) * Math.max(0, (13 - Math.abs(gap)) / 2);
    const group = svg.append("g").attr("class", `limit ${tone}`);
    group.append("line").attr({ x1: area.left, x2: area.right, y1: height, y2: height });
    group.append("text").attr({ x: area.right + 5, y: height + nudge, dy: "0.32em" }).text(label);
  });
}

function drawTrack({ svg, x, y }, points, index) {
  const pixels = points.map((point) => [x(point.x), y(point.y)]);
  const group = svg.append("g").attr("class", `track track${index % 4}`);
  group.append("path").attr("d", d3.svg.line()(pixels));
  if (points.length <= MOST_DOTS) {
    for (const [cx, cy] of pixels) group.append("circle").attr({ cx, cy, r: 2.5 });
  }
}

function drawCandidate({ svg, x, y }, point, kind) {
  const transform = `translate(${x(point.x)},${y(point.y)})`;
  svg.append("path").attr({ class: `candidate ${TONES[kind] ?? ""}`, transform, d: "M0,-8L8,0L0,8L-8,0Z" });
}

function moveCursor({ cursor, x, y }, point) {
  cursor.attr({ visibility: "visible", transform: `translate(${x(point.x)},0)` });
  cursor.select("circle").attr({ cy: y(point.y), r: point.run ? 5 : 11 });
}
