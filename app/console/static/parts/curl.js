// A request as a command to paste into a shell.

import { hasKey, urlOf } from "../api.js";
import { el } from "../dom.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand(path, body) {
  const key = hasKey() ? ['-H "Authorization: Bearer $FOLDIN_API_KEY"'] : [];
  const lines = [`curl ${quoted(urlOf(path))}`, ...key, `-d ${quoted(JSON.stringify(body))}`];
  const command = el("pre", lines.join(" \\\n  "));
  const button = el("button.small", { onclick: copy }, "Copy");
  async function copy() {
    getSelection().selectAllChildren(command);
    if (!navigator.clipboard) return; // over plain HTTP, the selection is all that a page can offer
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  }
  return el("div.command", command, button);
}
