// Name, merge and split. Every name field suggests the names that the gallery has.

import { get, post } from "../shared/api.js";
import { box, byId, checkbox, count, fill, hint, make, onSubmit } from "../shared/dom.js";
import { changed } from "./changes.js";
import { formDialog } from "./dialog.js";
import { thumbnail } from "./thumbnail.js";

const SUGGESTED = 20;
const PICTURED = 12;

const keyOf = (name) => name.normalize("NFKC").toLowerCase().replaceAll("_", " ").trim().replace(/\s+/g, " ");

// `found(person)` is told who already has the name that is typed, if anyone.
function nameInput(properties, found = () => {}) {
  const input = make("input", { type: "text", required: true, autocomplete: "off", ...properties });
  input.setAttribute("list", "names");
  async function suggest() {
    const text = input.value;
    const { items } = await get("people", { named: true, containing: text, limit: SUGGESTED }).catch(() => ({ items: [] }));
    if (input.value !== text) return;
    fill(byId("names"), items.map(({ name, faces }) => make("option", { value: name, label: count(faces, "face") })));
    found(items.find(({ name }) => keyOf(name) === keyOf(text)));
  }
  for (const kind of ["focus", "input"]) input.addEventListener(kind, suggest);
  return input;
}

// A name that is edited where it stands, and saved by Enter or by the button that then appears.
function inlineName({ name, label, key, verb = () => "Save", save }) {
  const submit = make("button", { className: "main" }, "Save");
  const properties = { value: name ?? "", title: name ?? "", placeholder: "Add a name", ariaLabel: label, key };
  const input = nameInput(properties, (bearer) => (submit.textContent = verb(bearer)));
  input.oninput = () => input.classList.toggle("edited", input.value !== (name ?? ""));
  input.onkeydown = (event) => {
    if (event.key !== "Escape" || !input.matches(".edited")) return;
    event.preventDefault();
    input.value = name ?? "";
    input.oninput();
  };
  return onSubmit(make("form", { className: "naming" }, input, submit), async () => {
    const tell = await save(input.value);
    input.classList.remove("edited");
    tell();
  });
}

export function personName(person, merged = () => {}) {
  return inlineName({
    name: person.name,
    label: `Name of ${person.name ?? `group ${person.id}`}`,
    key: `name ${person.id}`,
    verb: (bearer) => (bearer && bearer.id !== person.id ? "Merge" : "Save"),
    async save(name) {
      const { person: now, change } = await post(`people/${person.id}/name`, { name });
      const faces = count(person.faces, "face");
      const named = person.name ? `Renamed ${person.name} to ${now.name}.` : `Named ${faces} ${now.name}.`;
      return () => {
        changed(now.id === person.id ? named : `Merged ${faces} into ${now.name}, who now has ${count(now.faces, "face")}.`, change);
        if (now.id !== person.id) merged(now);
      };
    },
  });
}

export function faceName(face, number) {
  return inlineName({
    name: face.person,
    label: `Name of face ${number}`,
    key: `face name ${face.id}`,
    async save(name) {
      const { change } = await post("faces/name", { faces: [face.id], name, replace: true });
      return () => changed(`Named 1 face ${name.trim()}.`, change);
    },
  });
}

const strip = (ids) => box("strip", ids.slice(0, PICTURED).map(thumbnail), ids.length > PICTURED && hint(`and ${count(ids.length - PICTURED, "more", "more")}`));

// With `replace`, the user has picked these faces out of their person, and so means to change their name.
export function nameFaces(ids, { suggested = "", replace = false } = {}) {
  const input = nameInput({ value: suggested, ariaLabel: "Name", placeholder: "A new name, or someone's", autofocus: true });
  const [option, also] = checkbox("Also rename faces that have another name");
  formDialog({
    title: `Name ${count(ids.length, "face")}`,
    content: [strip(ids), input, !replace && option],
    verb: "Name",
    async action() {
      const { named, kept, change } = await post("faces/name", { faces: ids, name: input.value, replace: replace || also.checked });
      const rest = kept.length ? ` ${count(kept.length, "face")} kept another name.` : "";
      changed(`Named ${count(named, "face")} ${input.value.trim()}.${rest}`, change);
    },
  });
}

export function mergePeople(people) {
  const names = people.map((person) => person.name).filter(Boolean);
  const also = hint();
  const found = (bearer) => fill(also, bearer && !people.some(({ id }) => id === bearer.id) && `${bearer.name} has this name, and is merged too.`);
  const input = nameInput({ value: names[0] ?? "", required: names.length > 0, ariaLabel: "Name", placeholder: "A name (optional)", autofocus: true }, found);
  formDialog({
    title: `Merge ${people.length} people into one`,
    content: [strip(people.map((person) => person.face)), names.length > 1 && hint(`They are called ${names.join(", ")}. Only this name stays:`), input, also],
    verb: "Merge",
    async action() {
      const { person, change } = await post("people/merge", { people: people.map(({ id }) => id), name: input.value.trim() || null });
      changed(`Merged ${people.length} people into ${person.name ?? "one"}, with ${count(person.faces, "face")}.`, change);
    },
  });
}

export async function splitFaces(ids) {
  const { change } = await post("faces/split", { faces: ids });
  changed(`Moved ${count(ids.length, "face")} to a new person without a name.`, change);
}
