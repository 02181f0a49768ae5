// Shows the page that the address names, such as #/users?id=ada.

import { fill } from "./dom.js";
import { itemPage, itemsPage } from "./pages/items.js";
import { keyPage } from "./pages/key.js";
import { modelsPage } from "./pages/models.js";
import { overviewPage } from "./pages/overview.js";
import { tryPage } from "./pages/try.js";
import { userPage, usersPage } from "./pages/users.js";
import { empty, loaded } from "./parts/states.js";

const PAGES = {
  "#/": tryPage,
  "#/overview": overviewPage,
  "#/users": (id) => (id ? userPage(id) : usersPage()),
  "#/items": (id) => (id ? itemPage(id) : itemsPage()),
  "#/models": modelsPage,
};
const main = document.querySelector("main");

function show() {
  const [path, query] = (location.hash || "#/").split("?");
  const id = new URLSearchParams(query).get("id");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === path ? "page" : null;
    if (link.hash === path) document.title = `${link.textContent} · foldin`;
  }
  fill(main, PAGES[path] ? loaded(() => PAGES[path](id)) : empty("There is no such page."));
}

addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("keyrefused", () => fill(main, keyPage(show)).querySelector("input").focus());
show();
