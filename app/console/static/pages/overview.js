// Counts and traffic. The service gives totals, so rates come from one reading and the next.

import { get } from "../api.js";
import { el, fill } from "../dom.js";
import { count, duration, percent } from "../format.js";
import { lineChart } from "../parts/chart.js";
import { firstSteps } from "../parts/first-steps.js";
import { card, heading, tile } from "../parts/layout.js";
import { empty, failure } from "../parts/states.js";

const PAUSE_MS = 2000;
const SECONDS_SHOWN = 120;

export async function overviewPage() {
  const [notice, tiles, strategies] = [el("div.stack"), el("dl.tiles"), el("div")];
  const chart = lineChart(
    "Requests a second",
    {
      title: { text: "seconds ago" },
      range: [SECONDS_SHOWN, 0],
    },
    { rangemode: "nonnegative", autorangeoptions: { include: [0, 1] } },
  );
  const rates = [];
  let last;

  async function refresh() {
    const { model, traffic } = await get("overview");
    const at = performance.now() / 1000;
    // A total falls when the service has restarted.
    if (last) rates.push([at, Math.max(traffic.requests - last.requests, 0) / (at - last.at)]);
    while (at - rates[0]?.[0] > SECONDS_SHOWN) rates.shift();
    last = { at, requests: traffic.requests };
    if (model) fill(notice);
    else if (!notice.querySelector(".steps")) fill(notice, await firstSteps());
    fill(tiles, modelTiles(model ?? {}), trafficTiles(traffic, rates.at(-1)?.[1]));
    fill(strategies, strategyShares(traffic.lists_by_strategy));
    chart.draw({ requests: rates.map(([time, rate]) => [Math.round(at - time), rate]) });
  }

  async function follow() {
    if (!tiles.isConnected) return;
    await refresh().catch((error) => fill(notice, failure(error)));
    setTimeout(follow, PAUSE_MS);
  }

  await refresh();
  setTimeout(follow, PAUSE_MS);
  return [
    heading("Overview", "Traffic counts from the start of the service, over all its workers."),
    notice,
    tiles,
    el("div.halves", card("Requests a second", chart), card("Lists by strategy", strategies)),
  ];
}

function modelTiles({ version, age_seconds, users, items, records }) {
  return [
    tile("Users", count(users), "at the last training"),
    tile("Items", count(items), "at the last training"),
    tile("Ratings and events", count(records), "at the last training"),
    tile("Model", version ?? "–", version ? `trained ${duration(age_seconds)} ago` : "none yet"),
  ];
}

function trafficTiles(traffic, rate) {
  const { hot = 0, cold = 0 } = traffic.lists_by_user;
  return [
    tile(
      "Requests a second",
      count(rate),
      `${count(traffic.requests)} in all, ${count(traffic.failures)} failed`,
    ),
    tile("Median latency", latency(traffic, 0.5), `99%: ${latency(traffic, 0.99)}`),
    tile(
      "Hot-user hit rate",
      percent(hot / (hot + cold)),
      `${count(traffic.hot_users)} users in memory`,
    ),
    tile("Workers", count(traffic.workers), "serving now"),
  ];
}

/** The bound of a histogram's bucket: no more than that is known. */
function latency({ latency: buckets, requests }, share) {
  if (!requests) return "–";
  const bucket = buckets.find((each) => each.requests >= share * requests);
  return bucket ? `≤ ${duration(bucket.seconds)}` : `> ${duration(buckets.at(-1).seconds)}`;
}

function strategyShares(lists) {
  const counts = Object.entries(lists).sort(([, a], [, b]) => b - a);
  const total = counts.reduce((sum, [, each]) => sum + each, 0);
  if (!total) return empty("No list has been served yet. Those tried here do not count.");
  return el(
    "ul.rows.shares",
    counts.map(([name, value]) =>
      el(
        "li",
        el("span", name),
        el("progress", { max: total, value, "aria-label": name }),
        el("b", percent(value / total)),
        el("span.muted", count(value)),
      ),
    ),
  );
}
