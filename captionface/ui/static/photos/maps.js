import { box, hint, make } from "../shared/dom.js";

const figure = (src, text) => src && make("figure", {}, make("img", { src, alt: "" }), make("figcaption", {}, text));

function side({ face, encoder, captionface, caption, phrases }, title, typed) {
  const located = Object.entries(phrases).map(([phrase, picture]) => figure(picture, phrase));
  return make(
    "section",
    {},
    make("h2", {}, title),
    box("maps", figure(face, "As it was compared"), figure(encoder, "What raises the score, by the photo alone"), figure(captionface, "What raises the final score")),
    located.length > 0 && [hint(`Where each phrase of ${typed ? "your description" : "the generated caption"} points: “${caption}”`), box("maps", located)],
  );
}

export const maps = ([first, second], asked) => [
  box("legend", make("span", {}, "Counts little"), box("colours"), make("span", {}, "Counts most")),
  hint("Each map has its own scale, so it shows where, and not how much. A phrase gets a map even if it is untrue."),
  box("pair", side(first, "First face", asked.text_a), side(second, "Second face", asked.text_b)),
];
