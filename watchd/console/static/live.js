import { get, keepFresh, news } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { stage } from "./stage.js";
import { visitList } from "./visit.js";

function tile(name, signal) {
  const [picture, state, note] = [stage(name, signal), h("span"), h("small")];
  const element = h("section.card.camera", {}, picture, h(".row", {}, h("h2.grow", {}, name), note, state));
  element.show = (health) => {
    picture.show(health);
    fill(state, health.state).className = `state ${health.state}`;
    const facts = [health.node && `on ${health.node}`, health.size?.join("×"), health.overloaded && "dropping frames"];
    fill(note, facts.filter(Boolean).join(" · "));
  };
  return element;
}

export default async function live(signal) {
  const [grid, arrivals, tiles] = [h(".cameras"), visitList(false), new Map()];
  const showCameras = ({ cameras }) => {
    if (!cameras) return;
    const names = Object.keys(cameras).sort();
    for (const name of names) {
      if (!tiles.has(name)) tiles.set(name, tile(name, signal));
      tiles.get(name).show(cameras[name]);
    }
    const wanted = names.map((name) => tiles.get(name));
    if (!names.length) {
      fill(grid, h(".card", {}, empty("No camera yet", "Add one with ", h("code", {}, "watchd init"), ", then reload the service.")));
    } else if (wanted.length !== grid.children.length || wanted.some((one, at) => grid.children[at] !== one)) {
      fill(grid, wanted);
    }
  };
  const refresh = keepFresh(async () => {
    arrivals.show(await get("visits", { limit: 10 }), empty("Nobody yet", "Walk past a camera, and you will appear here."));
  }, signal);
  await Promise.all([refresh(), get("status").then(showCameras, () => {})]);
  news.addEventListener("status", (event) => showCameras(event.detail), { signal });
  return [h("h1", {}, "Live"), h(".split", {}, grid, h("section.card.stack", {}, h("h2", {}, "Arrivals"), arrivals))];
}
