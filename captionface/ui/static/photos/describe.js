import { postForm } from "../shared/api.js";
import { box, byId, count, fill, hint, make, show } from "../shared/dom.js";
import { paged } from "../shared/paged.js";
import { marked, NOT_A_FILE, place, unused } from "../shared/photo.js";
import { photoField } from "./field.js";

const FACES = 24; // that are described at a time
const NOT_FACTS = /^(image|box|faces_in_image|index|number|caption|notable|keypoints|race.*|.*_(probability|interval|bucket|extra|kind))$/;

const result = byId("describe-result");
const field = photoField(byId("describe-photo"), ({ photo }) => {
  if (photo) show(result, "Describing. The first photo takes longer, while the models load.", () => described(photo));
  else fill(result, hint("You will get each face with its caption, and estimates of its appearance."));
});

export function take(files) {
  if (files.length) field.choose(files[0]);
  else field.quiet();
  const remark = files.length ? unused(files, 1) : NOT_A_FILE;
  if (remark) field.say(remark);
}

// Whatever `analyze` gives is shown, also a field that this file does not know.
function fact(face, name) {
  const value = face[name];
  if (name === "mask") return value?.type ?? "none";
  if (value === null) return "unknown";
  if (name === "attributes") return face.notable.join(", ") || "none stands out";
  const [chance, interval] = [face[`${name}_probability`], face[`${name}_interval`]];
  if (interval) return `about ${value} (${interval.join("–")})`;
  if (typeof chance === "number") return `${value} (${Math.round(100 * chance)}%)`;
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function card(face, picture) {
  const names = Object.keys(face).filter((name) => !NOT_FACTS.test(name));
  const rows = names.map((name) => [make("dt", {}, name.replaceAll("_", " ")), make("dd", {}, fact(face, name))]);
  return make(
    "article",
    { className: "card", id: `face-${face.number}`, tabIndex: -1, ariaLabel: `Face ${face.number}` },
    box("portrait", make("img", { src: picture, alt: "" }), make("span", { className: "number" }, face.number)),
    make("div", {}, make("p", {}, face.caption), make("dl", {}, rows)),
  );
}

function details({ box: corners, keypoints, mask }, size) {
  const [left, top, right, bottom] = corners;
  const dot = ([x, y]) => place(box("dot"), [x - left, y - top, x - left, y - top], [right - left, bottom - top]);
  return [place(box("dots", keypoints?.map(dot)), corners, size), mask && place(box("mask"), mask.box, size)].filter(Boolean);
}

async function described(photo) {
  let list;
  const stage = marked(photo, { alt: photo.file.name, onpick: showCard });
  const marks = stage.querySelectorAll(".mark");
  fill(field.stage, stage);

  async function showCard(number) {
    for (let before; list?.items.length < number && list.items.length !== before; await list.more()) before = list.items.length;
    byId(`face-${number}`)?.focus();
  }

  async function load(page) {
    const [faces, captions] = await Promise.all(["analyze", "caption"].map((route) => postForm(route, { photo: photo.file }, page)));
    for (const face of faces.items) marks[face.number - 1].after(...details(face, photo.size));
    return { ...faces, items: faces.items.map((face, index) => ({ ...face, caption: captions.items[index].caption })) };
  }

  const draw = (face) => card(face, photo.faces[face.number - 1].picture);
  list = await paged(load, draw, { className: "cards", size: FACES, onScroll: false });
  return [photo.faces.length > 1 && hint(`${count(photo.faces.length, "face")}, from left to right.`), list.element];
}
