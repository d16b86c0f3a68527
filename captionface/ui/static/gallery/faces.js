// A grid of faces, for a person, a search or the whole gallery.

import { box, fileName, make } from "../shared/dom.js";
import { paged } from "../shared/paged.js";
import { address, here } from "../shared/places.js";
import { nameFaces, splitFaces } from "./naming.js";
import { remove } from "./removing.js";
import { selectable } from "./selection.js";
import { thumbnail } from "./thumbnail.js";

const shownName = ({ person, inferred }) => person && (inferred ? `${person} (inferred)` : person);

function actionsFor(ofPerson) {
  return (faces) => {
    const ids = faces.map((face) => face.id);
    return {
      [ofPerson ? "Move to a name" : "Name"]: () => nameFaces(ids, { replace: ofPerson }),
      [ofPerson ? "Not this person" : "Make a new person"]: () => splitFaces(ids),
      Remove: () => remove({ faces: ids }),
    };
  };
}

function standing({ match, reason, score }) {
  if (typeof match !== "boolean") return null;
  const text = match ? "Match" : reason ? "Cannot match" : "No match";
  return make("span", { className: match ? "yes" : "", title: reason ?? "" }, `${text} · ${score.toFixed(2)}`);
}

function tile(face, list, ofPerson) {
  const file = fileName(face.image);
  const link = { className: "picture", href: address({ ...here().params, open: face.id }), ariaLabel: `Open ${file}`, key: `face ${face.id}` };
  const picture = make("a", link, thumbnail(face.id), face.missing && make("span", { className: "badge" }, "Photo missing"));
  const name = ofPerson ? face.inferred && make("span", { className: "hint" }, "Inferred") : face.person && make("strong", { title: shownName(face) }, shownName(face));
  const text = box("text", name, standing(face), make("small", { title: face.image }, file));
  return box("tile", selectable(picture, face, `the face in ${file}`, list, actionsFor(ofPerson)), text);
}

// `before(face, list)` may give a heading to stand in front of a face.
export function faceList(load, memory, { ofPerson = false, before = () => [] } = {}) {
  return paged(load, (face, list) => [...before(face, list), tile(face, list, ofPerson)], { className: "tiles", memory });
}
