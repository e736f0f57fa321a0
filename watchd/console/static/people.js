import { call, get, keepFresh, url } from "./api.js";
import { choice, count, dialog, empty, field, fill, form, h, toast } from "./dom.js";
import { chosen, dropped, upload } from "./upload.js";

const PAGE = 120;
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function picker(label, properties, name) {
  const input = h("input", { type: "file", multiple: true, hidden: true, ...properties });
  input.onchange = () => {
    upload(chosen(input.files), name);
    input.value = "";
  };
  return [h("button", { type: "button", onclick: () => input.click() }, label), input];
}

async function open(person, everyone, refresh) {
  const path = `people/${person.id}`;
  const photos = await get(`${path}/photos`);
  const change = async (message, ...request) => {
    await call(...request);
    await refresh();
    for (const box of document.querySelectorAll("dialog")) box.close();
    toast(message);
  };
  const confirm = (title, text, verb, action) =>
    dialog(title, form(".stack", action, h("p", {}, text), h(".row", {}, h("button.bad", {}, verb))));
  const name = h("input", { value: person.name, required: true, maxLength: 200 });
  const others = everyone.filter((other) => other.id !== person.id);
  const into = choice([["", "Choose someone"], ...others.map((other) => [other.id, other.name])]);
  into.required = true;
  const merge = () => confirm(`Merge ${person.name} into ${into.selectedOptions[0].text}?`,
    "Their photos and visits move over. This can't be undone.", "Merge them",
    () => change("Merged.", "POST", `${path}/merge`, { body: { into: into.value } }));
  const forget = async () => {
    const waiting = dialog(`Forget ${person.name}?`, h("p.soft", { role: "status" }, "Looking for their face in past visits…"));
    const tally = await get(`${path}/erasure`).catch((error) => {
      waiting.close();
      throw error;
    });
    if (!waiting.open) return;
    waiting.close();
    confirm(`Forget ${person.name}?`,
      `This erases their name and photos, ${count(tally.visits, "visit")}, ${count(tally.pictures, "picture")} ` +
        `(${tally.pictures_of_others} from other people's visits) and ${count(tally.clips, "clip")}. ` +
        (tally.damaged_stores ? `It also deletes ${count(tally.damaged_stores, "damaged store")} set aside. ` : "") +
        "This can't be undone.",
      "Forget for good", () => change("Forgotten.", "DELETE", path));
  };
  const remove = (photo) => confirm("Remove this photo?", photo.source, "Remove it",
    () => change("Photo removed.", "DELETE", `${path}/photos/${photo.id}`));

  dialog(person.name,
    h(".row", {}, photos.map((photo) => h(".photo", {},
      h("img", { src: url(`photos/${photo.id}`), alt: photo.source, title: photo.source }),
      photos.length > 1 && h("button.quiet.admin", { onclick: () => remove(photo) }, "Remove")))),
    h(".row", {}, h("a.button", { href: `#/visits?person=${person.id}` }, "See visits"),
      h("span.admin", {}, picker("Add photos", {}, person.name)), h(".grow"),
      h("button.bad.admin", { onclick: forget }, "Forget")),
    form(".row.fields.admin", () => change("Renamed.", "PATCH", path, { body: { name: name.value } }),
      h(".grow", {}, field("Name", name)), h("button", {}, "Rename")),
    others.length > 0 && form(".row.fields.admin", merge, h(".grow", {}, field("The same person as", into)), h("button", {}, "Merge")));
}

export default async function people(signal) {
  const [grid, note] = [h("div"), h("small")];
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search people" });
  let everyone = null;
  const show = () => {
    const found = everyone.filter((person) => plain(person.name).includes(plain(search.value)));
    const card = (person) => h("button", { onclick: () => open(person, everyone, refresh) },
      person.photos ? h("img.avatar", { src: url(`photos/${person.first_photo}`), alt: "", loading: "lazy" }) : h("span.avatar"),
      h("strong", {}, person.name), h("small", {}, count(person.photos, "photo")));
    fill(note, found.length > PAGE && `Showing ${PAGE} of ${found.length.toLocaleString()}. Search to find the rest.`);
    if (found.length) fill(grid, h(".people", {}, found.slice(0, PAGE).map(card)));
    else if (everyone.length) fill(grid, empty("No such name", "Try fewer letters."));
    else fill(grid, empty("Nobody is enrolled yet", "Add a photo of each person who has agreed, or open a visit and say who it was."));
  };
  const refresh = keepFresh(async () => {
    const latest = await get("people");
    if (JSON.stringify(latest) === JSON.stringify(everyone)) return;
    everyone = latest;
    show();
  }, signal);
  search.oninput = show;

  const drop = h(".card.drop.row.admin", {},
    h(".grow", {}, h("strong", {}, "Drop photos or a folder here"), h("br"),
      h("small", {}, "A folder or a zip can hold a folder or a file for each person, named after them.")),
    h(".row", {}, picker("Choose photos", {}), picker("Choose a folder", { webkitdirectory: true })));
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, async (event) => {
      event.preventDefault();
      drop.classList.toggle("over", kind === "dragover");
      if (kind === "drop" && drop.checkVisibility()) upload(await dropped(event.dataTransfer));
    }, { signal });
  }
  // More photos of someone already enrolled make no event.
  addEventListener("close", refresh, { signal, capture: true });
  await refresh();
  return [h(".row", {}, h("h1.grow", {}, "People"), search), drop, grid, note];
}
