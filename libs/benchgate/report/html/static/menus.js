// Closes an open menu on a click elsewhere or on Escape, and puts the cursor into a form that opens.
"use strict";

const openMenus = () => [...document.querySelectorAll("details.menu[open]")];

document.addEventListener("click", ({ target }) => {
  for (const menu of openMenus()) menu.open = menu.contains(target);
});
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") for (const menu of openMenus()) menu.open = false;
});
for (const form of document.querySelectorAll("details.action")) {
  form.addEventListener("toggle", () => form.open && form.querySelector("[name=reason]").focus());
}
