// What the reader has chosen to see. It lives in the address's fragment, so a link shows the same to anybody.
"use strict";

const LEAST_SPAN = 4; // commits

// All charts of a page share `from`, `to` and `at`, which name commits. `log`, `outliers` and `hide` are a chart's own.
const view = {
  commits: [], // of every chart, in order
  tags: [],
  redraws: [],
  chosen: new URLSearchParams(location.hash.slice(1)),

  change(values) {
    for (const [key, value] of Object.entries(values)) {
      view.chosen.delete(key);
      for (const each of [value].flat().filter(Boolean)) view.chosen.append(key, each);
    }
    view.redraws.forEach((redraw) => redraw());
    // Browsers limit how often an address may change, and a drag would pass that.
    clearTimeout(view.timer);
    view.timer = setTimeout(() => {
      const fragment = view.chosen.size ? `#${view.chosen}` : "";
      history.replaceState(null, "", location.pathname + location.search + fragment);
    }, 100);
  },

  // The newest commit that has this hash, tag or date, or else this text in its subject.
  // A tag or a day that was not measured means the last commit before it that was.
  find(text) {
    const wanted = (text ?? "").trim().toLowerCase();
    const tests = [
      ({ id, name }) => [id, name].some((each) => each.toLowerCase() === wanted),
      ({ x }) => x <= view.tags.find(({ name }) => name.toLowerCase() === wanted)?.x,
      ({ id, date }) => wanted.length > 3 && (id.startsWith(wanted) || date.startsWith(wanted)),
      ({ date }) => /^\d{4}-\d\d-\d\d$/.test(wanted) && date && date <= wanted,
      ({ subject }) => subject.toLowerCase().includes(wanted),
    ];
    return wanted ? tests.map((test) => view.commits.findLast(test)).find(Boolean) : undefined;
  },

  // The indexes of the first and last commit in view.
  span() {
    const [from, to] = ["from", "to"].map((key) => view.commits.indexOf(view.find(view.chosen.get(key))));
    return d3.extent([Math.max(from, 0), to < 0 ? view.commits.length - 1 : to]);
  },

  // Shows `count` commits from the index `first` on, as far as there are any.
  show(first, count, more = {}) {
    const all = view.commits.length;
    count = Math.min(Math.max(Math.round(count), LEAST_SPAN), all);
    first = Math.min(Math.max(Math.round(first), 0), all - count);
    const [from, to] = [first, first + count - 1].map((index) => count < all && view.commits[index].name);
    view.change({ from, to, ...more });
  },

  // Multiplies the number of commits in view. The one at the share `anchor` of the width stays in place.
  zoom(factor, anchor) {
    const [first, last] = view.span();
    const count = last - first + 1;
    const wanted = Math.max(factor < 1 ? Math.floor(count * factor) : Math.ceil(count * factor), LEAST_SPAN);
    const at = view.commits.indexOf(view.find(view.chosen.get("at")));
    anchor ??= at >= first && at <= last ? (at - first) / Math.max(count - 1, 1) : last === view.commits.length - 1 ? 1 : 0.5;
    view.show(first + (count - wanted) * anchor, wanted);
  },

  pan(share, [first, last] = view.span()) {
    view.show(first + share * (last - first + 1), last - first + 1);
  },

  // Holds a commit, with at most `most` commits around it.
  jump(commit, most = Infinity) {
    const [first, last] = view.span();
    const count = Math.min(last - first + 1, most);
    view.show(view.commits.indexOf(commit) - count / 2, count, { at: commit.name });
  },
};

addEventListener("hashchange", () => {
  view.chosen = new URLSearchParams(location.hash.slice(1));
  view.redraws.forEach((redraw) => redraw());
});
