// What the three views share. Text reaches the page only through `append`, so it is never read as markup.

const MAX_BYTES = 50e6;

export const byId = (id) => document.getElementById(id);
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
export const hint = (text) => make("p", { className: "hint" }, text);
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
export const problem = (text) => make("p", { className: "error", role: "alert" }, text);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export async function ask(route, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${route}`, body ? post : {}).catch(() => {
    throw new Error("The server does not answer. Run captionface ui again, and open the address that it prints.");
  });
  if (response.ok) return response.json();
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? "Something went wrong. See the terminal, and open the address that it shows.");
}

// Shows `message` while `work` runs, and then what it returns or its error, unless newer work has taken the place.
export async function show(place, message, work) {
  const waiting = make("p", { className: "hint busy" }, message);
  place.replaceChildren(waiting);
  const result = await work().catch((error) => problem(error.message));
  if (waiting.isConnected) place.replaceChildren(...[result].flat().filter(Boolean));
}

// Makes an element a place to drop or choose a photo. Its `read()` gives what the server takes, or null.
export function photoField(place, changed = () => {}) {
  let file = null;
  const input = make("input", { type: "file", accept: "image/*,.heic,.heif", ariaLabel: place.dataset.label });
  const preview = make("span", {}, place.dataset.label);
  const label = make("label", {}, input, preview);
  const clear = make("button", { type: "button", hidden: true, ariaLabel: "Clear the photo" }, "×");
  const contents = (chosen) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result);
      reader.onerror = () => reject(new Error(`${chosen.name}: cannot be read. Choose a photo.`));
      reader.readAsDataURL(chosen);
    });

  async function choose(chosen) {
    file = chosen ?? null;
    input.value = "";
    clear.hidden = !file;
    preview.textContent = file?.name ?? place.dataset.label;
    label.replaceChildren(input, preview);
    changed();
    if (!file || file.size > MAX_BYTES) return;
    const image = make("img", { alt: file.name, src: await contents(file).catch(() => "data:,") });
    // A format that the browser cannot show keeps its name.
    image.onload = () => file === chosen && label.replaceChildren(input, image);
  }

  input.onchange = () => input.files[0] && choose(input.files[0]);
  clear.onclick = () => choose(null);
  place.ondragover = () => place.classList.add("over");
  place.ondragleave = () => place.classList.remove("over");
  place.ondrop = (event) => {
    place.classList.remove("over");
    choose(event.dataTransfer.files[0]);
  };
  place.append(label, clear);
  return {
    async read() {
      const chosen = file;
      if (chosen?.size > MAX_BYTES) throw new Error(`${chosen.name}: larger than 50 MB. Choose a smaller copy.`);
      return chosen && { name: chosen.name, content: (await contents(chosen)).split(",")[1] ?? "" };
    },
  };
}
