// The shapes that every page is made of.

import { el } from "../dom.js";

export const heading = (title, lead, ...actions) =>
  el("div.heading", el("div", el("h1", title), el("p.muted", lead)), actions);

export const card = (title, ...content) =>
  el("section.card", { "aria-label": title }, el("h2", title), content);

export const columns = (...stacks) =>
  el(
    "div.columns",
    stacks.map((each) => el("div.stack", each)),
  );

export const field = (label, control) => el("label.field", el("span", label), control);

export const tile = (label, value, note) =>
  el("div.tile", el("dt", label), el("dd.value", value), el("dd.muted", note));

export const facts = (pairs) =>
  el(
    "dl.facts",
    pairs.map(([name, value]) => [el("dt", name), el("dd", value)]),
  );

export const table = (names, rows) =>
  el(
    "div.scroller",
    { tabindex: 0 },
    el(
      "table",
      el(
        "thead",
        el(
          "tr",
          names.map((name) => el("th", { scope: "col" }, name)),
        ),
      ),
      el(
        "tbody",
        rows.map((cells) =>
          el(
            "tr",
            cells.map((cell) => el("td", cell)),
          ),
        ),
      ),
    ),
  );
