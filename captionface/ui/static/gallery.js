import { ask, byId, count, hint, make, photoField, problem, sentence, show } from "./parts.js";

const NAMES = 200; // that are listed at a time

const searchForm = byId("search-form");
const field = photoField(byId("search-photo"), searchByForm);
let view = latest; // what fills the list of faces, so that a change can show it again

const link = (text, onclick, kind = "quiet") => make("button", { className: `link ${kind}`, onclick }, text);
const tiles = (faces) => make("div", { className: "tiles" }, faces.map(tile));

function look(next = view) {
  if (next !== view) scrollTo(0, 0);
  view = next;
  return show(byId("hits"), "Searching.", view);
}

async function change(route, body) {
  try {
    await ask(route, body);
  } catch (error) {
    return byId("hits").prepend(problem(error.message));
  }
  listPeople();
  look();
}

function name(faces, before) {
  const person = prompt(`A name for ${count(faces.length, "face")}. Leave it empty for none.`, before ?? "");
  if (person !== null) change("name", { faces: faces.map((face) => face.id), person: person.trim() || null });
}

function remove(what, body) {
  if (confirm(`Remove ${what} from the gallery? The photos themselves stay on your disk.`)) change("remove", body);
}

function tile(face) {
  const picture = make("img", { src: `api/faces/${face.id}.jpg`, alt: "" });
  picture.onerror = () => (picture.alt = "The photo has moved. Add its folder again.");
  const more = () => look(() => search({ face: face.id }));
  const verdict = { true: "Match", false: face.reason ? "Cannot match" : "No match", null: "Fits" }[face.match];
  return make(
    "figure",
    {},
    make("button", { onclick: more, title: "Find more of this person", ariaLabel: "Find more of this person" }, picture),
    make(
      "figcaption",
      {},
      face.person && make("strong", { title: face.person }, face.inferred ? `${face.person} (inferred)` : face.person),
      verdict && make("span", { className: face.match ? "yes" : "", title: face.reason ? sentence(face.reason) : "" }, `${verdict} · ${face.score.toFixed(2)}`),
      make("small", { title: [face.image, face.caption].filter(Boolean).join("\n") }, face.image.split(/[\\/]/).pop()),
      make(
        "div",
        { className: "row" },
        link("Name", () => name([face], face.person)),
        link("Remove", () => remove("this face", { faces: [face.id] })),
      ),
    ),
  );
}

async function latest() {
  if (!(await ask("gallery")).faces) return hint("The gallery is empty. Add a folder of photos to begin.");
  const advice = "Search by a photo, a description or both, or click a face to find more of that person.";
  return [hint(advice), tiles(await ask("faces", {}))];
}

async function search(query) {
  const { hits, match, reason, explanation, faces_in_image: faces } = await ask("search", query);
  const matches = hits.filter((hit) => hit.match);
  const found = query.face ? count(matches.filter((hit) => hit.id !== query.face).length, "more face") : count(matches.length, "match", "matches");
  const words = [
    explanation,
    match === null && (hits.length ? "These faces fit; that identifies nobody." : "No face fits. Try fewer words."),
    match === true && `Found ${found}. A stranger would match in up to about 1 of 100 searches.`,
    match === false && `No match. ${reason ? sentence(reason) : "These are only the nearest faces; try another photo, or add more."}`,
    faces > 1 && `The large, central face of ${faces} was used.`,
  ];
  const nameAll = matches.length > 1 && link("Name all matches", () => name(matches, matches.find((hit) => hit.person)?.person));
  const others = hits.filter((hit) => !hit.match);
  const heading = matches.length && others.length && make("h2", {}, "The nearest faces that do not match");
  return [make("div", { className: "row" }, make("span", {}, words.filter(Boolean).join(" ")), nameAll), tiles(matches), heading, tiles(others)];
}

function searchByForm() {
  const text = searchForm.elements.text.value.trim();
  look(async () => {
    const photo = await field.read();
    return photo || text ? search({ photo, text }) : latest();
  });
}

async function facesOf(person) {
  const faces = await ask("faces", { person });
  return faces.length ? [make("h2", {}, person), tiles(faces)] : latest();
}

function listPeople() {
  show(byId("people"), "Reading the gallery.", async () => {
    const held = await ask("gallery");
    const row = ([person, faces]) =>
      make(
        "div",
        { className: "row" },
        link(`${person} (${faces})`, () => look(() => facesOf(person)), ""),
        link("Remove", () => remove(`${person}, and the unnamed faces that match them,`, { person })),
      );
    const list = make("div", { className: "names" });
    const filter = make("input", { placeholder: "Find a name", ariaLabel: "Find a name", hidden: held.people.length < 10 });
    filter.oninput = () => {
      const named = held.people.filter(([person]) => person.toLowerCase().includes(filter.value.trim().toLowerCase()));
      const more = named.length > NAMES ? [hint(`And ${named.length - NAMES} more. Type to find them.`)] : [];
      list.replaceChildren(...named.slice(0, NAMES).map(row), ...more);
    };
    filter.oninput();
    return [
      held.needs_rebuild && problem("This gallery was made with other weights. Run captionface index rebuild on it."),
      held.migrated > 0 && hint(`${count(held.migrated, "face")} came from an earlier release. If you have the photos, captionface index rebuild improves the search.`),
      ...(held.people.length ? [filter, list] : [hint("Nobody has a name yet. Use Name under a face.")]),
      make("p", {}, make("small", {}, `${count(held.faces, "face")} in ${count(held.photos, "photo")}, kept in ${held.folder}`)),
    ];
  });
}

const stop = link("Stop", () => ask("stop", {}));

async function followAdding() {
  let job = await ask("add");
  const followed = job?.running;
  const bar = make("progress", { ariaLabel: "Photos done" });
  const line = hint("");
  const words = () => Object.entries(job.counts).map(([status, n]) => `${status} ${n.toLocaleString("en")}`).join(", ");
  if (followed) byId("adding").replaceChildren(bar, line, stop);
  while (job?.running && bar.isConnected) {
    const done = Object.values(job.counts).reduce((a, b) => a + b, 0);
    if (done) Object.assign(bar, { max: job.total, value: done });
    line.textContent = `${done.toLocaleString("en")} of ${count(job.total, "photo")}. You can search meanwhile.`;
    await new Promise((resolve) => setTimeout(resolve, 300));
    job = await ask("add");
  }
  if (!job || job.running) return;
  const end = job.stopping ? "Stopped. Add the folder again to go on." : `Done: ${words() || "no photo was added"}.`;
  byId("adding").replaceChildren(hint(end), ...job.errors.map(problem), ...job.notes.map((text) => hint(text)));
  listPeople();
  if (view === latest) look();
}

const follow = (start) => start.then(followAdding).catch((error) => byId("adding").replaceChildren(problem(error.message)));

byId("add-form").onsubmit = (event) => {
  event.preventDefault();
  const { path, folder_names: names } = event.target.elements;
  follow(ask("add", { path: path.value, folder_names: names.checked }));
};
searchForm.onsubmit = (event) => {
  event.preventDefault();
  searchByForm();
};

export function openGallery() {
  listPeople();
  look();
  follow(Promise.resolve());
}
