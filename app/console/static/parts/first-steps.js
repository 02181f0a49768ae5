// What to do while there is no model.

import { previewList } from "../api.js";
import { el } from "../dom.js";
import { card } from "./layout.js";

const step = (text, command) => el("li", text, el("pre", command));

export async function firstSteps() {
  const isEmpty = !(await previewList({ k: 1 })).items.length;
  return card(
    isEmpty ? "The store is empty" : "There is no model yet",
    el(
      "ol.steps",
      isEmpty &&
        step(
          "Import ratings or events, and a catalogue if you have one:",
          "foldin import ratings.csv --items items.csv",
        ),
      step("Train. The service picks the model up without a restart:", "foldin train"),
    ),
    el("p.muted", "To look around with sample data instead, run ", el("code", "foldin demo"), "."),
  );
}
