import { get, keepFresh, timeZone, url } from "./api.js";
import { choice, count, empty, field, fill, h, percent } from "./dom.js";
import { visitList } from "./visit.js";

const PAGE = 50;
const hour = (number) => new Date(2000, 0, 1, number).toLocaleTimeString([], { hour: "numeric" });

function chart(counts) {
  const most = Math.max(1, ...counts);
  const total = count(counts.reduce((sum, number) => sum + number), "visit");
  const label = `${total}; the busiest hour starts at ${hour(counts.indexOf(most))}`;
  const bars = counts.map((number, at) =>
    h(number ? "div" : ".none", { title: `${hour(at)}: ${count(number, "visit")}`, style: { height: percent(number / most) } }));
  return [
    h(".row", {}, h("h2.grow", {}, "By hour"), h("small", {}, total)),
    h(".chart", { role: "img", "aria-label": counts.includes(most) ? label : total }, bars),
    h(".axis", {}, [0, 6, 12, 18, 24].map((at) => h("small", {}, hour(at)))),
    h("small", {}, `Times are in ${timeZone}.`),
  ];
}

export default async function visits(signal, filters) {
  const [everyone, status] = await Promise.all([get("people"), get("status").catch(() => ({ cameras: {} }))]);
  const [list, hours, download] = [visitList(true), h("section.card.stack"), h("a.button", {}, "Download CSV")];
  const more = h("button", {}, "Show earlier visits");
  let shown = [];

  const query = () => {
    const [person, last] = [filters.get("person"), filters.get("to")];
    const dayAfter = last && new Date(Date.parse(last) + 864e5).toISOString().slice(0, 10);
    return {
      tz: timeZone,
      camera: filters.get("camera"),
      ...(person === "unnamed" ? { unnamed: true } : { person_id: person }),
      since: filters.get("from") && `${filters.get("from")}T00:00`,
      until: dayAfter && `${dayAfter}T00:00`,
    };
  };
  const show = (found, asked) => {
    more.hidden = found.length < asked;
    const advice = filters.size ? "Try other filters or dates." : "They appear as people pass a camera.";
    list.show(shown, empty("No visits", advice));
  };
  const refresh = keepFresh(async () => {
    const limit = Math.min(2000, Math.max(PAGE, shown.length));
    download.href = url("visits.csv", query());
    const counted = get("visits/hours", query()).then((counts) => fill(hours, chart(counts)));
    show((shown = await get("visits", { ...query(), limit })), limit);
    await counted;
  }, signal);
  more.onclick = async () => {
    const found = await get("visits", { ...query(), limit: PAGE, before: shown.at(-1).id });
    shown = [...shown, ...found];
    show(found, PAGE);
  };
  const set = (key) => (value) => {
    if (value) filters.set(key, value);
    else filters.delete(key);
    history.replaceState(null, "", `#/visits?${filters}`);
    shown = [];
    refresh();
  };
  const date = (key) => h("input", { type: "date", max: "9000-01-01", value: filters.get(key) ?? "", onchange: (event) => set(key)(event.target.value) });
  const persons = [["", "Everyone"], ["unnamed", "No name"], ...everyone.map((one) => [one.id, one.name])];
  const cameras = [["", "All cameras"], ...Object.keys(status.cameras).sort().map((name) => [name, name])];

  await refresh();
  return [
    h(".row", {}, h("h1.grow", {}, "Visits"), download),
    h(".row.fields", {},
      field("Person", choice(persons, filters.get("person"), set("person"))),
      field("Camera", choice(cameras, filters.get("camera"), set("camera"))),
      field("From", date("from")),
      field("To", date("to"))),
    h(".split", {}, h("section.card.stack", {}, list, more), hours),
  ];
}
