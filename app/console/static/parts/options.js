// The controls of a list, and the options that they stand for.

import { el } from "../dom.js";
import { field } from "./layout.js";

export function listOptions(onChange) {
  const where = el("input.code", {
    placeholder: '{"genres": "Comedy"}',
    spellcheck: "false",
    onchange: onChange,
  });
  const slider = () =>
    el("input", { type: "range", min: 0, max: 1, step: 0.1, value: 0, oninput: onChange });
  const sliders = { diversity: slider(), explore: slider() };
  const rankBy = el(
    "select",
    { onchange: onChange },
    el("option", { value: "blend" }, "What they will choose and like"),
    el("option", { value: "rating" }, "Predicted rating alone"),
  );

  return {
    node: el(
      "div.stack.tight",
      field("Filter: click a tag, or write JSON", where),
      el("div.pair", field("Diversity", sliders.diversity), field("Exploration", sliders.explore)),
      field("Rank by", rankBy),
    ),

    /** Only those that differ from the API's defaults. */
    read() {
      const options = {};
      if (where.value.trim()) options.where = parseFilter(where.value);
      for (const [name, { valueAsNumber }] of Object.entries(sliders)) {
        if (valueAsNumber) options[name] = valueAsNumber;
      }
      if (rankBy.value !== "blend") options.rank_by = rankBy.value;
      return options;
    },

    toggleFilter(name, value) {
      const filter = `{${JSON.stringify(name)}: ${JSON.stringify(value)}}`;
      where.value = where.value === filter ? "" : filter;
      onChange();
    },
  };
}

function parseFilter(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The filter is not JSON: ${error.message}`);
  }
}
