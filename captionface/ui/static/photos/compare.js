import { postForm } from "../shared/api.js";
import { button, byId, fill, hint, make, show } from "../shared/dom.js";
import { marked, NOT_A_FILE, unused } from "../shared/photo.js";
import { photoField } from "./field.js";
import { maps } from "./maps.js";
import { verdict } from "./verdict.js";

const form = byId("compare-form");
const explanation = byId("explanation");
const sides = ["a", "b"].map(sideOf);
let pair = null; // what was last compared
let explained = null;

function sideOf(letter) {
  const input = form.elements[`text_${letter}`];
  const cleared = make("div", { ariaLive: "polite" });
  const side = { letter, input, place: byId(`photo-${letter}`), face: null };
  input.after(cleared);
  input.oninput = () => fill(cleared);

  // A description is of one face. It is set aside when that face goes, and can be had back.
  function pick(face) {
    const text = input.value;
    if (side.face && side.face !== face && text.trim()) {
      const restore = () => {
        input.value = text;
        fill(cleared);
        input.focus();
        compare();
      };
      input.value = "";
      fill(cleared, hint("The description was of the face before, and is not used. ", button("Use it", restore, { className: "link" })));
    }
    side.face = face;
    for (const mark of side.place.querySelectorAll(".mark")) mark.ariaPressed = String(mark.ariaLabel === `Face ${face}`);
    compare();
  }

  side.field = photoField(side.place, ({ photo, stage }) => {
    if (photo) {
      const advice = photo.faces.length > 1 && hint("Click the face to compare.");
      fill(stage, marked(photo, { alt: photo.file.name, chosen: photo.main, onpick: pick }), advice);
    }
    pick(photo?.main ?? null);
  });
  return side;
}

// One file goes where it is dropped, or else to the free side. A second one goes to the other side.
export function take(files, target) {
  const aimed = sides.find((side) => side.place.parentNode.contains(target));
  const first = aimed ?? (files.length > 1 ? sides[0] : (sides.find((side) => !side.field.file) ?? sides[1]));
  [first, sides.find((side) => side !== first)].forEach((side, index) => files[index] && side.field.choose(files[index]));
  if (!files.length) first.field.quiet();
  const remark = files.length ? unused(files, 2) : NOT_A_FILE;
  if (remark) first.field.say(remark);
}

function compare() {
  const ready = sides.filter((side) => side.field.photo);
  explanation.hidden = ready.length < 2;
  if (ready.length < 2) {
    pair = null;
    return fill(byId("verdict"), hint(ready.length ? "Now choose the other photo." : "Choose two photos to see whether they show one person."));
  }
  const fields = sides.map(({ letter, field, face, input }) => ({ [letter]: field.photo.file, [`face_${letter}`]: face, [`text_${letter}`]: input.value.trim() }));
  const asked = (pair = Object.assign({}, ...fields));
  fill(byId("maps"));
  show(byId("verdict"), "Comparing the faces.", async () => {
    const answer = await postForm("verify", { ...asked, far: form.elements.far.value });
    if (asked === pair) explain();
    return verdict(answer, asked);
  });
}

// Only on request, since the maps hold the model for seconds.
function explain() {
  if (!explanation.open || !pair || explained === pair) return;
  const asked = (explained = pair);
  show(byId("maps"), "Finding where the models look. The first time takes longer.", async () => maps(await postForm("explain", asked), asked));
}

explanation.ontoggle = explain;
form.elements.far.onchange = compare;
form.onsubmit = (event) => {
  event.preventDefault();
  compare();
};
