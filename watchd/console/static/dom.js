// Building elements. Text is only ever set as text.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.includes("-") || key === "list") element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const field = (label, control) => h("label", {}, label, control);
export const empty = (title, ...advice) => h(".empty", {}, h("strong", {}, title), h("p", {}, advice));
export const percent = (share) => `${100 * share}%`;
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
const shortTime = new Intl.DateTimeFormat([], { timeStyle: "short" });
export const clock = (time) => (time ? shortTime.format(new Date(time)) : "–");

export function choice(options, value, onchange) {
  const select = h("select", {}, options.map(([key, text]) => h("option", { value: key }, text)));
  select.value = value ?? "";
  select.onchange = () => onchange?.(select.value);
  return select;
}

export function table(headings, rows) {
  const line = (tag) => (cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h(".scroll", {}, h("table", {}, line("th")(headings), rows.map(line("td"))));
}

let toastTimer;
export function toast(text) {
  const element = fill(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 7000);
}

export function dialog(title, ...content) {
  const close = h("button.quiet", { onclick: () => box.close() }, "Close");
  const heading = h(".row", {}, h("h2.grow", {}, title), close);
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h(".stack", {}, heading, content));
  document.body.append(box);
  box.showModal();
  return box;
}

// A form that waits for its action, and shows the error where the user is looking.
export function form(tag, action, ...children) {
  const error = h("p.bad", { role: "alert", hidden: true });
  const element = h(`form${tag}`, {}, children, error);
  element.onsubmit = async (event) => {
    event.preventDefault();
    const buttons = [...element.querySelectorAll("button")];
    error.hidden = true;
    for (const button of buttons) button.disabled = true;
    try {
      await action(event.submitter?.value);
    } catch (failure) {
      fill(error, failure.message).hidden = false;
    }
    for (const button of buttons) button.disabled = false;
  };
  return element;
}
