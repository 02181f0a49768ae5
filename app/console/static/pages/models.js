// Model versions: how they measure up, offline and with real users, and which of them serve.

import { call, get } from "../api.js";
import { el } from "../dom.js";
import { change, count, duration, fixed, megabytes, moment, percent } from "../format.js";
import { lineChart } from "../parts/chart.js";
import { firstSteps } from "../parts/first-steps.js";
import { card, facts, field, heading, table } from "../parts/layout.js";
import { action, empty, loaded } from "../parts/states.js";

export function modelsPage() {
  const page = loaded(async () => {
    const [models, overview] = await Promise.all([get("models"), get("overview")]);
    if (!models.versions.length)
      return [heading("Models", "Each training makes one."), await firstSteps()];
    return [
      heading(
        "Models",
        summary(models),
        models.pinned && action("Follow training again", () => activate("latest")),
      ),
      card("Versions", versionTable(models, activate)),
      el("div.halves", details(models, overview), experiment(models, activate)),
    ];
  });
  async function activate(version, share = 1) {
    await call("POST", `models/${version}/activate`, { share });
    await page.reload();
  }
  return page;
}

function summary({ active, canary, pinned }) {
  if (!active) return "No version is serving.";
  if (canary) return `${canary} is on trial, and ${active} serves the other users.`;
  return pinned
    ? `${active} is serving, and stays when a newer version is trained.`
    : `${active} is serving, until a newer version is trained.`;
}

function versionTable({ versions, active }, activate) {
  const activePlace = versions.findIndex((each) => each.version === active);
  const row = ({ version, created_at, share, held_back, info }, place) => [
    [el("b", version), el("p.reason", moment(created_at))],
    [
      share > 0 && el("span.badge", share < 1 ? `serves ${percent(share)}` : "serving"),
      held_back && [el("span.badge.warning", "held back"), el("p.reason.wrapped", held_back)],
    ],
    besideBaseline(info.metrics, "ndcg", "popularity"),
    besideBaseline(info.metrics, "rmse", "biases alone"),
    share < 1 &&
      action(
        active && place > activePlace ? `Roll back to ${version}` : `Activate ${version}`,
        () => activate(version),
      ),
  ];
  const names = ["Version", "Status", "Lists (higher is better)", "Ratings (lower is better)", ""];
  return el("div.versions", table(names, versions.map(row)));
}

function besideBaseline(metrics, name, baselineName) {
  const [own, baseline] = [metrics?.[name], metrics?.[`baseline_${name}`]];
  if (own == null) return "–";
  return [
    `${name.toUpperCase()} `,
    el("b", fixed(own, 3)),
    " ",
    el("span.muted", change(own / baseline - 1)),
    el("p.reason", `${baselineName}: ${fixed(baseline, 3)}`),
  ];
}

function details({ versions, active }, overview) {
  const choice = el(
    "select",
    { onchange: () => shown.reload() },
    versions.map(({ version }) => el("option", { selected: version === active }, version)),
  );
  const shown = loaded(() => {
    const { version, info } = versions[choice.selectedIndex];
    const loadTime = overview.load_seconds[version];
    return [
      learningCurve(info.curve ?? []),
      facts([
        ["Learned from", `${count(info.records)} records of ${count(info.users)} users`],
        ["Training took", duration(info.seconds)],
        ["Size", megabytes(overview.model_bytes[version])],
        ["Load time", loadTime ? duration(loadTime) : "known once it serves"],
      ]),
    ];
  });
  return card("Training", field("Version", choice), shown);
}

function learningCurve(curve) {
  if (!curve.length) return empty("No learning curve: it needs ratings.");
  const chart = lineChart(
    "RMSE by epoch",
    { title: { text: "epoch" } },
    { title: { text: "RMSE, standardised" }, hoverformat: ".4f" },
  );
  const line = (name) => curve.map((epoch, place) => [place + 1, epoch[name]]);
  chart.draw({ training: line("training_rmse"), validation: line("validation_rmse") });
  return chart;
}

function experiment({ versions, active }, activate) {
  const rows = versions
    .filter((each) => each.click_through.lists)
    .map(({ version, click_through: { lists, picks, rate, low, high } }) => [
      el("b", version),
      count(lists),
      count(picks),
      [el("b", fixed(rate, 3)), el("p.reason", `95%: ${fixed(low, 3)} to ${fixed(high, 3)}`)],
    ]);
  const others = versions.filter((each) => each.version !== active);
  const choice = el(
    "select",
    others.map((each) => el("option", each.version)),
  );
  const share = el("input", { type: "number", min: 1, max: 99, value: 10, required: true });
  return card(
    "A/B results",
    rows.length
      ? table(["Version", "Lists", "Picks", "Picks a list"], rows)
      : empty("No version has served a user's list yet."),
    el(
      "p.muted",
      "A pick counts when its rating or event carries the list's ",
      el("code", "request_id"),
      ".",
    ),
    active &&
      others.length > 0 &&
      action(
        "Start trial",
        () => activate(choice.value, share.valueAsNumber / 100),
        field("Try version", choice),
        field("On % of users", share),
      ),
  );
}
