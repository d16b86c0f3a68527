// Draws the view that the address names, and draws it again in place after a change.

import { byId, fill, make, problem } from "../shared/dom.js";
import { address, here, visit } from "../shared/places.js";
import { followAdding } from "./adding.js";
import { onChange } from "./changes.js";
import { overview } from "./overview.js";
import { personView } from "./person.js";
import { isSearch, searchView, showQuery } from "./search.js";
import { clearSelection } from "./selection.js";
import { closeViewer, showViewer } from "./viewer.js";

export { take } from "./search.js";

const view = byId("view");
let shown = null; // the view's address without the open photo, what its visit remembers, and its list
let latest = null;

const byKey = (key) => view.querySelector(`[data-key="${CSS.escape(key)}"]`);
const focusedKey = () => document.activeElement.dataset.key;

function remember() {
  if (shown?.drawn) Object.assign(shown.memory, { scroll: scrollY, focus: focusedKey() });
}

export function leave() {
  remember();
  shown = latest = null;
  closeViewer();
}

export function enter() {
  const { open, ...params } = here().params;
  const same = shown?.address === address(params);
  if (!shown) followAdding();
  if (same) {
    visit(shown.memory);
    return shown.drawn && showViewer(shown.list);
  }
  remember();
  closeViewer();
  clearSelection();
  showQuery(params);
  shown = { address: address(params), params, memory: visit() };
  draw();
}

async function draw() {
  const own = (latest = Symbol());
  const { params, memory } = shown;
  view.ariaBusy = "true";
  const viewOf = isSearch(params) ? searchView : params.person ? personView : overview;
  const { content, list } = await viewOf(params, memory).catch((error) => ({ content: failure(error) }));
  if (own !== latest) return;

  // The old view stayed until now, so the place in it, the focus and any unsaved names carry over.
  remember();
  const typed = shown.drawn ? [...view.querySelectorAll("input.edited")] : [];
  const hadFocus = view.contains(document.activeElement) || document.activeElement === document.body;
  fill(view, content);
  for (const input of typed) byKey(input.dataset.key)?.closest("form").replaceWith(input.closest("form"));
  if (hadFocus) (byKey(memory.focus ?? "") ?? byKey("title"))?.focus({ preventScroll: true });
  scrollTo(0, memory.scroll);
  Object.assign(shown, { list, drawn: true });
  view.ariaBusy = null;
  showViewer(list, { again: true });
}

const failure = (error) => [problem(error.message), make("a", { href: address({}) }, "All people")];

onChange(() => shown && draw());
