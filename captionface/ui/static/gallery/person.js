import { get } from "../shared/api.js";
import { attempt, box, button, count, hint, make, number } from "../shared/dom.js";
import { address, goInstead } from "../shared/places.js";
import { faceList } from "./faces.js";
import { personName } from "./naming.js";
import { remove } from "./removing.js";
import { thumbnail } from "./thumbnail.js";

export const allPeople = () => make("a", { href: address({}), className: "up", key: "title" }, "‹ All people");

export async function personView({ person: id }, memory) {
  const answers = [get(`people/${encodeURIComponent(id)}`), faceList((page) => get("faces", { person: id, ...page }), memory, { ofPerson: true })];
  const [person, list] = await Promise.all(answers).catch((error) => (error.status === 404 ? [] : Promise.reject(error)));
  if (!person) return { content: [allPeople(), hint("This person was merged or removed, and is no longer here.")] };
  const inferred = person.name && person.inferred > 0 && `, of which ${number(person.inferred)} got the name from grouping alone`;
  const actions = box("row", make("a", { className: "button", href: address({ like: person.face }), key: "like" }, "Find more"));
  actions.append(button("Remove", () => attempt(actions, () => remove({ people: [person.id] })), { key: "remove" }));
  const facts = hint(`${count(person.faces, "face")} in ${count(person.photos, "photo")}`, inferred);
  const name = personName(person, (into) => goInstead({ person: into.id }));
  return { content: [allPeople(), box("profile", thumbnail(person.face), make("div", {}, name, facts), actions), list.element], list };
}
