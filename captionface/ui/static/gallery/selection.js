// The ticked people or faces, and the bar with what can be done to them.

import { attempt, box, button, byId, closeButton, fill, make, number } from "../shared/dom.js";

const selected = new Map();
let offered = null; // the list that is ticked in, and `actions(items)`, which gives a function for each button's text
let anchor = null;

export function clearSelection() {
  selected.clear();
  anchor = null;
  update();
}

function update() {
  for (const tick of document.querySelectorAll(".tick input")) tick.checked = selected.has(Number(tick.value));
  byId("view").classList.toggle("selecting", selected.size > 0);
  if (!selected.size) return fill(byId("selection"));
  const { list, actions } = offered;
  const items = [...selected.values()];
  const bar = box("bar", make("strong", {}, `${number(items.length)} selected`));
  const all = () => select(list.items, true);
  const buttons = Object.entries(actions(items)).map(([text, action]) => action && button(text, () => attempt(bar, action)));
  const rest = items.length < list.items.length && button(`Select all ${number(list.items.length)} shown`, all, { className: "link" });
  bar.append(...[rest, ...buttons, closeButton("Clear the selection", clearSelection)].filter(Boolean));
  fill(byId("selection"), bar);
}

function select(items, on) {
  for (const item of items) on ? selected.set(item.id, item) : selected.delete(item.id);
  update();
}

// Makes a tile selectable by its box, and once anything is selected by its picture too. Shift selects a range.
export function selectable(picture, item, label, list, actions) {
  const toggle = ({ shiftKey }) => {
    const ends = [shiftKey ? anchor : item.id, item.id].map((id) => list.items.findIndex((one) => one.id === id));
    [offered, anchor] = [{ list, actions }, item.id];
    select(ends[0] < 0 ? [item] : list.items.slice(Math.min(...ends), Math.max(...ends) + 1), !selected.has(item.id));
  };
  picture.onclick = (event) => {
    if (!selected.size) return;
    event.preventDefault();
    toggle(event);
  };
  const state = { value: item.id, checked: selected.has(item.id), ariaLabel: `Select ${label}`, key: `tick ${item.id}` };
  return [picture, make("label", { className: "tick" }, make("input", { type: "checkbox", ...state, onclick: toggle }))];
}

addEventListener("keydown", ({ key }) => key === "Escape" && !document.querySelector("dialog[open]") && clearSelection());
