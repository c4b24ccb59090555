// Closes a menu on a click elsewhere, and a menu or a form on Escape. A form that opens gets the cursor.
"use strict";

const opened = (selector) => document.querySelectorAll(`${selector}[open]`);

document.addEventListener("click", ({ target }) => {
  for (const menu of opened(".menu")) menu.open = menu.contains(target);
});
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const each of opened(":is(.menu, .action)")) {
    each.open = false;
    each.querySelector("summary").focus();
  }
});
for (const action of document.querySelectorAll(".action")) {
  action.addEventListener("toggle", () => action.open && action.querySelector("[name=reason]").focus());
  action.addEventListener("reset", () => (action.open = false));
}
