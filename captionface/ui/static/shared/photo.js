// A photo that the user gave, and a picture with marks on its faces.

import { postForm } from "./api.js";
import { box, count, make } from "./dom.js";

const MAX_BYTES = 50e6;

export const NOT_A_FILE = "That was a link or text, and the page fetches nothing. Save the photo, and drop its file.";

export const unused = (files, used) =>
  files.length > used && `${count(files.length, "file")} came, and only ${files.slice(0, used).map((file) => file.name).join(" and ")} ${used > 1 ? "are" : "is"} used.`;

// Returns the photo's faces and a picture of it. The server makes that, since a browser cannot show every format.
export async function examine(chosen) {
  if (chosen.size > MAX_BYTES) throw new Error(`${chosen.name}: larger than 50 MB. Choose a smaller copy.`);
  const content = await chosen.arrayBuffer().catch(() => {
    throw new Error(`${chosen.name}: cannot be read. Choose a photo. A folder goes in by Add photos, under Gallery.`);
  });
  const file = new File([content], chosen.name); // which stays readable if the original moves
  const photo = { file, ...(await postForm("detect", { photo: file, pictures: true })) };
  if (photo.faces.length) return { ...photo, main: photo.faces.find((face) => face.main).number };
  throw new Error(`${file.name}: no face found. Try a photo in which the face is larger, sharper, and seen from the front.`);
}

// Marks are elements above the picture, placed in percent, so their lines and numbers have the screen's scale.
export function place(element, [x1, y1, x2, y2], [width, height]) {
  const shares = { left: x1 / width, top: y1 / height, width: (x2 - x1) / width, height: (y2 - y1) / height };
  for (const [side, share] of Object.entries(shares)) element.style[side] = `${100 * share}%`;
  return element;
}

// Faces are numbered from 1 in their order. A mark shows that number, and any name.
export function marked({ picture, size, faces }, { alt, chosen, onpick }) {
  const marks = faces.map((face, index) => {
    const number = index + 1;
    const state = chosen === undefined ? {} : { ariaPressed: String(number === chosen) };
    const properties = { type: "button", className: "mark", ariaLabel: `Face ${number}`, key: `mark ${number}`, ...state };
    const mark = make("button", { ...properties, onclick: () => onpick(number) }, make("span", {}, number, face.person && make("bdi", {}, ` ${face.person}`)));
    return place(mark, face.box, size);
  });
  const stage = box("marked", make("img", { src: picture, alt }), marks);
  stage.style.setProperty("--aspect", size[0] / size[1]);
  return stage;
}
