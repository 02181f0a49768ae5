// Try it: a visitor who exists only in this tab, and whose history goes with each request.

import { call, get, previewList, urlOf } from "../api.js";
import { el, fill } from "../dom.js";
import { count } from "../format.js";
import { curlCommand } from "../parts/curl.js";
import { addressOf, itemLink, itemList, titleOf } from "../parts/entities.js";
import { firstSteps } from "../parts/first-steps.js";
import { card, columns, field, heading } from "../parts/layout.js";
import { listOptions } from "../parts/options.js";
import { itemSearch } from "../parts/search.js";
import { action, empty, loaded } from "../parts/states.js";
import { verdictButtons } from "../parts/verdict.js";

/** By item id, oldest first: `{item, verdict}`. It outlasts a visit to another page. */
const judged = new Map();
const entries = () => [...judged].map(([item_id, { verdict }]) => ({ item_id, ...verdict }));

export async function tryPage() {
  const { model, rating_scale } = await get("overview");
  const history = el("div.stack.tight", { tabindex: -1 });
  const options = listOptions(() => list.reload());
  const list = loaded(() => recommendations(options, buttons));
  const search = itemSearch(6, (item) => buttons(item, () => search.clear()));

  function buttons(item, after) {
    return verdictButtons(item, rating_scale, judged.get(item.item_id)?.verdict, (verdict) => {
      change(() => judged.set(item.item_id, { item, verdict }));
      after?.();
    });
  }

  function change(edit) {
    const hadFocus = history.contains(document.activeElement);
    edit();
    fill(history, visitorHistory(buttons, change));
    if (hadFocus) history.focus({ preventScroll: true });
    list.reload();
  }

  fill(history, visitorHistory(buttons, change));
  return [
    heading(
      "Try it",
      "Rate a few items as a new visitor, and watch the list follow. Nothing is stored.",
    ),
    !model && (await firstSteps()),
    columns([card("Your visitor", search.node, history), card("Options", options.node)], list),
  ];
}

function visitorHistory(buttons, change) {
  if (!judged.size) return empty("No history yet. Search, or start from the list.");
  const row = ({ item }) =>
    el(
      "li",
      el("div.grow", itemLink(item)),
      buttons(item),
      el(
        "button.remove",
        {
          "aria-label": `Remove ${titleOf(item)}`,
          onclick: () => change(() => judged.delete(item.item_id)),
        },
        "×",
      ),
    );
  const userId = el("input", { required: true });
  return [
    el("ul.rows", { "aria-label": "History" }, [...judged.values()].map(row)),
    el(
      "details",
      el("summary", "Store this history"),
      action("Store", () => store(userId.value), field("For the user with the id", userId)),
    ),
  ];
}

async function store(user_id) {
  const records = entries().map((entry) => ({ user_id, ...entry }));
  for (const [path, field] of Object.entries({ ratings: "rating", events: "type" })) {
    const batch = records.filter((record) => field in record);
    if (batch.length) await call("POST", path, batch);
  }
  location.hash = addressOf("users", user_id);
}

async function recommendations(options, control) {
  const request = { history: entries(), ...options.read(), explain: true, fields: ["*"] };
  performance.clearResourceTimings(); // the browser keeps only so many
  const list = await previewList(request);
  // From the network's clock, since a script's would include the time spent painting.
  const timing = performance.getEntriesByName(urlOf("recommendations")).at(-1);
  const took = `${count(timing?.responseStart - timing?.requestStart)} ms there and back`;
  return [
    card(
      "Recommendations",
      el(
        "p.meta",
        { role: "status" },
        el("span.badge", list.strategy),
        list.model && el("span", `model ${list.model}`),
        el("span", took),
      ),
      await itemList(list, { control, onTag: options.toggleFilter }),
    ),
    card("The same request", curlCommand("recommendations", request)),
  ];
}
