// Text reaches the page only through `append` and properties, so it is never read as markup.

export const byId = (id) => document.getElementById(id);
export const number = (n) => n.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
export const fileName = (path) => path.split(/[\\/]/).pop();

// Children may be nested lists, and those that are false or empty are left out.
const present = (children) => children.flat(Infinity).filter(Boolean);
export const fill = (place, ...children) => place.replaceChildren(...present(children));

// `key` names an element across redraws, so that it gets the focus back.
export function make(tag, { key, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  if (key) element.dataset.key = key;
  element.append(...present(children));
  return element;
}

export const box = (className, ...children) => make("div", { className }, children);
export const hint = (...children) => make("p", { className: "hint" }, children);
export const warning = (...children) => make("p", { className: "warning" }, children);
export const problem = (text) => make("p", { className: "error", role: "alert" }, text);
export const busy = (text) => make("p", { className: "hint busy" }, text);
export const button = (text, onclick, properties) => make("button", { type: "button", onclick, ...properties }, text);
export const closeButton = (ariaLabel, onclick) => button("×", onclick, { className: "close", ariaLabel });

export function checkbox(text) {
  const input = make("input", { type: "checkbox" });
  return [make("label", { className: "check" }, input, text), input];
}

// Shows `message` while `work` runs, and then what it returns or its error, unless newer work has taken the place.
export async function show(place, message, work) {
  const waiting = busy(message);
  fill(place, waiting);
  const result = await work().catch((error) => problem(error.message));
  if (waiting.parentNode) fill(place, result);
}

// Runs an action of the controls in `place`, one at a time, and shows its error there.
export async function attempt(place, action) {
  if (place.ariaBusy === "true") return;
  place.querySelector(":scope > .error")?.remove();
  place.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    place.append(problem(error.message));
  } finally {
    place.ariaBusy = null;
  }
}

export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, action);
  };
  return form;
}
