// Draws a chart as SVG with D3 (BSD licence, copyright Michael Bostock). history.css gives it its colours.
"use strict";

const MOST_DOTS = 120;
const LABEL_HEIGHT = 16;
const LABEL_ROWS = 2;
const COLOURS = 8;
const OUTLIER_SPANS = 2; // a lone value is off the chart when it is this many heights from all the rest
const TONES = { regressed: "bad", improved: "good", blessed: "blessed", insufficient: "doubt" };

// Draws everything anew, and returns the scales, the plot's edges, and the cursor for the caller to move.
function paint(plot, drawing, lines, amount, { range: [first, last], isLog, showsOutliers }) {
  const svg = d3.select(plot).select("svg");
  svg.selectAll("*").remove();
  const points = lines.flat();
  const isInView = ({ x }) => x >= first && x <= last;
  const marks = drawing.marks.filter(isInView);
  const tags = drawing.tags.filter(isInView);
  const hasDates = points.some(({ date }) => date);
  const area = {
    top: drawing.marks.length ? LABEL_HEIGHT * Math.min(LABEL_ROWS, drawing.marks.length) + 4 : 12,
    tagRoom: tags.length ? LABEL_HEIGHT : 0, // under the axis
    bottom: plot.clientHeight - (hasDates ? 38 : 24) - (tags.length ? LABEL_HEIGHT : 0),
    right: plot.clientWidth - (drawing.candidate ? 58 : 0),
    width: plot.clientWidth,
  };
  const reference = drawing.reference?.from <= last && lines[drawing.reference.track].length ? drawing.reference : null;
  const usual = usualValues(lines, isLog);
  const others = [drawing.candidate?.baseline, drawing.candidate?.limit, reference?.from >= first && reference.y];
  const shown = showsOutliers ? points.map(({ y }) => y) : usual;
  const domain = valueDomain(shown, others.filter(Number.isFinite).map((value) => value / drawing.size), isLog);
  const y = (isLog ? d3.scale.log() : d3.scale.linear()).domain(domain).range([area.bottom, area.top]).clamp(true);
  area.left = drawValueAxis(svg, y, area, amount, isLog);
  const x = d3.scale.linear().domain([first - 0.5, last + 0.5]).range([area.left, area.right]);
  const scene = { svg, x, y, area, hasOutliers: usual.length < points.length };

  drawCommitAxis(scene, points);
  if (drawing.scannedTo !== null && drawing.scannedTo < last && !drawing.candidate) drawUnscanned(scene, drawing.scannedTo);
  drawTags(scene, tags);
  drawing.tracks.forEach(({ bands = [] }, index) => lines[index].length && drawBands(scene, bands, index, drawing.size));
  drawMarks(scene, marks);
  if (drawing.candidate) drawLimits(scene, drawing);
  drawing.tracks.forEach(({ isOther }, index) => drawTrack(scene, lines[index], index, isOther));
  if (reference) drawReference(scene, reference, drawing.size);
  if (drawing.candidate) drawCandidate(scene, points.at(-1), drawing.candidate.kind);

  const cursor = svg.append("g").attr({ class: "cursor", visibility: "hidden" });
  cursor.append("line").attr({ y1: area.top, y2: area.bottom });
  cursor.append("circle");
  const selection = svg.append("rect").attr({ class: "selection", y: area.top, height: area.bottom - area.top });
  return { ...scene, cursor, selection };
}

// Each value as the median of itself and its neighbours. Two in a row are a level, and stay.
function withoutSpikes(values) {
  const around = (index) => values.slice(...(index ? index < values.length - 1 ? [index - 1, index + 2] : [-3] : [0, 3]));
  return values.length < 5 ? values : values.map((_, index) => d3.median(around(index)));
}

// The values without lone ones that would flatten all the others.
function usualValues(lines, isLog) {
  const scaled = isLog ? Math.log : (value) => value;
  const lasting = lines.flatMap((line) => withoutSpikes(line.map(({ y }) => scaled(y))));
  const [low, high] = d3.extent(lasting);
  const room = OUTLIER_SPANS * Math.max(high - low, isLog ? 0.05 : Math.abs(high) / 20);
  return lines.flat().map(({ y }) => y).filter((y) => scaled(y) >= low - room && scaled(y) <= high + room);
}

// The lowest and highest value to show. Limits do not take a positive series below zero.
function valueDomain(values, others, isLog) {
  const floor = isLog ? Number.MIN_VALUE : d3.min(values) >= 0 ? 0 : -Infinity;
  const [low, high] = d3.extent([...(values.length ? values : [1]), ...others.filter((value) => value >= floor)]);
  const isFlat = high - low <= 1e-10 * Math.abs(high);
  if (isLog) return [-1, 1].map((sign) => (sign < 0 ? low : high) * (isFlat ? 1.05 : (high / low) ** 0.04) ** sign);
  const margin = isFlat ? Math.abs(high) / 20 || 1 : 0;
  return [Math.max(low - margin, floor), high + margin];
}

// Round values at least a label's height apart: small multiples of powers of ten, or even steps on a short axis.
function logTicks(y, count) {
  const [low, high] = y.domain();
  const decades = d3.range(Math.floor(Math.log10(low)), Math.log10(high) + 1);
  const choices = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map((steps) =>
    decades.flatMap((decade) => steps.map((step) => step * 10 ** decade)).filter((tick) => tick >= low && tick <= high));
  if (choices[0].length < 4) return d3.scale.linear().domain([low, high]).ticks(count);
  const ticks = choices.find(({ length }) => length <= count + 2) ?? choices.at(-1);
  return ticks.filter((_, index) => index % Math.ceil(ticks.length / (count + 2)) === 0);
}

// Rounds a linear scale's ends to its ticks, and returns the width of the labels.
function drawValueAxis(svg, y, area, amount, isLog) {
  const count = Math.round((area.bottom - area.top) / 44);
  const ticks = isLog ? logTicks(y, count) : y.nice(count).ticks(count);
  const axis = d3.svg.axis().scale(y).orient("left").tickValues(ticks).tickSize(0).tickPadding(8);
  const group = svg.append("g").attr("class", "axis values").call(axis.tickFormat((value) => amount(value, 12)));
  const left = Math.min(Math.ceil(group.node().getBBox().width), area.width / 2);
  group.attr("transform", `translate(${left},0)`).selectAll("line").attr("x2", area.right - left);
  return left;
}

// Names measured commits at about even distances, with their dates.
function drawCommitAxis({ svg, x, area }, points) {
  const commits = new Map(points.map((point) => [point.x, point]));
  const places = [...commits.keys()].sort(d3.ascending);
  const count = Math.max(1, Math.floor(area.width / 170));
  const even = d3.range(count + 1).map((step) => d3.interpolateRound(places[0], places.at(-1))(step / count));
  const ticks = places.length ? [...new Set(even.map((wanted) => places[d3.bisectLeft(places, wanted)]))] : [];
  const group = svg.append("g").attr("class", "axis commits");
  group.append("line").attr({ x1: area.left, x2: area.right, y1: area.bottom, y2: area.bottom });
  const taken = [[], []];
  for (const place of ticks.reverse()) {
    const { date, name } = commits.get(place);
    [date, name.slice(0, 12)].filter(Boolean).every((text, row) => {
      const label = group.append("text").attr({ y: area.bottom + area.tagRoom + 18 + 14 * row, class: row ? "under" : null }).text(text);
      return placeLabel(label, x(place), [area.left, area.width], taken[row]) || !label.remove();
    });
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

// A rectangle's left edge and width, as far as it is in view.
function across(x, from, to) {
  const [left, right] = [from, to].map(x.copy().clamp(true));
  return { x: left, width: right - left };
}

function drawBands({ svg, x, y }, bands, index, size) {
  for (const { from, to, low, high } of bands) {
    const box = { ...across(x, from, to), y: y(high / size), height: y(low / size) - y(high / size) };
    if (box.width) svg.append("rect").attr({ class: `band line${index % COLOURS}`, ...box });
  }
}

function drawUnscanned({ svg, x, area }, scannedTo) {
  const group = svg.append("g").attr("class", "unscanned");
  group.append("rect").attr({ ...across(x, scannedTo + 0.5, Infinity), y: area.top, height: area.bottom - area.top });
  group.append("text").attr({ x: area.right - 4, y: area.top + 14, "text-anchor": "end" }).text("not yet scanned");
}

// The newest tags get their labels first.
function drawTags({ svg, x, area }, tags) {
  const taken = [];
  for (const tag of [...tags].reverse()) {
    const group = svg.append("g").attr("class", "tag");
    group.append("line").attr({ x1: x(tag.x), x2: x(tag.x), y1: area.bottom - 3, y2: area.bottom + 4 });
    const label = group.append("text").attr("y", area.bottom + 16).text(tag.name.slice(0, 20));
    if (!placeLabel(label, x(tag.x), [area.left, area.right], taken)) label.remove();
  }
}

// The level that today's is compared with, from the commit that left it.
function drawReference({ svg, x, y, area }, { from, y: value, label: text }, size) {
  const [level, low, high] = [value / size, ...y.domain()];
  if (level < low || level > high) return;
  const group = svg.append("g").attr("class", "reference");
  const start = across(x, from, from).x;
  group.append("line").attr({ x1: start, x2: area.right, y1: y(level), y2: y(level) });
  const label = group.append("text").attr("y", y(level) - 5).text(text);
  placeLabel(label, start + 48, [area.left, area.right], []);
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
    const row = rows.findIndex((taken) => placeLabel(label, at, [area.left, area.width], taken));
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

// A value that is off the chart is an arrowhead at the edge.
function drawTrack({ svg, x, y }, points, index, isOther) {
  if (!points.length) return;
  const pixels = points.map((point) => [x(point.x), y(point.y)]);
  const group = svg.append("g").attr("class", `track line${index % COLOURS}`).classed("other", Boolean(isOther));
  group.append("path").attr("d", d3.svg.line()(pixels));
  const [low, high] = y.domain();
  pixels.forEach(([cx, cy], place) => {
    const beyond = (points[place].y < low) - (points[place].y > high);
    if (beyond) group.append("polygon").attr("points", [cx - 5, cy, cx + 5, cy, cx, cy + 8 * beyond]);
    else if (points.length <= MOST_DOTS) group.append("circle").attr({ cx, cy, r: 2.5 });
  });
}

function drawCandidate({ svg, x, y }, point, kind) {
  const transform = `translate(${x(point.x)},${y(point.y)})`;
  svg.append("path").attr({ class: `candidate ${TONES[kind] ?? ""}`, transform, d: "M0,-8L8,0L0,8L-8,0Z" });
}

function moveCursor({ cursor, x, y }, point) {
  cursor.attr({ visibility: "visible", transform: `translate(${x(point.x)},0)` });
  cursor.select("circle").attr({ cy: y(point.y), r: point.isCandidate ? 11 : 5 });
}

function showSelection({ selection, x }, one, other) {
  selection.attr(across(x, ...d3.extent([one, other]).map(x.invert)));
}
