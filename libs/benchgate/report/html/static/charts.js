// Draws each figure from the JSON inside it, and lets the pointer and the keyboard pick a commit.
"use strict";

// A list of points for each track, and one for a check's candidate.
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

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// The readout's text and links for a point.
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
  let [view, chosen, isHeld, isTouched] = [paint(plot, drawing, lines, amount), points.length - 1, false, false];

  function choose(index) {
    [chosen, isTouched] = [Math.min(Math.max(index, 0), points.length - 1), true];
    readout.replaceChildren(...describe(points[chosen], drawing, amount));
    moveCursor(view, points[chosen]);
  }

  // Mostly by commit, and among a commit's tracks by height.
  function nearest({ offsetX, offsetY }) {
    const away = points.map(({ x, y }) => 10 * Math.abs(view.x(x) - offsetX) + Math.abs(view.y(y) - offsetY));
    return away.indexOf(d3.min(away));
  }

  readout.replaceChildren(...describe(points[chosen], drawing, amount));
  new ResizeObserver(() => {
    if (plot.clientWidth === view.area.width) return;
    view = paint(plot, drawing, lines, amount);
    if (isTouched) moveCursor(view, points[chosen]);
  }).observe(plot);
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
