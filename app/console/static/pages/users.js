// Finding a user, and what they get and why.

import { call, get, itemPath, previewList, readItems, userPath } from "../api.js";
import { el } from "../dom.js";
import { count, moment } from "../format.js";
import {
  addressOf,
  attributeList,
  itemLink,
  itemList,
  userLink,
  userList,
} from "../parts/entities.js";
import { card, columns, field, heading } from "../parts/layout.js";
import { action, empty, loaded } from "../parts/states.js";

const RECORDS_PER_PAGE = 10;

export async function usersPage() {
  const id = el("input", { required: true });
  const open = () => (location.hash = addressOf("users", id.value));
  return [
    heading("Users", "See what somebody gets, and why."),
    columns(
      card("Look up", action("Open", open, field("User id", id))),
      card("Some recently active users", await someUsers()),
    ),
  ];
}

async function someUsers() {
  const [top] = (await previewList({ k: 1 })).items;
  const { users } = top
    ? await get(`${itemPath(top.item_id)}/audience`, { k: 24, seen: "include" })
    : { users: [] };
  if (!users.length) return empty("There are none to suggest yet.");
  return el(
    "ul.chips",
    users.map((user) => el("li", userLink(user.user_id))),
  );
}

export async function userPage(id) {
  const user = await get(userPath(id));
  const request = { user_id: id, explain: true, fields: ["*"] };
  async function remove() {
    if (!confirm(`Delete the history and attributes of “${id}”? This cannot be undone.`)) return;
    await call("DELETE", userPath(id));
    location.hash = "#/users";
  }
  return [
    heading(id, "User", el("div.danger", action("Delete user", remove))),
    columns(
      [
        card(
          "History",
          loaded(() => history(id)),
        ),
        card("Attributes", attributeList(user)),
      ],
      [
        card(
          "Recommendations",
          loaded(async () => {
            const list = await previewList(request);
            return [
              el("p.meta", el("span.badge", list.strategy), list.model && `model ${list.model}`),
              await itemList(list),
            ];
          }),
        ),
        card(
          "Similar users",
          loaded(() => get(`${userPath(id)}/similar`, { k: 5 }).then(userList)),
        ),
      ],
    ),
  ];
}

async function history(id) {
  const { ratings, events } = await get(`${userPath(id)}/history`);
  const time = (record) => Date.parse(record.timestamp) || 0;
  const records = [...ratings, ...events].sort((a, b) => time(a) - time(b)).reverse();
  if (!records.length) return empty("No ratings or events.");

  const rows = el("ul.rows");
  const more = action("Show more", showMore);
  async function showMore() {
    const page = records.slice(rows.children.length).slice(0, RECORDS_PER_PAGE);
    const items = await readItems(page.map((record) => record.item_id));
    rows.append(
      ...page.map(({ item_id, timestamp, type, rating }) =>
        el(
          "li",
          el("div.grow", itemLink(items.get(item_id)), el("p.reason", moment(timestamp))),
          el("span.badge", type ?? `★ ${count(rating)}`),
        ),
      ),
    );
    more.hidden = rows.children.length === records.length;
  }
  await showMore();
  return [
    el("p.meta", `Ratings: ${count(ratings.length)} · Events: ${count(events.length)}`),
    rows,
    more,
  ];
}
