import { get, keepFresh, timeZone as tz, url } from "./api.js";
import { clock, empty, fill, h, table } from "./dom.js";

const MOST = 500;
const rest = (rows) => rows.length > MOST && h("small", {}, `And ${(rows.length - MOST).toLocaleString()} more. The CSV has everyone.`);

export default async function presence(signal) {
  const today = new Date(Date.now() - 6e4 * new Date().getTimezoneOffset()).toISOString().slice(0, 10);
  const day = h("input", { type: "date", value: today, max: today, "aria-label": "Day" });
  const [inside, heading, report, download] = [h(".list"), h("h2"), h("div"), h("a.button", {}, "Download CSV")];
  const link = (row) => h("a", { href: `#/visits?person=${row.person_id}` }, row.person);

  const refresh = keepFresh(async () => {
    const query = { day: day.value || today, tz };
    const [present, rows] = await Promise.all([get("presence"), get("report", query)]);
    download.href = url("report.csv", query);
    fill(heading, present.length ? `In now: ${present.length}` : "In now");
    fill(inside, present.length
      ? [present.slice(0, MOST).map((row) => h(".item", {}, h(".grow", {}, link(row)), h("time", {}, `since ${clock(row.since)}`))), rest(present)]
      : empty("Nobody is in", "This needs a camera or a zone marked in, and one marked out, under ", h("a", { href: "#/zones" }, "Zones"), "."));
    const cells = (row) => [link(row), ...[row.first_seen, row.last_seen, row.first_in, row.last_out].map(clock), row.visits];
    fill(report, rows.length
      ? [table(["Person", "First seen", "Last seen", "First in", "Last out", "Visits"], rows.slice(0, MOST).map(cells)), rest(rows)]
      : empty("Nobody enrolled was seen that day", "Choose another day, or add people under ", h("a", { href: "#/people" }, "People"), "."));
  }, signal);
  day.onchange = refresh;
  await refresh();
  return [
    h("h1", {}, "Presence"),
    h(".split", {},
      h("section.card.stack", {}, h(".row", {}, h("h2.grow", {}, "Daily report"), day, download), report),
      h("section.card.stack", {}, heading, inside)),
  ];
}
