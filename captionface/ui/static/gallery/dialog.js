import { box, button, byId, closeButton, make, onSubmit } from "../shared/dom.js";

const [dock, notice] = [byId("dock"), byId("notice")];

// Shows a modal dialog, which leaves the page when it closes.
export function dialog(title, className, ...content) {
  const element = make("dialog", { className, ariaLabel: title });
  element.append(make("header", {}, make("h2", {}, title), closeButton("Close", () => element.close())), box("content", content));
  element.addEventListener("close", () => {
    if (element.contains(notice)) dock.prepend(notice);
    element.remove();
  });
  document.body.append(element);
  element.showModal();
  return element;
}

// Everything outside a modal dialog is inert, so one in which changes are made takes the notice with its Undo.
export const holdNotice = (element) => element.append(notice);

// A dialog whose button runs `action`. It closes if that succeeds, and shows the error if not.
export function formDialog({ title, content, verb, action, className = "", tone = "main" }) {
  const buttons = box("row end", button("Cancel", () => element.close()), make("button", { className: tone }, verb));
  const form = onSubmit(make("form", {}, box("scrolls", content), buttons), async () => {
    await action();
    element.close();
  });
  const element = dialog(title, className, form);
  return element;
}
