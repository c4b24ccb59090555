// Filters a static site's list of benchmarks by the words in the search box.
"use strict";

const box = document.querySelector(".find input");
const rows = [...document.querySelectorAll("#names li")].map((row) => [row, row.querySelector("a").textContent.toLowerCase()]);

function filter() {
  const words = box.value.toLowerCase().split(/[\s*]+/);
  for (const [row, name] of rows) row.hidden = !words.every((word) => name.includes(word));
  const count = rows.filter(([row]) => !row.hidden).length;
  document.querySelector("#count").textContent = `${count.toLocaleString("en-US")} of ${rows.length.toLocaleString("en-US")}`;
}

box.value = new URLSearchParams(location.search).get("q") ?? "";
box.addEventListener("input", filter);
box.focus();
filter();
