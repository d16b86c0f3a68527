// Choose a folder, follow it while it is added, and account for each of its files.

import { get, post } from "../shared/api.js";
import { attempt, box, button, byId, checkbox, closeButton, count, fill, hint, make, number, problem, show } from "../shared/dom.js";
import { paged } from "../shared/paged.js";
import { redraw } from "./changes.js";
import { formDialog } from "./dialog.js";
import { folderBrowser } from "./folders.js";

const POLL = 400; // milliseconds
const STATUSES = {
  failed: "Failed",
  "no face": "No face found",
  withheld: "Left out, since faces were removed from them",
  note: "Notes",
  added: "Added",
  changed: "Changed, and read again",
  labelled: "Given a name",
  moved: "Moved",
  copy: "Copies",
  unchanged: "Already there",
};

const place = byId("adding");
let lastFolder;
let following = false;
let dismissed = false;

const runs = (job) => ["adding", "grouping"].includes(job?.stage);
const filesDone = ({ counts }) => Object.entries(counts).reduce((sum, [status, n]) => sum + (status === "note" ? 0 : n), 0);

export const isAdding = async () => runs(await get("adding"));

export function chooseFolder(start = lastFolder) {
  const [browser, chosen] = folderBrowser(start);
  const [namesOption, names] = checkbox("Name people after their folders");
  const [restoreOption, restore] = checkbox("Bring back faces that were removed");
  formDialog({
    title: "Add a folder",
    content: [browser, hint("Its subfolders are added too."), namesOption, restoreOption],
    verb: "Add this folder",
    async action() {
      await post("adding", { path: chosen(), folder_names: names.checked, restore: restore.checked });
      [lastFolder, dismissed] = [chosen(), false];
      followAdding(true);
    },
  });
}

function files(status, { counts, path }) {
  const body = make("div");
  const load = (page) => get("adding/files", { status, ...page });
  const line = (text) => make("p", {}, text.startsWith(path) ? text.slice(path.length).replace(/^[\\/]/, "") : text);
  const list = async () => (await paged(load, line, { className: "lines", onScroll: false })).element;
  const title = make("summary", {}, `${STATUSES[status] ?? status}: ${number(counts[status])}`);
  const details = make("details", { className: status === "failed" ? "failed" : "" }, title, body);
  details.ontoggle = () => details.open && show(body, "Reading.", list);
  return details;
}

function report(job) {
  const titles = { done: `Finished ${job.path}`, stopped: `Stopped. Add ${job.path} again to go on`, failed: `Could not finish ${job.path}` };
  const statuses = [...new Set([...Object.keys(STATUSES), ...Object.keys(job.counts)])].filter((status) => job.counts[status]);
  const dismiss = () => {
    dismissed = true;
    fill(place);
  };
  return box(
    "panel",
    make("header", {}, make("strong", { role: "status" }, titles[job.stage]), closeButton("Dismiss the report", dismiss)),
    job.error && problem(job.error),
    box("statuses", statuses.map((status) => files(status, job))),
    job.skipped && make("small", {}, job.skipped.replace("skipped", "Also there, and not read:")),
  );
}

async function showProgress(job) {
  const [bar, line] = [make("progress", { ariaLabel: "Files done" }), make("span")];
  const head = make("header", {}, line);
  head.append(button("Stop", () => attempt(head, () => post("adding/stop"))));
  fill(place, box("panel", head, bar));
  redraw();
  for (; runs(job); job = await get("adding")) {
    const done = filesDone(job);
    if (done && job.stage === "adding") Object.assign(bar, { max: job.total, value: Math.min(done, job.total) });
    else bar.removeAttribute("value");
    line.textContent = job.stage === "grouping" ? "Sorting the faces into people." : `Adding: ${number(done)} of ${count(job.total, "file")}. You can go on meanwhile.`;
    if (job.counts.added && document.querySelector("#view:not([aria-busy]) .welcome")) redraw();
    await new Promise((resolve) => setTimeout(resolve, POLL));
  }
  return job;
}

export async function followAdding(started = false) {
  if (following) return;
  following = true;
  try {
    let job = await get("adding");
    if (started || runs(job)) {
      job = await showProgress(job);
      redraw();
    }
    fill(place, job && !dismissed && report(job));
  } catch (error) {
    fill(place, problem(error.message));
  } finally {
    following = false;
  }
}

byId("add").onclick = () => chooseFolder();
