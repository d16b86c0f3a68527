import { attempt, box, button, fill, make, number } from "./dom.js";

const MOST_AT_ONCE = 1000;

// A list that pages on to its end. `load({ limit, offset })` gives `{ items, total }`, and `draw(item, list)` an element.
// It starts with as many items as `memory` had loaded. If `onScroll`, the next page loads as its button comes near.
export async function paged(load, draw, { className, size = 60, memory = {}, onScroll = true }) {
  const body = box(className);
  const foot = box("more");
  const shown = make("small");
  const list = { items: [], element: box("list", body, foot), more: () => attempt(foot, () => next(size)) };
  const more = button("Show more", list.more, { key: "more" });
  const near = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && list.more(), { rootMargin: "400px" });
  const ids = new Set();
  let offset = 0;

  async function next(limit) {
    const page = await load({ limit: Math.min(limit, MOST_AT_ONCE), offset });
    const fresh = page.items.filter((item) => !ids.has(item.id)); // a list moves while photos are being added
    for (const item of fresh) if (item.id !== undefined) ids.add(item.id);
    list.first ??= page;
    list.items.push(...fresh);
    body.append(...fresh.flatMap((item) => draw(item, list)));
    offset += page.items.length;
    memory.loaded = Math.max(memory.loaded ?? 0, offset);
    list.hasMore = offset < page.total && page.items.length > 0;
    shown.textContent = `${number(offset)} of ${number(page.total)}`;
    foot.hidden = !list.hasMore;
    near.disconnect();
    if (list.hasMore && onScroll) near.observe(foot);
  }

  fill(foot, more, shown);
  const wanted = Math.max(size, memory.loaded ?? 0);
  do await next(wanted - offset);
  while (list.hasMore && offset < wanted);
  return list;
}

export const pagesOf = (items) => async ({ limit, offset }) => ({ items: items.slice(offset, offset + limit), total: items.length });
