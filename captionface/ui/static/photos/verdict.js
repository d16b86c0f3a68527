import { box, hint, make, number, sentence, warning } from "../shared/dom.js";

const SIDES = ["first", "second"];
const POOR = { poor: "poor", bad: "very poor" };

function gauge({ score, threshold, match }) {
  const at = (className, value, text) => {
    const pointer = box(className, make("span", {}, `${text} ${value.toFixed(3)}`));
    pointer.style.setProperty("--at", `${100 * Math.max(0, value)}%`);
    return pointer;
  };
  const ariaLabel = `Score ${score.toFixed(3)}, ${match ? "above" : "not above"} the threshold of ${threshold.toFixed(3)}, on a scale of 0 to 1`;
  const scale = make("div", { className: "gauge", role: "img", ariaLabel }, at("score", score, "Score"), at("threshold", threshold, "Threshold"));
  scale.style.setProperty("--threshold", `${100 * threshold}%`);
  return scale;
}

function words({ match, close, reason, score, threshold }) {
  if (reason) return ["No verdict", sentence(reason)];
  const distance = `The score is ${close ? "only " : ""}${Math.abs(score - threshold).toFixed(3)} ${match ? "above" : "below"} the threshold.`;
  if (close) return [match ? "Match, but only just" : "No match, but close", `${distance} Another photo could turn the verdict.`];
  return [match ? "Match" : "No match", distance];
}

export function verdict(answer, asked) {
  const [title, text] = words(answer);
  const tone = answer.reason || answer.close ? "unsure" : answer.match ? "yes" : "no";
  const advice = answer.match ? "The threshold allows for that." : "The same person often fails to match then, so try a better photo.";
  const warnings = answer.qualities.map((quality, index) => POOR[quality] && warning(`The ${SIDES[index]} face is ${POOR[quality]}: small, blurred, dark or covered. ${advice}`));
  const remarks = ["a", "b"].map((letter, index) => {
    const [side, faces] = [SIDES[index], answer.faces_in_images[index]];
    return [
      faces > 1 && hint(`Of the ${side} photo's ${faces} faces, number ${asked[`face_${letter}`]} was compared.`),
      asked[`text_${letter}`] && hint(`The ${side} face was described as “${asked[`text_${letter}`]}”.`),
    ];
  });
  const rate = `About 1 in ${number(Math.round(1 / answer.far))} pairs of strangers pass the threshold.`;
  return box(
    `verdict ${tone}`,
    make("strong", {}, title),
    make("p", {}, text),
    warnings,
    !answer.reason && [gauge(answer), hint(rate, answer.match && " A match is evidence, not proof.")],
    remarks,
  );
}
