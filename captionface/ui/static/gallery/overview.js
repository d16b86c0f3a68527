// The gallery's first views: its people, and its faces.

import { get, post } from "../shared/api.js";
import { attempt, box, button, count, hint, make, number, warning } from "../shared/dom.js";
import { paged } from "../shared/paged.js";
import { address } from "../shared/places.js";
import { chooseFolder, isAdding } from "./adding.js";
import { redraw, say } from "./changes.js";
import { faceList } from "./faces.js";
import { mergePeople, personName } from "./naming.js";
import { remove } from "./removing.js";
import { selectable } from "./selection.js";
import { thumbnail } from "./thumbnail.js";

const actions = (people) => ({
  Merge: people.length > 1 && (() => mergePeople(people)),
  Remove: () => remove({ people: people.map((person) => person.id) }),
});

export function personLink(person) {
  const link = { className: "picture", href: address({ person: person.id }), key: `person ${person.id}` };
  return make("a", { ...link, ariaLabel: `Open ${person.name ?? `group ${person.id}`}` }, thumbnail(person.face));
}

function tile(person, list) {
  const picture = selectable(personLink(person), person, person.name ?? `group ${person.id}`, list, actions);
  return box("tile", picture, personName(person), make("small", {}, count(person.faces, "face")));
}

const people = (named) => (memory) => paged((page) => get("people", { named, ...page }), tile, { className: "tiles people", memory });
const faces = (ungrouped) => (memory) => faceList((page) => get("faces", { ungrouped, ...page }), memory);

const SHELVES = [
  { show: "", title: "People", size: (held) => held.named + held.unnamed_groups, list: people(), empty: "No faces are grouped yet." },
  { show: "unnamed", title: "Unnamed", size: (held) => held.unnamed_groups, list: people(false), empty: "Everyone has a name." },
  { show: "named", title: "Named", size: (held) => held.named, list: people(true), empty: "Nobody has a name yet. Type one under a person." },
  { show: "ungrouped", title: "Single faces", size: (held) => held.ungrouped, list: faces(true), empty: "Every face belongs to a person." },
  { show: "faces", title: "All faces", size: (held) => held.faces, list: faces(false) },
];

function grouping() {
  const row = box("row", hint("Faces that are not sorted yet, or that match no other, belong to nobody."));
  const group = async () => {
    const { faces: found } = await post("group");
    say(`${count(found, "face")} found a person.`);
    redraw();
  };
  row.append(button("Sort into people", () => attempt(row, group)));
  return row;
}

function nothingYet(adding) {
  if (adding) return box("welcome", hint("The first faces will appear here in a moment."));
  const words = hint("Add a folder of photos. Its faces are sorted into people, so that you name each person once.");
  return box("welcome", make("h2", {}, "The gallery is empty"), words, button("Choose a folder", () => chooseFolder(), { className: "main" }));
}

export async function overview({ show = "" }, memory) {
  const [held, adding] = await Promise.all([get("gallery"), isAdding()]);
  if (!held.faces) return { content: nothingYet(adding) };
  const asked = SHELVES.find((one) => one.show === show) ?? SHELVES[0];
  const unsorted = !asked.show && !asked.size(held); // so the faces are shown instead
  const list = await (unsorted ? SHELVES.at(-1) : asked).list(memory);
  const link = (one) => {
    const properties = { href: address({ show: one.show }), ariaCurrent: one === asked ? "page" : null, key: one === asked && "title" };
    return make("a", properties, one.title, " ", make("small", {}, number(one.size(held))));
  };
  const canGroup = !adding && held.ungrouped > 0 && (asked.show === "ungrouped" || (!asked.show && !held.unnamed_groups && held.ungrouped > held.faces / 2));
  const content = [
    held.needs_rebuild && warning("This gallery was made with other weights. To add or search by face, run captionface index rebuild on it."),
    make("nav", { className: "shelves", ariaLabel: "Views of the gallery" }, SHELVES.map(link)),
    canGroup && grouping(),
    unsorted && adding && hint("These faces are sorted into people when the add ends."),
    list.items.length ? list.element : hint(asked.empty),
    held.migrated > 0 && hint(`${count(held.migrated, "face")} came from an earlier release. If you have the photos, captionface index rebuild improves the search.`),
    make("p", {}, make("small", {}, `${count(held.faces, "face")} in ${count(held.photos, "photo")}, kept in ${held.folder}`)),
  ];
  return { content, list };
}
