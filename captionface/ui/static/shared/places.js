// Every view has an address, such as #gallery?person=7, so that Back, Forward and reloading work.

history.scrollRestoration = "manual";

export function here() {
  const [tab, query] = location.hash.slice(1).split("?");
  return { tab, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return query ? `#gallery?${query}` : "#gallery";
}

export const go = (params) => location.assign(address(params));
export const goInstead = (params) => location.replace(address(params));

const visits = new Map();

// What this entry of the history remembers: how much of its list was loaded, how far it was scrolled, and the focus.
export function visit(fresh = { scroll: 0 }) {
  if (!visits.has(history.state)) {
    history.replaceState(crypto.randomUUID(), "");
    visits.set(history.state, fresh);
  }
  return visits.get(history.state);
}
