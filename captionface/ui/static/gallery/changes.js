// Says what a change did, offers to undo it, and tells the views.

import { post } from "../shared/api.js";
import { attempt, box, button, byId, closeButton, fill, make } from "../shared/dom.js";
import { clearSelection } from "./selection.js";

const notice = byId("notice");
const listeners = [];
const done = []; // the changes that can be undone, the last one last

export const onChange = (listener) => listeners.push(listener);
export const redraw = () => listeners.forEach((listener) => listener());

export function say(text, ...buttons) {
  fill(notice, box("bar", make("span", {}, text), buttons, closeButton("Dismiss", () => fill(notice))));
}

export function changed(text, change, ...buttons) {
  done.push({ text, change });
  say(text, buttons, button("Undo", undo));
  clearSelection();
  redraw();
}

function undo() {
  if (!notice.firstChild) say(done.at(-1).text);
  attempt(notice.firstChild, async () => {
    const last = done.at(-1);
    const drop = () => done.splice(done.indexOf(last), 1);
    await post(`changes/${last.change}/undo`).catch((error) => {
      if (error.status) drop(); // it was refused, and must not block those before it
      throw error;
    });
    drop();
    say(`Undone: ${last.text}`, done.length > 0 && button("Undo the one before", undo, { title: done.at(-1).text }));
    redraw();
  });
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input[type=text], input[type=search]");
  const asked = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (asked && !typing && done.length && notice.checkVisibility()) undo();
});
