// Items and users wherever they appear: links, attributes, and lists with their reasons.

import { readItems } from "../api.js";
import { el, joined } from "../dom.js";
import { fixed } from "../format.js";
import { facts } from "./layout.js";
import { empty } from "./states.js";

const REASONS = {
  tags: "Matches their tags",
  trending: "Trending now",
  popular: "Popular with everybody",
  new: "New in the catalogue",
  rating: "Likely to be rated well",
  explore: "Little shown so far, so it gets a chance",
};
const MAX_TAGS = 3;

export const titleOf = (item) => item.title || item.item_id;
export const addressOf = (page, id) => `#/${page}?${new URLSearchParams({ id })}`;
export const userLink = (id) => el("a", { href: addressOf("users", id) }, el("bdi", id));
export const itemLink = (item) =>
  el(
    "a",
    { href: addressOf("items", item.item_id), title: titleOf(item) },
    el("bdi", titleOf(item)),
  );

export function attributeList(document) {
  const text = (name, value) =>
    name === "embedding" ? `${value.length} numbers` : [value].flat().join(", ");
  return facts(Object.entries(document).map(([name, value]) => [name, text(name, value)]));
}

export function userList({ users }) {
  if (!users.length) return empty("Nobody among the recently active users.");
  const row = ({ user_id, score }) =>
    el("li", el("div.grow", userLink(user_id)), el("span.muted", `similarity ${fixed(score, 2)}`));
  return el("ul.rows", users.map(row));
}

/** `control(item)` ends each row, and `onTag(name, value)` makes the tags into buttons. */
export async function itemList(list, { control, onTag } = {}) {
  if (!list.items.length) return empty("No item qualifies.");
  const sources = await readItems(list.items.flatMap((each) => each.because?.items ?? []));
  const row = ({ item_id, attributes, because, predicted_rating }) => {
    const item = { ...attributes, item_id };
    return el(
      "li",
      el(
        "div.grow",
        el("div.title", itemLink(item), el("span.tags", tags(item, onTag))),
        because && el("p.reason", reason(because, sources)),
      ),
      predicted_rating != null &&
        el("span.predicted", el("b", fixed(predicted_rating, 1)), el("small", "predicted")),
      control?.(item),
    );
  };
  return [
    list.degraded && el("p.failure", "The store does not answer, so this may be out of date."),
    el("ol.rows.ranked", list.items.map(row)),
  ];
}

function reason(because, sources) {
  if (!because.items.length) return REASONS[because.reason];
  const links = because.items.map((id) => itemLink(sources.get(id)));
  return el("span.sources", "Because of ", joined(links, " · "));
}

/** The values of lists such as genres, or else short texts such as a brand. */
function tags({ item_id, title, embedding, created_at, expires_at, ...attributes }, onTag) {
  const entries = Object.entries(attributes);
  const lists = entries.filter(([, value]) => Array.isArray(value));
  return (lists.length ? lists : entries)
    .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    .filter(([, value]) => typeof value === "string" && value && value.length <= 24)
    .slice(0, MAX_TAGS)
    .map(([name, value]) =>
      onTag
        ? el("button.tag", { title: `Filter on ${name}`, onclick: () => onTag(name, value) }, value)
        : el("span.tag", { title: name }, value),
    );
}
