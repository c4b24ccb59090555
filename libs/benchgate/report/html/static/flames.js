// Draws each flame graph from the JSON inside it, and lets the pointer and the keyboard zoom and search it.
"use strict";

const FLAME_ROW_PIXELS = 20;
const NARROWEST_FRAME = 0.001; // of the graph's width

// The nodes, callers first. Each starts where the callees before it end.
function callTree({ frames, nodes }) {
  const tree = [];
  for (const [callerPlace, frame, before, after] of nodes) {
    const [[name, place, isEdited], caller] = [frames[frame], tree[callerPlace]];
    const left = caller?.callees.at(-1);
    const start = left ? left.start + left.after : (caller?.start ?? 0);
    const depth = caller ? caller.depth + 1 : 0;
    tree.push({ name, place, isEdited, before, after, caller, callees: [], start, depth });
    caller?.callees.push(tree.at(-1));
  }
  return tree;
}

function pathTo(node) {
  return node ? [...pathTo(node.caller), node] : [];
}

function drawFlames(figure) {
  const graph = JSON.parse(figure.querySelector("script").textContent);
  const [plot, readout, search, found, reset] =
    [".frames", ".readout", "input", "output", "button"].map((each) => figure.querySelector(each));
  const tree = callTree(graph);
  const [root, boxes] = [tree[0], new Map()];
  const figures = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 3 });
  const move = ({ before, after }) => `${figures(before)}${graph.suffix} → ${figures(after)}${graph.suffix}`;
  const matches = ({ name, place }) => `${name} ${place}`.toLowerCase().includes(search.value.toLowerCase());
  let [zoomed, chosen] = [root, root];

  function addBox(node, left, width) {
    const box = Object.assign(document.createElement("div"), { textContent: node.name });
    const change = (node.after - node.before) / (Math.max(node.after, node.before) || 1);
    box.classList.toggle("shrunk", change < 0);
    box.classList.toggle("edited", node.isEdited);
    box.classList.toggle("outer", node.depth < zoomed.depth);
    if (search.value) box.classList.add(matches(node) ? "match" : "other");
    box.style.setProperty("--change", Math.abs(change));
    Object.assign(box.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${node.depth * FLAME_ROW_PIXELS}px` });
    box.addEventListener("pointermove", () => choose(node));
    box.addEventListener("click", () => zoom(node));
    boxes.set(node, box);
  }

  function addCallees(caller) {
    for (const node of caller.callees.filter(({ after }) => after >= NARROWEST_FRAME * zoomed.after)) {
      addBox(node, (node.start - zoomed.start) / zoomed.after, node.after / zoomed.after);
      addCallees(node);
    }
  }

  function zoom(node) {
    zoomed = node;
    boxes.clear();
    for (const outer of pathTo(node)) addBox(outer, 0, 1);
    addCallees(node);
    plot.replaceChildren(...boxes.values());
    reset.disabled = node === root;
    choose(node);
  }

  function choose(node) {
    boxes.get(chosen)?.classList.remove("chosen");
    boxes.get((chosen = node)).classList.add("chosen");
    const name = Object.assign(document.createElement("b"), { textContent: node.name });
    const facts = [node.place, node.isEdited && "edited", move(node)].filter(Boolean);
    readout.replaceChildren(name, ...facts.map((fact) => ` · ${fact}`));
  }

  // A match below another is part of that one's cost.
  function outermostMatches(node) {
    return matches(node) ? [node] : node.callees.flatMap(outermostMatches);
  }

  search.addEventListener("input", () => {
    const nodes = outermostMatches(root);
    const [before, after] = ["before", "after"].map((side) => nodes.reduce((sum, node) => sum + node[side], 0));
    found.textContent = !search.value ? "" : nodes.length ? `Matches: ${move({ before, after })}` : "No match";
    zoom(zoomed);
  });
  reset.addEventListener("click", () => zoom(root));
  plot.addEventListener("keydown", (event) => {
    const shown = (nodes) => nodes.filter((node) => boxes.has(node));
    const level = shown(tree).filter(({ depth }) => depth === chosen.depth);
    const targets = {
      ArrowUp: chosen.caller,
      ArrowDown: shown(chosen.callees).sort((one, other) => other.after - one.after)[0],
      ArrowLeft: level[level.indexOf(chosen) - 1],
      ArrowRight: level[level.indexOf(chosen) + 1],
      Enter: chosen,
      Escape: root,
    };
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    (event.key.startsWith("Arrow") ? choose : zoom)(targets[event.key] ?? chosen);
    boxes.get(chosen).scrollIntoView({ block: "nearest" });
  });

  // The height stays, so that zooming does not move the page under the pointer.
  plot.style.height = `${(Math.max(...tree.map(({ depth }) => depth)) + 1) * FLAME_ROW_PIXELS}px`;
  zoom(root);
}

document.querySelectorAll("figure.flames").forEach(drawFlames);
