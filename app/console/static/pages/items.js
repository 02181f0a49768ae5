// Finding an item, and its neighbours and audience.

import { call, get, itemPath, previewList } from "../api.js";
import { el } from "../dom.js";
import { attributeList, itemList, titleOf, userList } from "../parts/entities.js";
import { card, columns, field, heading } from "../parts/layout.js";
import { itemSearch } from "../parts/search.js";
import { action, loaded } from "../parts/states.js";

const KINDS = {
  taste: "Liked by the same people",
  together: "Often chosen with it",
  content: "Described alike",
};

export async function itemsPage() {
  return [
    heading("Items", "Find an item by its title or its id."),
    columns(
      card("Search", itemSearch(15).node),
      card("What a new visitor sees", await itemList(await previewList({ fields: ["*"] }))),
    ),
  ];
}

export function itemPage(id) {
  const page = loaded(async () => {
    const item = await get(itemPath(id));
    const isHidden = item.available === false;
    async function toggle() {
      await call("PATCH", itemPath(id), { available: isHidden });
      await page.reload();
    }
    return [
      heading(
        titleOf(item),
        isHidden ? el("span.badge.warning", "Hidden from every list") : "Item",
        action(isHidden ? "Show in lists" : "Hide from lists", toggle),
      ),
      columns(
        [
          card("Attributes", attributeList(item)),
          card(
            "Audience",
            el("p.meta", "Active users who should like it, and have not seen it"),
            loaded(() => get(`${itemPath(id)}/audience`, { k: 8 }).then(userList)),
          ),
        ],
        similarItems(id),
      ),
    ];
  });
  return page;
}

function similarItems(id) {
  const by = el(
    "select",
    { onchange: () => list.reload() },
    Object.entries(KINDS).map(([value, text]) => el("option", { value }, text)),
  );
  const list = loaded(async () =>
    itemList(await get(`${itemPath(id)}/similar`, { by: by.value, fields: "*" })),
  );
  return card("Similar items", field("Kind", by), list);
}
