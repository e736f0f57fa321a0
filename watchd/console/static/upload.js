// Photos and folders, dropped or chosen, on their way to being enrolled.

import { call } from "./api.js";
import { count, dialog, field, fill, form, h } from "./dom.js";

const BATCH_BYTES = 90 << 20;
const LARGEST = 99 << 20;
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

function* batches(items) {
  let [batch, bytes] = [[], 0];
  for (const item of items) {
    if (batch.length && (bytes + item.file.size > BATCH_BYTES || batch.length === BATCH_FILES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(item);
    bytes += item.file.size;
  }
  if (batch.length) yield batch;
}

function counts({ added, known, rejected }) {
  const extras = [known && `${known} already enrolled`, rejected.length && `${rejected.length} rejected`];
  return [`${count(added, "photo")} added`, ...extras].filter(Boolean).join(", ");
}

function totals(results) {
  const named = results.filter(({ name }) => name);
  const sum = (key) => results.reduce((total, result) => total + result[key], 0);
  const enrolled = named.filter(({ added, known }) => added || known).length;
  const photos = counts({ added: sum("added"), known: sum("known"), rejected: results.flatMap(({ rejected }) => rejected) });
  return `Total: ${enrolled} of ${named.length} ${named.length === 1 ? "person" : "people"} enrolled; ${photos}`;
}

// One person's result, which changes in place if the user insists on the photos that were doubted.
function line(result, finish, changed) {
  const element = h("div");
  const doubted = () => result.rejected.filter(({ forceable }) => forceable).map(({ source }) => source);
  const insist = async () => {
    const [again] = await finish({ name: result.name, only: doubted(), force: true });
    result.added += again.added;
    result.rejected = [...result.rejected.filter(({ forceable }) => !forceable), ...again.rejected];
    show();
    changed();
  };
  const show = () => fill(element,
    result.name && h("p", {}, h("strong", {}, result.name), `: ${counts(result)}`),
    result.rejected.map(({ source, reason }) => h("p.warn", {}, `${source}: ${reason}`)),
    doubted().length > 0 && form("", insist, h("button", {}, "Add anyway")));
  return show();
}

// The server sees every file before it stores any. Without a name, it works out who is who.
async function enrol(items, name) {
  const [progress, lines, total] = [h("p.soft", { role: "status" }), h(".stack"), h("p")];
  const box = dialog("Enrolling", progress, lines, total);
  const fitting = items.filter(({ file }) => file.size <= LARGEST);
  const tooLarge = items.filter(({ file }) => file.size > LARGEST)
    .map(({ path }) => ({ source: path, reason: `it is over ${LARGEST >> 20} MB: use watchd enrol for it` }));
  try {
    const { id } = await call("POST", "imports");
    const finish = (body) => call("POST", `imports/${id}`, { body });
    box.addEventListener("close", () => call("DELETE", `imports/${id}`).catch(() => {}));
    let done = 0;
    for (const batch of batches(fitting)) {
      progress.textContent = `Reading: ${done} of ${count(fitting.length, "file")}. Closing this cancels it.`;
      const body = new FormData();
      body.set("import_id", id);
      for (const { path, file } of batch) {
        body.append("paths", path);
        body.append("photos", file, "photo");
      }
      await call("PUT", "people", { body });
      done += batch.length;
    }
    const results = fitting.length ? await finish({ name }) : [];
    if (tooLarge.length) results.push({ name: "", added: 0, known: 0, rejected: tooLarge });
    const showTotals = () => fill(total, totals(results));
    const troubledFirst = [...results].sort((a, b) => !a.rejected.length - !b.rejected.length);
    fill(lines, troubledFirst.map((result) => line(result, finish, showTotals)));
    showTotals();
    progress.textContent = "Done.";
  } catch (error) {
    progress.replaceWith(h("p.bad", { role: "alert" }, error.message));
  }
}

export function upload(everything, name) {
  const items = everything.filter(({ path }) => !path.split("/").some(isLitter));
  if (!items.length) return dialog("No photos", h("p", {}, "There are no files in what you chose."));
  if (name) return enrol(items, name);
  const paths = items.map(({ path }) => path.split("/"));
  const [top] = paths[0];
  const oneFolder = paths.every((parts) => parts.length > 1 && parts[0] === top);
  const nested = paths.some((parts) => parts.length > (oneFolder ? 2 : 1) || /\.zip$/i.test(parts[0]));
  if (nested) return enrol(items);

  // Loose photos may as well be one person's as several people's.
  const input = h("input", { required: true, maxLength: 200, value: oneFolder ? top : items.length === 1 ? stem(top) : "" });
  const submit = (button) => {
    box.close();
    enrol(items, button === "each" ? undefined : input.value);
  };
  const box = dialog(`Who is in ${items.length === 1 ? "this photo" : `these ${items.length} photos`}?`,
    form(".row.fields", submit, h(".grow", {}, field("Name", input)), h("button.primary", {}, "Enrol"),
      items.length > 1 && h("button", { value: "each", formNoValidate: true }, "One person a file, named after it")));
  input.select();
  input.focus();
}
