// What benchgate adds to a Chart.js line chart: noise bands, marks, limits and the cursor.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const toneOf = (kind) =>
  colour({ regressed: "bad", improved: "good", blessed: "track2", insufficient: "doubt" }[kind] ?? "text");

const LABEL_HEIGHT = 16;
const LABEL_ROWS = 2;

function painted(ctx, style, paint) {
  ctx.save();
  Object.assign(ctx, style);
  paint();
  ctx.restore();
}

function drawLine(ctx, strokeStyle, dash, x1, y1, x2, y2) {
  painted(ctx, { strokeStyle, lineWidth: 1 }, () => {
    ctx.setLineDash(dash);
    ctx.beginPath();
    ctx.moveTo(x1, y1);
    ctx.lineTo(x2, y2);
    ctx.stroke();
  });
}

function drawBands({ ctx, chartArea: area, scales: { x, y } }, drawing) {
  const inside = (value) => Math.min(Math.max(y.getPixelForValue(value), area.top), area.bottom);
  drawing.tracks.forEach((track, index) => {
    painted(ctx, { fillStyle: colour(`track${index % 4}`), globalAlpha: 0.16 }, () => {
      for (const band of track.bands) {
        const [left, right] = [x.getPixelForValue(band.from), x.getPixelForValue(band.to)];
        const top = inside(band.high / drawing.size);
        ctx.fillRect(left, top, right - left, inside(band.low / drawing.size) - top);
      }
    });
  });
}

// Open findings get the room for labels first. A label that finds none shows in the readout alone.
function drawMarks({ ctx, width, chartArea: area, scales: { x } }, drawing) {
  const taken = Array.from({ length: LABEL_ROWS }, () => []);
  for (const mark of [...drawing.marks].reverse().sort((one, other) => other.isOpen - one.isOpen)) {
    const tone = mark.isOpen ? toneOf(mark.kind) : colour("muted");
    const [from, at, to] = [mark.from, mark.x, mark.to].map((position) =>
      Math.min(Math.max(x.getPixelForValue(position), area.left), area.right));
    painted(ctx, { fillStyle: tone, globalAlpha: 0.1 }, () => ctx.fillRect(from, area.top, to - from, area.height));
    painted(ctx, { fillStyle: tone, font: `600 12px ${Chart.defaults.font.family}` }, () => {
      const size = ctx.measureText(mark.label).width;
      const left = Math.max(0, Math.min(at - size / 2, width - size));
      const row = taken.findIndex((spans) => spans.every(([start, end]) => left > end + 8 || left + size < start - 8));
      if (row >= 0) {
        taken[row].push([left, left + size]);
        ctx.fillText(mark.label, left, area.top - 5 - row * LABEL_HEIGHT);
      }
    });
    drawLine(ctx, tone, mark.isOpen ? [] : [3, 3], at, area.top, at, area.bottom);
  }
}

function drawLimits({ ctx, chartArea: area, scales: { y } }, { candidate, size }) {
  const limits = [["baseline", candidate.baseline, colour("muted")], ["blocks", candidate.limit, colour("bad")]];
  const heights = limits.map(([, value]) => y.getPixelForValue(value / size));
  limits.forEach(([label, value, tone], index) => {
    if (value === null) return;
    const [height, gap] = [heights[index], heights[index] - heights[1 - index]];
    drawLine(ctx, tone, [5, 4], area.left, height, area.right, height);
    const nudge = (Math.sign(gap) || 2 * index - 1) * Math.max(0, (13 - Math.abs(gap)) / 2);
    painted(ctx, { fillStyle: tone, textBaseline: "middle", font: `12px ${Chart.defaults.font.family}` }, () =>
      ctx.fillText(label, area.right + 5, height + nudge));
  });
}

function drawCursor({ ctx, chartArea: area, scales: { x, y } }, point) {
  const [across, down] = [x.getPixelForValue(point.x), y.getPixelForValue(point.y)];
  drawLine(ctx, colour("muted"), [1, 3], across, area.top, across, area.bottom);
  painted(ctx, { strokeStyle: colour("text"), lineWidth: 1.5 }, () => {
    ctx.beginPath();
    ctx.arc(across, down, point.run ? 5 : 11, 0, 2 * Math.PI);
    ctx.stroke();
  });
}

function overlays(drawing, cursor) {
  return {
    id: "overlays",
    beforeDatasetsDraw(chart) {
      drawBands(chart, drawing);
      drawMarks(chart, drawing);
      if (drawing.candidate) drawLimits(chart, drawing);
    },
    afterDatasetsDraw(chart) {
      if (cursor()) drawCursor(chart, cursor());
    },
  };
}
