import { thumbnailOf } from "../shared/api.js";
import { make } from "../shared/dom.js";

export function thumbnail(face) {
  const picture = make("img", { loading: "lazy", alt: "", width: 160, height: 160 });
  picture.onerror = () => picture.replaceWith(make("span", { className: "no-picture" }, "No picture"));
  return Object.assign(picture, { src: thumbnailOf(face) });
}
