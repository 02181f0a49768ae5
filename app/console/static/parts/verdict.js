// How a visitor judges an item: five stars on the data's own scale, or else like and dislike.

import { el } from "../dom.js";
import { titleOf } from "./entities.js";

/** `choose` gets `{rating}` or `{type}`, as a history entry has them. */
export function verdictButtons(item, scale, chosen, choose) {
  const button = (kind, text, label, verdict, isLit) =>
    el(
      `button.${kind}`,
      {
        "aria-label": label,
        title: label,
        "aria-pressed": String(isLit),
        onclick: () => choose(verdict),
      },
      text,
    );
  const buttons = scale
    ? steps(...scale).map((rating) =>
        button("star", "★", `Rate ${rating}`, { rating }, rating <= chosen?.rating),
      )
    : Object.entries({ like: "Like", dislike: "Dislike" }).map(([type, text]) =>
        button("small", text, text, { type }, type === chosen?.type),
      );
  return el("div.verdict", { role: "group", "aria-label": titleOf(item) }, buttons);
}

function steps(low, high) {
  const rounded = (value) => (high - low >= 4 ? Math.round(value) : Number(value.toPrecision(3)));
  const step = (share) => Math.min(Math.max(rounded(low + (high - low) * share), low), high);
  return [0, 0.25, 0.5, 0.75, 1].map(step);
}
