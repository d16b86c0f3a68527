import * as gallery from "./gallery/tab.js";
import * as compare from "./photos/compare.js";
import * as describe from "./photos/describe.js";
import { byId } from "./shared/dom.js";
import { here } from "./shared/places.js";

const tabs = new Map(Object.entries({ describe, compare, gallery }));
const current = () => (tabs.has(here().tab) ? here().tab : "describe");

function route() {
  if (current() !== "gallery") gallery.leave();
  for (const name of tabs.keys()) byId(`${name}-tab`).hidden = name !== current();
  for (const link of document.querySelectorAll(".top a")) link.ariaCurrent = link.hash === `#${current()}` ? "page" : null;
  if (current() === "gallery") gallery.enter();
  else scrollTo(0, 0);
}

// A tab takes what is dropped or pasted anywhere on it. Text that is dragged into a field goes there as usual.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length && !event.dataTransfer.types.includes("text/uri-list") && event.target.matches?.("input")) return;
  event.preventDefault();
  tabs.get(current()).take(files, event.target);
});
addEventListener("paste", ({ clipboardData, target }) => {
  if (clipboardData.files.length) tabs.get(current()).take([...clipboardData.files], target);
});
addEventListener("hashchange", route);
route();
