import { ask, byId, count, hint, make, photoField, show } from "./parts.js";

const sure = (name, chance) => `${name} (${Math.round(100 * chance)}%)`;

function card(face) {
  const facts = {
    Age: `about ${face.age} (${face.age_interval.join("–")})`,
    Gender: sure(face.gender, face.gender_probability),
    Expression: sure(face.expression, face.expression_probability),
    Mask: face.mask ?? "none",
    Attributes: face.attributes.join(", ") || "none stands out",
  };
  const rows = Object.entries(facts).flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]);
  const text = make("div", {}, make("p", {}, face.caption), make("dl", {}, rows));
  return make("article", { className: "person" }, make("img", { src: face.picture, alt: "" }), text);
}

const field = photoField(byId("describe-photo"), () =>
  show(byId("describe-result"), "Looking at the photo. The first one takes longer, while the models load.", async () => {
    const photo = await field.read();
    if (!photo) return hint("Choose a photo to have its faces described.");
    const { picture, found, faces } = await ask("describe", photo);
    const more = found > faces.length && hint(`These are the most prominent of ${count(found, "face")}.`);
    const marked = make("img", { src: picture, alt: "The photo, with its faces marked" });
    return make("div", { className: "described" }, marked, make("div", {}, faces.map(card), more));
  }),
);
