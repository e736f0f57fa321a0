// One visit: as a row, and opened.

import { announce, call, get, url } from "./api.js";
import { clock, dialog, field, fill, form, h, toast } from "./dom.js";

const REASONS = {
  stranger: ["Stranger", "Seen well, and matches nobody who is enrolled."],
  uncertain: ["Not sure", "Too close to call. Saying who it was helps next time."],
  too_small: ["Too far away", "The face was too small. Move the camera closer or zoom in."],
  blurred: ["Blurred", "The face was blurred. More light or a faster shutter helps."],
  too_dark: ["Too dark", "The face was too dark. Light the entrance."],
  turned_away: ["Turned away", "They never faced the camera."],
  nobody_enrolled: ["Nobody enrolled", "Say who this is, or add photos under People."],
  no_face: ["No face seen", "Someone came and showed no face."],
  forgotten: ["Forgotten", "This visit was erased."],
};

export const outcome = ({ person, reason }) => person ?? REASONS[reason]?.[0] ?? reason ?? "Arriving…";
const place = (visit) => [visit.camera, visit.zone, visit.direction && `going ${visit.direction}`].filter(Boolean).join(" · ");
const media = (visit, kind) => url(`visits/${visit.id}/${kind}`);

async function correction(visit, done) {
  const everyone = await get("people");
  const name = h("input", { list: "names", required: true, maxLength: 200, autocomplete: "off" });
  const correct = async (said, force) => {
    const result = await call("PUT", `visits/${visit.id}/person`, { body: { name: said, force } });
    const [refusal] = result.rejected;
    const enrolled = refusal ? `The face wasn't enrolled: ${refusal.reason}.` : "The face is enrolled.";
    toast(said ? `This is ${result.name}. ${enrolled}` : "The name is taken off.");
    done();
    announce("events", []);
    return refusal;
  };
  const submit = async (button) => {
    const said = button === "nobody" ? null : name.value;
    const refusal = await correct(said, false);
    if (!refusal?.forceable) return;
    const insist = () => correct(said, true).then(() => box.close());
    const box = dialog("Enrol this face anyway?", form(".stack", insist,
      h("p", {}, `The visit is now ${said}'s, but ${refusal.reason}. Enrolling it helps to tell look-alikes apart.`),
      h(".row", {}, h("button", {}, "Add anyway"))));
  };
  return form(".row.fields", submit,
    h(".grow", {}, field("This is…", name)),
    h("datalist", { id: "names" }, everyone.map((person) => h("option", { value: person.name }))),
    h("button.primary", {}, "Save"),
    visit.person && h("button", { value: "nobody", formNoValidate: true }, "Nobody enrolled"));
}

async function open(visit) {
  const poster = visit.snapshot ? media(visit, "snapshot") : "";
  const when = new Date(visit.started).toLocaleString([], { dateStyle: "full", timeStyle: "medium" });
  const sure = visit.confidence && `${(100 * visit.confidence).toFixed(2)}% sure.`;
  const editor = h(".admin");
  const box = dialog(outcome(visit),
    visit.clip
      ? h("video.wide", { src: media(visit, "clip"), poster, controls: true, muted: true, playsInline: true })
      : poster && h("img.wide", { src: poster, alt: "Snapshot of the visit" }),
    h(".row", {},
      visit.face && h("img.avatar", { src: media(visit, "face"), alt: "The visitor's face" }),
      h(".grow", {}, h("p", {}, sure || REASONS[visit.reason]?.[1]), h("small", {}, `${when} · ${place(visit)}`)),
      visit.clip && h("a", { href: media(visit, "clip"), download: `${visit.id}.mp4` }, "Download clip")),
    editor);
  if (visit.reason !== "forgotten") fill(editor, await correction(visit, () => box.close()));
}

function visitRow(visit, withSnapshot) {
  const picture = (tag, kind) => (visit[kind] ? h(`img.${tag}`, { src: media(visit, kind), alt: "", loading: "lazy" }) : h(`span.${tag}`));
  return h("button.item", { onclick: () => open(visit) },
    withSnapshot ? picture("thumb", "snapshot") : picture("avatar", visit.face ? "face" : "snapshot"),
    h("span.grow", {},
      h(visit.person ? "strong" : "strong.warn", {}, outcome(visit)),
      h("small", {}, place(visit), withSnapshot && visit.clip && " · clip")),
    h("time", { dateTime: visit.started }, clock(visit.started)));
}

// Rows that haven't changed are kept, and with them their pictures and the keyboard's focus.
export function visitList(withSnapshots) {
  const element = h(".list");
  let known = new Map();
  element.show = (visits, otherwise) => {
    const [wanted, today] = [new Map(), new Date().toDateString()];
    const keep = (key, make) => wanted.has(key) || wanted.set(key, known.get(key) ?? make());
    for (const visit of visits) {
      const day = new Date(visit.started);
      const title = day.toDateString() === today ? "Today" : day.toLocaleDateString([], { dateStyle: "full" });
      keep(title, () => h("h3", {}, title));
      keep(JSON.stringify(visit), () => visitRow(visit, withSnapshots));
    }
    const focused = document.activeElement;
    known = wanted;
    fill(element, visits.length ? [...wanted.values()] : otherwise);
    if (element.contains(focused)) focused.focus({ preventScroll: true });
  };
  return element;
}
