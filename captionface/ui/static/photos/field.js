import { box, busy, closeButton, fill, hint, make, problem, warning } from "../shared/dom.js";
import { examine } from "../shared/photo.js";

// Makes an element a place to drop or choose a photo. Its file input never leaves the page, and so keeps the focus.
// `changed(field)` is called at once with no photo, and again with the photo. It may show that in `field.stage`.
export function photoField(place, changed) {
  const input = make("input", { type: "file", className: "unseen", accept: "image/*,.heic,.heif", ariaLabel: place.dataset.label });
  const stage = box("stage");
  const name = make("span", { className: "name" });
  const action = make("span");
  const said = make("div", { ariaLive: "polite" });
  const clear = closeButton(`Clear the ${place.dataset.label.toLowerCase()}`, () => {
    choose(null);
    input.focus();
  });
  const field = { photo: null, file: null, stage, choose, say: (text) => said.append(warning(text)), quiet: () => fill(said) };

  async function choose(file) {
    Object.assign(field, { photo: null, file });
    place.classList.toggle("filled", Boolean(file));
    clear.hidden = !file;
    name.textContent = name.title = file?.name ?? "";
    action.textContent = file ? "Change" : "Choose a photo";
    fill(said);
    fill(stage, file ? busy("Finding faces.") : hint(make("strong", {}, place.dataset.label), "Drop or paste it here"));
    changed(field);
    if (!file) return;
    try {
      const photo = await examine(file);
      if (field.file === file) changed(Object.assign(field, { photo }));
    } catch (error) {
      if (field.file === file) fill(stage, problem(error.message));
    }
  }

  input.onchange = () => {
    if (input.files.length) choose(input.files[0]);
    input.value = "";
  };
  place.ondragover = () => place.classList.add("over");
  place.ondragleave = place.ondrop = () => place.classList.remove("over");
  place.append(box("frame", stage, box("row", name, make("label", { className: "button" }, action, input), clear)), said);
  queueMicrotask(() => choose(null)); // once the caller has the field
  return field;
}
