import { call, get } from "./api.js";
import { choice, empty, field, fill, form, h, percent, toast } from "./dom.js";
import { stage } from "./stage.js";

const SVG = "http://www.w3.org/2000/svg";
const DIRECTIONS = [["", "Not marked"], ["in", "Going in"], ["out", "Going out"]];
const USES = [["look", "Look here"], ["in", "Look here: going in"], ["out", "Look here: going out"], ["ignore", "Ignore"]];
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const useOf = (zone) => (zone.ignore ? "ignore" : zone.direction ?? "look");
const at = ([x, y]) => ({ style: { left: percent(x), top: percent(y) } });
// A corner near the picture's edge is meant to be on it.
const snap = (share) => (share < 0.015 ? 0 : share > 0.985 ? 1 : Number(share.toFixed(3)));

function shape(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
  return element;
}

export default async function zones(signal, query) {
  const { cameras } = await get("status");
  const names = Object.keys(cameras).sort();
  if (!names.length) return [h("h1", {}, "Zones"), empty("No camera yet", "Add one with ", h("code", {}, "watchd init"), ".")];
  const camera = names.includes(query.get("camera")) ? query.get("camera") : names[0];
  const { configured, drawn } = await get("zones", { camera });
  const listed = (layout) => Object.entries(layout.zones).map(([name, zone]) => ({ name, ...zone }));
  const [fixed, own] = [listed(configured), listed(drawn)];
  let [draft, pen] = [null, [0.5, 0.5]];

  const picture = stage(camera, signal);
  const [canvas, marks] = [shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }), h(".overlay")];
  const [rows, tools] = [h(".stack"), h(".row.admin")];
  picture.show(cameras[camera]);
  picture.append(canvas, marks);
  picture.classList.add("drawing");
  Object.assign(picture, { role: "application", ariaLabel: "Zones: arrows move the pen, Space sets a corner, Enter finishes" });

  function paint() {
    const polygon = (points, kind) => shape("polygon", { points: points.join(" "), class: kind });
    const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    const all = [...fixed, ...own];
    fill(canvas, all.map((zone) => polygon(zone.points, useOf(zone))), draft && polygon(draft, "draft"));
    fill(marks, all.map((zone) => h("span.tag", at(middle(zone.points)), zone.name)),
      draft && [draft.map((point) => h("span.corner", at(point))), h("span.corner.pen", at(pen))]);
  }

  function row(zone) {
    const change = (values) => {
      Object.assign(zone, values);
      paint();
    };
    const name = h("input", { value: zone.name, required: true, maxLength: 200, oninput: () => change({ name: name.value }) });
    const use = choice(USES, useOf(zone), (value) =>
      change({ ignore: value === "ignore", direction: ["in", "out"].includes(value) ? value : null }));
    const remove = h("button.quiet.admin", { type: "button" }, "Remove");
    remove.onclick = () => {
      own.splice(own.indexOf(zone), 1);
      show();
    };
    return h(".stack.zone", {}, field("Zone name", name), h(".row.fields", {}, h(".grow", {}, field("Use", use)), remove));
  }

  function show(corners = draft) {
    draft = corners;
    picture.classList.toggle("active", Boolean(draft));
    picture.tabIndex = draft ? 0 : -1;
    fill(tools, draft
      ? [h("button.primary", { onclick: finish }, "Finish zone"), h("button", { onclick: () => show(null) }, "Cancel"),
        h("small.grow", {}, "Click each corner. Or use the arrow keys and Space, then Enter.")]
      : h("button", { onclick: begin }, "Draw a zone"));
    const fromConfig = fixed.map((zone) => h("small.zone", {}, `${zone.name} (${useOf(zone)}) is set in the config.`));
    const none = empty("The whole picture is watched", "Draw where to look, or what to ignore, such as the street or a glass door.");
    fill(rows, fixed.length + own.length ? [fromConfig, own.map(row)] : none);
    paint();
  }

  function begin() {
    show([]);
    picture.focus();
  }

  function finish() {
    if (draft.length < 3) return toast("A zone needs three corners or more.");
    let number = own.length + 1;
    while ([...fixed, ...own].some((zone) => zone.name === `Zone ${number}`)) number += 1;
    own.push({ name: `Zone ${number}`, points: draft, ignore: false, direction: null });
    show(null);
    [...rows.querySelectorAll("input")].at(-1).focus();
  }

  picture.onclick = ({ clientX, clientY }) => {
    const { left, top, width, height } = picture.getBoundingClientRect();
    draft?.push([(clientX - left) / width, (clientY - top) / height].map(snap));
    paint();
  };
  picture.onkeydown = (event) => {
    if (!draft || !(STEPS[event.key] || [" ", "Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (event.key === "Enter") finish();
    else if (event.key === "Escape") show(null);
    else if (event.key === " ") draft.push(pen);
    else pen = pen.map((share, axis) => snap(share + 0.025 * STEPS[event.key][axis]));
    paint();
  };

  const unmarked = configured.direction ? `Going ${configured.direction}, as in the config` : DIRECTIONS[0][1];
  const direction = choice([["", unmarked], ...DIRECTIONS.slice(1)], drawn.direction);
  const save = async () => {
    if (draft?.length > 2) finish();
    const zones = Object.fromEntries(own.map(({ name, ...zone }) => [name.trim(), zone]));
    if (Object.keys(zones).length < own.length) throw new Error("Two zones have the same name.");
    await call("PUT", "zones", { query: { camera }, body: { direction: direction.value || null, zones } });
    toast("Saved, and in use.");
  };
  const locked = document.body.classList.contains("viewer");
  const settings = h(".stack", { inert: locked }, field("People at this camera are", direction), rows);
  const switcher = choice(names.map((name) => [name, name]), camera, (name) => (location.hash = `#/zones?${new URLSearchParams({ camera: name })}`));
  switcher.ariaLabel = "Camera";
  show();
  return [
    h(".row", {}, h("h1.grow", {}, "Zones"), switcher),
    h(".split", {}, h("section.card.stack", {}, tools, picture), form(".card.stack", save, settings, h("button.primary.admin", {}, "Save"))),
  ];
}
