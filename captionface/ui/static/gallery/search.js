// Search by a name, a description, a photo or a face of the gallery.

import { get, postForm } from "../shared/api.js";
import { box, busy, button, byId, count, fill, hint, make, problem, sentence, warning } from "../shared/dom.js";
import { examine, marked, NOT_A_FILE, unused } from "../shared/photo.js";
import { address, go, here } from "../shared/places.js";
import { redraw } from "./changes.js";
import { faceList } from "./faces.js";
import { nameFaces } from "./naming.js";
import { personLink } from "./overview.js";
import { allPeople } from "./person.js";
import { thumbnail } from "./thumbnail.js";

const KEPT_PHOTOS = 10; // for Back
const NAMESAKES = 12;

const [form, input, said] = [byId("search-form"), byId("search-photo"), byId("search-problem")];
const photos = new Map();
let remark = null; // on a drop, which is shown with the view that the drop leads to

export const isSearch = ({ text, like, photo }) => Boolean(text || like || photo);

export function showQuery({ text = "" }) {
  form.elements.text.value = text;
  fill(said, remark && warning(remark));
  remark = null;
}

export async function take(files) {
  if (!files.length) return fill(said, warning(NOT_A_FILE));
  const waiting = busy("Finding faces.");
  fill(said, waiting);
  try {
    const photo = await examine(files[0]);
    if (!waiting.parentNode) return;
    if (here().tab !== "gallery") return fill(said);
    const key = crypto.randomUUID().slice(0, 8);
    photos.set(key, photo);
    if (photos.size > KEPT_PHOTOS) photos.delete(photos.keys().next().value);
    // Words that were typed for this photo go with it. Those of the search before do not.
    const text = form.elements.text.value.trim();
    remark = unused(files, 1);
    go({ photo: key, text: text !== here().params.text && text });
  } catch (error) {
    if (waiting.parentNode) fill(said, problem(error.message));
  }
}

input.onchange = () => {
  if (input.files.length) take([...input.files]);
  input.value = "";
};
form.onsubmit = (event) => {
  event.preventDefault();
  const { like, photo, face } = here().params;
  const params = { like, photo, face, text: form.elements.text.value.trim() };
  if (address(params) === location.hash) redraw();
  else go(params);
};

function queryFace(params, photo, face) {
  const without = make("a", { href: address({ text: params.text }) }, "Search without this face");
  if (!photo) return params.like && box("query", thumbnail(params.like), without);
  const stage = marked(photo, { alt: photo.file.name, chosen: face, onpick: (number) => go({ ...params, face: number }) });
  const several = photo.faces.length > 1;
  const query = box(several ? "query group" : "query", stage, several && hint(`Searching for face ${face} of ${photo.faces.length}. Click another to change that.`), without);
  query.style.setProperty("--aspect", photo.size[0] / photo.size[1]);
  return query;
}

function summary({ ids, match, reason, reading, ignored, notes, items }, text) {
  const title = match === null ? `${count(ids.length, "face fits", "faces fit")}` : match ? count(ids.length, "match", "matches") : "No match";
  const suggested = items.find((hit) => hit.match && hit.person)?.person;
  return box(
    "summary",
    make("h2", {}, title),
    text && make("p", {}, reading ? `Read as: ${reading}.` : "The text states nothing that can be searched."),
    ignored.length > 0 && warning(`Not used: ${ignored.join(", ")}.`),
    notes.map((note) => warning(sentence(note))),
    reason && warning(sentence(reason)),
    match === null && hint(ids.length ? "A description narrows the list, and identifies nobody." : "Try fewer words."),
    match && hint("A stranger would match in up to about 1 of 100 searches."),
    match && button(ids.length > 1 ? `Name all ${title}` : "Name the match", () => nameFaces(ids, { suggested }), { key: "name all" }),
  );
}

// The heading between the matches and the rest.
const before = (hit, list) => (list.items.find((one) => one.match === false) === hit ? [make("h3", {}, "The nearest faces that do not match")] : []);

async function namesakes(text) {
  const { items, total } = await get("people", { named: true, containing: text, limit: NAMESAKES }).catch(() => ({ items: [] }));
  const tile = (person) => box("tile", personLink(person), box("text", make("strong", { title: person.name }, person.name), make("small", {}, count(person.faces, "face"))));
  const more = total > items.length && hint(`These are the largest of ${count(total, "person", "people")} with that in their name. Type more of it.`);
  return items.length > 0 && [box("tiles people", items.map(tile)), more];
}

export async function searchView(params, memory) {
  const { text, like } = params;
  const photo = photos.get(params.photo);
  if (params.photo && !photo) return { content: [allPeople(), hint("The page no longer holds this search's photo. Choose it again.")] };
  const face = photo && Number(params.face ?? photo.main);
  const load = (page) => postForm("search", { photo: photo?.file, face, like, text }, page);
  const failed = (error) => ({ error: like && error.status === 404 ? "The face of this search is no longer in the gallery." : error.message });
  const [list, people] = await Promise.all([faceList(load, memory, { before }).catch(failed), text && namesakes(text)]);
  // Part of a name is no description, but it has found someone.
  if (list.error) return { content: [allPeople(), people, (!people || photo || like) && problem(list.error)] };
  return { content: [allPeople(), people, box("asked", queryFace(params, photo, face), summary(list.first, text)), list.element], list };
}
