// Asks for the API key.

import { hasKey, setKey } from "../api.js";
import { el } from "../dom.js";
import { card, field } from "../parts/layout.js";
import { action, failure } from "../parts/states.js";

export function keyPage(proceed) {
  const input = el("input", { type: "password", required: true, autocomplete: "current-password" });
  const open = () => {
    setKey(input.value.trim());
    proceed();
  };
  return el(
    "div.narrow",
    card(
      "This service needs its key",
      el(
        "p.muted",
        "It is the value of ",
        el("code", "FOLDIN_API_KEY"),
        ". Only this tab keeps it.",
      ),
      hasKey() && failure(new Error("The service refused that key.")),
      action("Open", open, field("API key", input)),
    ),
  );
}
