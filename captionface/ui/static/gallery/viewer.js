// The whole photo of a face, with all its faces and their names. Its address is the list's, with `open`.

import { get } from "../shared/api.js";
import { attempt, box, busy, button, fileName, fill, hint, make, problem, warning } from "../shared/dom.js";
import { marked } from "../shared/photo.js";
import { address, goInstead, here } from "../shared/places.js";
import { chooseFolder } from "./adding.js";
import { dialog, holdNotice } from "./dialog.js";
import { faceName } from "./naming.js";
import { remove } from "./removing.js";
import { thumbnail } from "./thumbnail.js";

let viewer = null; // the dialog, the id of the face that it shows, and the list that it steps through
let latest = null;

export function closeViewer() {
  const was = viewer;
  viewer = latest = null;
  was?.element.close();
}

// `again` is set when the list was just drawn, by a change or because the address led straight to the photo.
export function showViewer(list, { again = false } = {}) {
  const id = Number(here().params.open);
  if (!id) return closeViewer();
  viewer ??= opened(!again);
  if (again || viewer.id !== id) draw(Object.assign(viewer, { id, list }));
}

function opened(fromList) {
  const element = dialog("Photo", "viewer", busy("Opening the photo."));
  holdNotice(element);
  element.addEventListener("close", () => {
    if (viewer?.element !== element) return;
    viewer = latest = null;
    if (fromList) history.back();
    else goInstead({ ...here().params, open: null });
  });
  element.onkeydown = ({ key, target }) => target.matches("input") || step({ ArrowLeft: -1, ArrowRight: 1 }[key]);
  return { element };
}

const position = ({ id, list }) => list?.items.findIndex((face) => face.id === id && face.image) ?? -1;

async function step(by) {
  const [{ list }, at] = [viewer, position(viewer)];
  if (!by || at < 0) return;
  if (at + by === list.items.length && list.hasMore) await list.more();
  if (viewer && list.items[at + by]) goInstead({ ...here().params, open: list.items[at + by].id });
}

function faceRow(face, index) {
  const links = box(
    "row",
    face.group && make("a", { href: address({ person: face.group }) }, face.person ? "All their faces" : "Their group"),
    make("a", { href: address({ like: face.id }) }, "Find more"),
    button("Remove", () => attempt(links, () => remove({ faces: [face.id] })), { className: "link" }),
  );
  const portrait = box("portrait", thumbnail(face.id), make("span", { className: "number" }, index + 1));
  const notes = [face.inferred && "The name is inferred.", face.caption].filter(Boolean).map((text) => make("small", {}, text));
  return box("face", portrait, make("div", {}, faceName(face, index + 1), notes, links));
}

// Each piece of advice is a button that does it.
function unavailable({ problem: cause, faces: [face] }) {
  const folder = face.image.slice(0, -fileName(face.image).length);
  const actions = box(
    "row",
    button(face.missing ? "It has moved: choose its folder" : "Add its folder again", () => chooseFolder(face.missing ? undefined : folder)),
    button("Remove this photo", () => attempt(actions, () => remove({ photos_of: [face.id] }))),
    face.missing && button("Remove all deleted photos", () => attempt(actions, () => remove({ deleted: true }))),
  );
  return box("unavailable", warning(`${cause}.`), actions);
}

function content(photo, own) {
  const at = position(own);
  const [{ image, time }] = photo.faces;
  const rows = photo.faces.map(faceRow);
  const options = {
    alt: fileName(image),
    chosen: photo.faces.findIndex((face) => face.id === own.id) + 1,
    onpick: (number) => rows[number - 1].querySelector("input").focus(),
  };
  const steps = at >= 0 && [
    button("‹ Previous", () => step(-1), { key: "previous", disabled: at === 0 }),
    button("Next ›", () => step(1), { key: "next", disabled: at === own.list.items.length - 1 && !own.list.hasMore }),
  ];
  const where = make("small", {}, image, time !== null && ` at ${time.toFixed(1)} s`);
  return [box("stage", photo.picture ? marked(photo, options) : unavailable(photo)), make("aside", {}, box("row spread", steps), rows, where)];
}

async function draw(own) {
  const mine = (latest = Symbol());
  const { element } = own;
  element.ariaBusy = "true";
  const photo = await get(`faces/${own.id}/photo`).catch((error) => ({ error }));
  if (mine !== latest) return;
  const { key } = document.activeElement.dataset;
  const gone = photo.error?.status === 404 && hint("This face is no longer in the gallery.");
  element.querySelector("h2").textContent = photo.error ? "Photo" : fileName(photo.faces[0].image);
  fill(element.querySelector(".content"), photo.error ? gone || problem(photo.error.message) : content(photo, own));
  if (document.activeElement === document.body) {
    const same = element.querySelector(`[data-key="${CSS.escape(key ?? "")}"]:enabled`);
    (same ?? element.querySelector(".close")).focus();
  }
  element.ariaBusy = null;
}
