// Numbers and times as people read them. What is missing is a dash.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (Number.isFinite(value) ? format(value) : "–");
};

export const count = formatter({ maximumFractionDigits: 1 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });
export const change = formatter({ style: "percent", signDisplay: "always" });
export const fixed = (value, digits) => value?.toFixed(digits) ?? "–";
export const megabytes = (bytes) => `${count(bytes / 1e6)} MB`;

export const moment = (time) =>
  time
    ? new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
    : "–";

export function duration(seconds) {
  if (seconds < 1) return `${count(seconds * 1000)} ms`;
  if (seconds < 120) return `${count(seconds < 10 ? seconds : Math.round(seconds))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86_400)} days`;
}
