import "./describe.js";
import "./compare.js";
import { openGallery } from "./gallery.js";

function route() {
  const view = ["#compare", "#gallery"].includes(location.hash) ? location.hash : "#describe";
  for (const main of document.querySelectorAll("main")) main.hidden = `#${main.id}` !== view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === view ? "page" : null;
  if (view === "#gallery") openGallery();
  scrollTo(0, 0);
}

addEventListener("hashchange", route);
// A photo that is dropped beside its place must not make the browser leave the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
route();
