import { ask, byId, hint, make, photoField, sentence, show } from "./parts.js";

const form = byId("compare-form");
const fields = ["photo-a", "photo-b"].map((id) => photoField(byId(id), compare));
let round = 0;

function verdict({ match, score, threshold, far, faces_in_images: faces, reason }) {
  const rate = `1 in ${Math.round(1 / far).toLocaleString("en")}`;
  const scored = `The score is ${score.toFixed(3)}. About ${rate} pairs of strangers pass the threshold of ${threshold.toFixed(3)}.`;
  return make(
    "div",
    { className: "verdict" },
    make("strong", { className: match ? "yes" : "" }, match ? "Match" : "No match"),
    make("p", {}, reason ? sentence(reason) : scored),
    !reason && hint(match ? "A match is evidence, not proof." : "A poor photo of the same person can fail too. If in doubt, try a sharper one."),
    Math.max(...faces) > 1 && hint("A photo has several faces. Its large, central one was compared."),
  );
}

async function explanation(pair) {
  const tile = ({ picture, text }) => make("figure", {}, make("img", { src: picture, alt: "" }), make("figcaption", {}, text));
  const { groups } = await ask("explain", pair);
  return groups.flatMap(({ title, tiles }) => [make("h2", {}, title), make("div", { className: "tiles maps" }, tiles.map(tile))]);
}

function compare() {
  const own = ++round;
  byId("explanation").replaceChildren();
  show(byId("verdict"), "Comparing the faces.", async () => {
    const [a, b] = await Promise.all(fields.map((field) => field.read()));
    if (!a || !b) return hint(a || b ? "Now choose the other photo." : "Choose two photos to see whether they show one person.");
    const pair = { a, b, ...Object.fromEntries(new FormData(form)) };
    const answer = await ask("verify", pair);
    if (own === round) show(byId("explanation"), "Finding where the models look.", () => explanation(pair));
    return verdict(answer);
  });
}

form.elements.far.onchange = compare;
form.onsubmit = (event) => {
  event.preventDefault();
  compare();
};
