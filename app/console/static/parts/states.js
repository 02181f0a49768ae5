// Loading, empty and failed; and actions that can fail.

import { el, fill } from "../dom.js";

export const empty = (...text) => el("p.empty", text);

export const failure = (error, retry) =>
  el(
    "p.failure",
    { role: "alert" },
    el("span", error.message),
    retry && el("button", { type: "button", onclick: retry }, "Try again"),
  );

/** A node that shows what `load` gives. After `reload()`, the old stays until the newest is in. */
export function loaded(load) {
  const node = el("div.stack", el("p.loading", { role: "status" }, "Loading…"));
  let turns = 0;
  node.reload = async () => {
    const turn = ++turns;
    node.ariaBusy = "true";
    const content = await Promise.resolve()
      .then(load)
      .catch((error) => failure(error, node.reload));
    if (turn !== turns) return;
    const hadFocus = node.contains(document.activeElement);
    fill(node, content).ariaBusy = "false";
    if (hadFocus) node.focus({ preventScroll: true }); // or the keyboard would start from the top
  };
  node.tabIndex = -1;
  node.reload();
  return node;
}

/** A form whose button runs `act`, one run at a time. A failure is shown beside it. */
export function action(label, act, ...fields) {
  const outcome = el("div.outcome");
  const form = el("form.action", { onsubmit: submit }, fields, el("button", label), outcome);
  async function submit(event) {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    fill(outcome);
    form.ariaBusy = "true";
    try {
      await act();
    } catch (error) {
      fill(outcome, failure(error));
    }
    form.ariaBusy = "false";
  }
  return form;
}
