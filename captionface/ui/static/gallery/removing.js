// Shows every face that a removal would take, and afterwards every one that it took.

import { post } from "../shared/api.js";
import { button, count, fileName, hint, make, sentence, warning } from "../shared/dom.js";
import { paged, pagesOf } from "../shared/paged.js";
import { changed, say } from "./changes.js";
import { dialog, formDialog } from "./dialog.js";
import { thumbnail } from "./thumbnail.js";

const NAMED_IN_NOTICE = 3;

const pictured = (face) => make("figure", { title: face.image }, thumbnail(face.id), make("figcaption", {}, fileName(face.image)));
const line = (text) => make("p", {}, text);

async function section(title, items, draw, className) {
  return items.length > 0 && [make("h3", {}, title), (await paged(pagesOf(items), draw, { className, onScroll: false })).element];
}

// Those that nobody asked for by name come first, since they are the ones to check.
function parts(faces, people = []) {
  const whose = (face) => (people.length && !people.includes(face.group) ? "that match, and have no name" : face.person ? `of ${face.person}` : "without a name");
  const sorted = [...Map.groupBy(faces, whose)].sort(([a], [b]) => b.startsWith("that") - a.startsWith("that"));
  return sorted.map(([words, own]) => [`${count(own.length, "face")} ${own.length > 1 ? words : words.replace("that match, and have", "that matches, and has")}`, own]);
}

function listing({ faces, copies, forgotten }, people, draw, className) {
  return Promise.all([
    ...parts(faces, people).map(([title, own]) => section(title, own, draw, className)),
    section("Copies that keep their photo in the gallery", copies, line, "lines"),
    section("Paths that hold the name and are forgotten, so that their other faces cannot be shown", forgotten, line, "lines"),
  ]);
}

function report(taken, people) {
  const whose = parts(taken.faces, people).map(([title]) => title);
  const what = whose.length > NAMED_IN_NOTICE || !whose.length ? count(taken.faces.length, "face") : whose.join("; ");
  const details = async () => dialog("What was removed", "wide", await listing(taken, people, (face) => line(face.image), "lines"));
  changed(`Removed ${what}. ${count(taken.photos, "photo")} left the gallery.`, taken.change, button("Details", details));
}

// `what` is the body of POST /removals.
export async function remove(what) {
  const plan = await post("removals", what);
  if (what.deleted && !plan.faces.length) return say("No photo is known to be deleted. Those on a drive that may be away stay.");
  const staying = new Set(plan.faces.map((face) => face.image)).size > plan.photos;
  formDialog({
    title: `Remove ${count(plan.faces.length, "face")} from the gallery?`,
    className: "wide",
    content: [
      hint(`${count(plan.photos, "photo")} will leave the gallery too. `, staying && "The others stay for their other faces. ", "No file of yours is deleted."),
      plan.notes.map((note) => warning(sentence(note))),
      await listing(plan, what.people, pictured, "tiles small"),
    ],
    verb: "Remove",
    tone: "danger",
    action: async () => report(await post(`removals/${plan.plan}/carry-out`), what.people),
  });
}
