// Walks the folders of the computer that the server runs on. A browser's own chooser does not tell a folder's path.

import { get } from "../shared/api.js";
import { attempt, box, button, fill, hint, make } from "../shared/dom.js";
import { paged } from "../shared/paged.js";

// Returns the element, and a function that gives the folder which is open or typed.
export function folderBrowser(start) {
  const input = make("input", { type: "text", ariaLabel: "The folder's path", spellcheck: false });
  const inside = make("div");
  const element = box("browser", input, inside);
  let open = {};

  const entry = (className) => ({ name, uri }) => button(name, () => enter(uri), { className });

  function enter(path) {
    attempt(element, async () => {
      const before = input.value;
      const list = await paged((page) => get("folders", { path, ...page }), entry("folder"), { className: "folders", size: 200, onScroll: false });
      const { drives, trail, path: shown } = list.first;
      const hadFocus = inside.contains(document.activeElement);
      open = { shown, uri: trail.at(-1).uri };
      if (input.value === before) input.value = shown;
      const steps = make("nav", { className: "trail", ariaLabel: "Folders above" }, trail.map(entry("link")));
      fill(inside, drives.length > 1 && box("row", drives.map(entry("link"))), steps, list.items.length ? list.element : hint("It has no subfolders."));
      if (hadFocus) steps.lastChild.focus();
    });
  }

  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    enter(input.value);
  };
  enter(start);
  return [element, () => (input.value === open.shown ? open.uri : input.value)];
}
