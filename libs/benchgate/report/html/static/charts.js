// Draws each figure from the JSON inside it, and lets the pointer and the keyboard pick a commit.
"use strict";

// As in the legend's style, so that colour is not all that tells tracks apart.
const STROKES = [{}, { borderDash: [6, 3] }, { borderDash: [2, 2] }, { borderWidth: 3 }];
const MOST_DOTS = 120;

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

function pointsOf({ tracks, candidate, size }) {
  const lines = tracks.map((track) =>
    track.x.map((x, index) => ({
      x,
      y: track.y[index] / size,
      commit: track.commits[index],
      name: track.names[index],
      subject: track.subjects[index],
      run: track.runs[index],
      runCount: track.runCounts[index],
      where: tracks.length > 1 ? track.label : "",
    })));
  if (candidate) {
    const [first, last] = [Math.min(...tracks.map(({ x }) => x[0])), Math.max(...tracks.map(({ x }) => x.at(-1)))];
    const x = last + Math.max(1, Math.round((last - first) / 20));
    const subject = ["this change", candidate.move].filter(Boolean).join(": ");
    lines.push([{ x, y: candidate.y / size, commit: candidate.commit, name: candidate.name, subject }]);
  }
  return lines;
}

function datasets(drawing, lines) {
  return lines.map((data, index) => {
    if (index === drawing.tracks.length) {
      const tone = toneOf(drawing.candidate.kind);
      return { data, pointStyle: "rectRot", pointRadius: 7, backgroundColor: tone, borderColor: tone, clip: false };
    }
    const tone = colour(`track${index % 4}`);
    const pointRadius = data.length <= MOST_DOTS ? 2 : 0;
    return { data, pointRadius, borderWidth: 1.5, borderColor: tone, backgroundColor: tone, ...STROKES[index % 4] };
  });
}

function scales(drawing, points, amount) {
  const ticks = { color: colour("muted") };
  const limits = [drawing.candidate?.baseline, drawing.candidate?.limit].filter(Number.isFinite);
  const bands = drawing.tracks.flatMap((track) => track.bands.flatMap(({ low, high }) => [low, high]));
  const isPositive = points.every(({ y }) => y >= 0);
  const reach = [...limits, ...bands].map((value) => value / drawing.size).filter((y) => y >= 0 || !isPositive);
  const names = new Map(points.map(({ x, name }) => [x, name]));
  const places = [...names.keys()];
  return {
    x: {
      type: "linear",
      min: places[0] - 0.5,
      max: places.at(-1) + 0.5,
      grid: { display: false },
      border: { color: colour("rule") },
      ticks: { ...ticks, maxRotation: 0, align: "inner", callback: (x) => names.get(x)?.slice(0, 12) },
      afterBuildTicks(axis) {
        const count = Math.max(1, Math.floor(axis.chart.width / 190));
        const even = Array.from({ length: count + 1 }, (_, step) => places[0] + (step * (places.at(-1) - places[0])) / count);
        const measured = even.map((wanted) => places.find((x) => x >= wanted) ?? places.at(-1));
        axis.ticks = [...new Set(measured)].map((value) => ({ value }));
      },
    },
    y: {
      suggestedMin: reach.length ? Math.min(...reach) : undefined,
      suggestedMax: reach.length ? Math.max(...reach) : undefined,
      grid: { color: colour("rule"), tickLength: 0 },
      border: { display: false },
      ticks: { ...ticks, maxTicksLimit: 10, autoSkip: false, padding: 8, callback: (y) => amount(y, 12) },
    },
  };
}

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function describe(point, drawing, amount) {
  const href = drawing.forge + encodeURIComponent(point.commit);
  const link = drawing.forge ? { href, rel: "noreferrer" } : {};
  const parts = [element("b", amount(point.y, 4)), " at "];
  parts.push(element(drawing.forge ? "a" : "span", point.name, { className: "hash", ...link }));
  const marks = drawing.marks.filter(({ x }) => x === point.x).map(({ note }) => note);
  const median = point.runCount > 1 ? `median of ${point.runCount} runs` : "";
  for (const text of [point.subject, point.where, median, ...marks].filter(Boolean)) parts.push(` · ${text}`);
  const runs = document.querySelector("main").dataset.runs;
  if (runs && point.run) {
    const href = runs.replace(/RUN(?=\?)/, () => encodeURIComponent(point.run));
    parts.push(" · ", element("a", "run", { href }));
  }
  return parts;
}

function draw(figure) {
  const drawing = JSON.parse(figure.querySelector("script").textContent);
  const [plot, readout] = [figure.querySelector(".plot"), figure.querySelector(".readout")];
  const lines = pointsOf(drawing);
  const points = lines.flat().sort((one, other) => one.x - other.x);
  const amount = (y, digits) => y.toLocaleString("en-US", { maximumSignificantDigits: digits }) + drawing.suffix;
  let [chart, chosen, isHeld, isTouched] = [null, points.length - 1, false, false];

  function paint() {
    chart?.destroy();
    const top = drawing.marks.length ? LABEL_HEIGHT * Math.min(LABEL_ROWS, drawing.marks.length) + 4 : 10;
    chart = new Chart(plot.firstElementChild, {
      type: "line",
      data: { datasets: datasets(drawing, lines) },
      plugins: [overlays(drawing, () => isTouched && points[chosen])],
      options: {
        animation: false,
        parsing: false,
        events: [],
        maintainAspectRatio: false,
        layout: { padding: { top, right: drawing.candidate ? 58 : 0 } },
        plugins: { legend: { display: false }, tooltip: { enabled: false } },
        scales: scales(drawing, points, amount),
      },
    });
  }

  function choose(index) {
    [chosen, isTouched] = [Math.min(Math.max(index, 0), points.length - 1), true];
    readout.replaceChildren(...describe(points[chosen], drawing, amount));
    chart.draw();
  }

  // Mostly by commit, and among a commit's tracks by height.
  function nearest({ offsetX, offsetY }) {
    const { x, y } = chart.scales;
    const away = points.map((point) =>
      10 * Math.abs(x.getPixelForValue(point.x) - offsetX) + Math.abs(y.getPixelForValue(point.y) - offsetY));
    return away.reduce((best, distance, index) => (distance < away[best] ? index : best), 0);
  }

  paint();
  readout.replaceChildren(...describe(points[chosen], drawing, amount));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
  plot.addEventListener("pointermove", (event) => isHeld || choose(nearest(event)));
  // A click holds the commit, so that the pointer can travel to its link.
  plot.addEventListener("click", (event) => {
    choose(nearest(event));
    isHeld = true;
  });
  plot.addEventListener("pointerenter", () => (isHeld = false));
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }[event.key];
    if (step && !event.altKey && !event.metaKey) {
      event.preventDefault();
      choose(chosen + step);
    }
  });
}

document.querySelectorAll("figure.chart").forEach(draw);
