// A camera's live picture, fetched only while it is on the screen.

import { get, sleep } from "./api.js";
import { fill, h, percent } from "./dom.js";
import { outcome } from "./visit.js";

function marker({ box: [left, top, width, height], person, reason }) {
  const style = { left: percent(left), top: percent(top), width: percent(width), height: percent(height) };
  return h(person ? ".marker.named" : ".marker", { style }, (person || reason) && h("span", {}, outcome({ person, reason })));
}

export function stage(camera, signal) {
  const image = h("img", { alt: `Live picture of ${camera}`, hidden: true });
  const [note, markers] = [h("p", {}, "Waiting for a picture…"), h(".overlay")];
  const element = h(".stage", {}, note, image, markers);
  let [visible, working] = [false, true];
  const observer = new IntersectionObserver((entries) => (visible = entries.at(-1).isIntersecting));
  observer.observe(element);

  (async () => {
    while (!signal.aborted) {
      const pace = sleep(0.2);
      const picture = visible && working && !document.hidden && (await get("preview", { camera }).catch(() => sleep(2)));
      if (picture?.image && working) {
        image.src = `data:image/jpeg;base64,${picture.image.replaceAll("-", "+").replaceAll("_", "/")}`;
        image.hidden = false;
        fill(markers, picture.faces.map(marker));
      }
      await pace;
    }
    observer.disconnect();
  })();

  element.show = ({ state, detail, size }) => {
    working = state === "online" || state === "obscured";
    if (size) element.style.aspectRatio = size.join(" / ");
    fill(note, working || !detail ? "Waiting for a picture…" : `No picture: ${detail}.`);
    if (!working) {
      image.hidden = true;
      fill(markers);
    }
  };
  return element;
}
