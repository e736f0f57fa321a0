// The frame round the pages: signing in, routing and alerts.

import { call, followEvents, get, news, url } from "./api.js";
import { empty, field, fill, form, h, toast } from "./dom.js";
import live from "./live.js";
import people from "./people.js";
import presence from "./presence.js";
import api from "./reference.js";
import visits from "./visits.js";
import zones from "./zones.js";

const pages = { live, visits, people, presence, zones, api };
const [header, main, alerts] = ["header", "main", "#alerts"].map((part) => document.querySelector(part));
let session = null;
let showing = new AbortController();

function gateway(title, action, ...content) {
  session?.abort();
  session = null;
  header.hidden = true;
  fill(alerts);
  const brand = h("span.brand", {}, h("img", { src: "static/icon.svg", alt: "" }), "watchd");
  fill(main, form(".card.stack.narrow", action, brand, h("h1", {}, title), content));
  main.querySelector("input").focus();
}

function signIn() {
  const name = h("input", { autocomplete: "username", autocapitalize: "none", required: true });
  const password = h("input", { type: "password", autocomplete: "current-password", required: true });
  const submit = async () => {
    await call("POST", "session", { body: { name: name.value, password: password.value } });
    await route();
  };
  gateway("Sign in", submit, field("Name", name), field("Password", password), h("button.primary", {}, "Sign in"),
    h("small", {}, "No password, or lost it? Run ", h("code", {}, "watchd console"), " for a link."));
}

const ROLES = { admin: "an admin, who can change everything", viewer: "a viewer, who can change nothing" };

async function welcome(link, signal) {
  const owner = await fetch(url("session"), { headers: { Authorization: `Link ${link}` } })
    .then((response) => response.json())
    .catch(() => ({ detail: "watchd doesn't answer." }));
  if (signal.aborted) return;
  const password = h("input", { type: "password", autocomplete: "new-password", minLength: 8, required: true });
  const submit = async () => {
    await call("POST", "password", { body: { link, password: password.value } });
    toast(`Next time, sign in as ${(await get("session")).name}.`);
    location.replace("#/live");
  };
  gateway("Choose a password", submit,
    owner.name && h("p", {}, "This link is for ", h("strong", {}, owner.name), `, ${ROLES[owner.role]}.`),
    field("Password (8 characters or more)", password), h("button.primary", {}, "Save and sign in"));
  if (owner.detail) {
    fill(main.querySelector("[role=alert]"), owner.detail[0].toUpperCase() + owner.detail.slice(1)).hidden = false;
  }
}

async function route() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  for (const open of document.querySelectorAll("dialog")) open.close();
  const [path, query] = location.hash.slice(2).split("?");
  if (path.startsWith("welcome/")) return welcome(path.slice("welcome/".length), signal);
  const name = Object.hasOwn(pages, path) ? path : "live";
  try {
    if (!session) {
      document.body.className = (await get("session")).role === "admin" ? "" : "viewer";
      session ??= new AbortController();
      followEvents(session.signal);
    }
    header.hidden = false;
    for (const link of header.querySelectorAll("nav a")) {
      link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
      if (link.ariaCurrent) document.title = `${link.textContent} · watchd`;
    }
    const content = await pages[name](signal, new URLSearchParams(query));
    if (!signal.aborted) fill(main, content).focus({ preventScroll: true });
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) signIn();
    else fill(main, empty(error.message, h("button", { onclick: route }, "Try again")));
  }
}

news.addEventListener("status", ({ detail }) => {
  const lines = session ? Object.values(detail.degraded) : [];
  if (alerts.textContent !== lines.join("")) fill(alerts, lines.map((line) => h("p", {}, line)));
});
news.addEventListener("signed-out", () => {
  if (!session) return;
  session.abort();
  session = null;
  route();
});
document.getElementById("sign-out").onclick = async () => {
  await call("DELETE", "session");
  location.reload();
};
addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
route();
