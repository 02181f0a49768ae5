// Finds items by title, as one types.

import { get } from "../api.js";
import { el } from "../dom.js";
import { itemLink } from "./entities.js";
import { empty, loaded } from "./states.js";

export function itemSearch(k, control) {
  const input = el("input", {
    type: "search",
    "aria-label": "Search by title",
    placeholder: "Search by title…",
    maxlength: 200,
    oninput: () => results.reload(),
  });
  const results = loaded(async () => {
    const q = input.value.trim();
    if (!q) return null;
    const { items } = await get("items", { q, k });
    if (!items.length) return empty("No title matches.");
    const row = (item) => el("li", el("div.grow", itemLink(item)), control?.(item));
    return el("ul.rows", { "aria-label": "Matches" }, items.map(row));
  });
  const clear = () => {
    input.value = "";
    results.reload();
    input.focus({ preventScroll: true });
  };
  return { node: el("div", input, results), clear };
}
