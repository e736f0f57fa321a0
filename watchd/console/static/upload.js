// Photos and folders, dropped or chosen, on their way to being enrolled.

import { call } from "./api.js";
import { count, dialog, field, form, h } from "./dom.js";

const BATCH_BYTES = 90 << 20;
const BATCH_FILES = 200;
const isLitter = (part) => /^(\..*|thumbs\.db|desktop\.ini|__macosx|@eadir)$/i.test(part);
const stem = (file) => file.replace(/\.[^.]*$/, "");

async function walk(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) }];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const child of batch) found.push(...(await walk(child)));
  }
  return found;
}

export const chosen = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(walk))).flat() : chosen(transfer.files);
}

function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const file of files) {
    if (batch.length && (bytes + file.size > BATCH_BYTES || batch.length === BATCH_FILES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  yield batch;
}

async function send(name, files, force, line) {
  const total = { added: 0, known: 0, rejected: [] };
  for (const batch of batches(files)) {
    const body = new FormData();
    body.set("name", name);
    body.set("force", force);
    for (const file of batch) body.append("photos", file, file.name);
    const result = await call("POST", "people", { body }).catch((error) => (
      { added: 0, known: 0, rejected: batch.map((file) => ({ source: file.name, reason: error.message })) }));
    total.added += result.added;
    total.known += result.known;
    total.rejected.push(...result.rejected);
  }
  const doubted = new Set(total.rejected.filter(({ reason }) => reason.includes(" look")).map(({ source }) => source));
  const insist = () => send(name, files.filter((file) => doubted.has(file.name)), true, line);
  line.replaceChildren(
    h("p", {}, h("strong", {}, name), `: ${count(total.added, "photo")} added`, total.known > 0 && `, ${total.known} already enrolled`),
    ...total.rejected.map(({ source, reason }) => h("p.warn", {}, `${source}: ${reason}`)),
    ...(doubted.size ? [h("button", { onclick: insist }, "Add anyway")] : []));
}

async function enrol(people) {
  const [progress, lines] = [h("p.soft", { role: "status" }), h(".stack")];
  dialog("Enrolling", progress, lines);
  let done = 0;
  for (const [name, files] of people) {
    progress.textContent = `${++done} of ${people.size}: ${name}…`;
    const line = h("div");
    await send(name, files, false, line);
    lines[line.children.length > 1 ? "prepend" : "append"](line);
  }
  progress.textContent = "Done.";
}

// As on the command line, a folder holds a folder or a file for each person.
export function upload(items, name) {
  let photos = items.map(({ path, file }) => ({ parts: path.split("/"), file })).filter(({ parts }) => !parts.some(isLitter));
  if (!photos.length) return dialog("No photos", h("p", {}, "There are no files in what you chose."));
  const files = photos.map(({ file }) => file);
  if (name) return enrol(new Map([[name, files]]));
  const [top] = photos[0].parts;
  const oneFolder = photos.every(({ parts }) => parts.length > 1 && parts[0] === top);
  if (oneFolder) photos = photos.map(({ parts, file }) => ({ parts: parts.slice(1), file }));
  const people = new Map();
  for (const { parts, file } of photos) {
    const owner = parts.length > 1 ? parts[0] : stem(parts[0]);
    people.set(owner, [...(people.get(owner) ?? []), file]);
  }
  if (photos.some(({ parts }) => parts.length > 1)) return enrol(people);

  const input = h("input", { required: true, maxLength: 200, value: oneFolder ? top : files.length === 1 ? stem(top) : "" });
  const submit = (button) => {
    box.close();
    enrol(button === "each" ? people : new Map([[input.value, files]]));
  };
  const box = dialog(`Who is in ${files.length === 1 ? "this photo" : `these ${files.length} photos`}?`,
    form(".row.fields", submit, h(".grow", {}, field("Name", input)), h("button.primary", {}, "Enrol"),
      files.length > 1 && h("button", { value: "each", formNoValidate: true }, "One person a file, named after it")));
  input.select();
  input.focus();
}
