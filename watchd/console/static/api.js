// Calls to the daemon, and the news that pages listen to.

export const news = new EventTarget();
export const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
export const announce = (name, detail) => news.dispatchEvent(new CustomEvent(name, { detail }));

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return `api/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export async function call(method, path, { query, body } = {}) {
  const headers = { "X-Watchd": "1" };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(url(path, query), { method, headers, body }).catch(() => {
    throw new Error("watchd doesn't answer.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (response.status === 401 && !["session", "password"].includes(path)) announce("signed-out");
  const detail = answer?.detail ?? `watchd answered ${response.status}`;
  throw Object.assign(new Error(detail[0].toUpperCase() + detail.slice(1)), { status: response.status });
}

export const get = (path, query) => call("GET", path, { query });

// Runs `refresh` now and after each burst of events, never twice at once.
export function keepFresh(refresh, signal) {
  let running = null;
  let again = false;
  const run = async () => {
    do {
      again = false;
      await refresh();
      if (again) await sleep(0.5);
    } while (again && !signal.aborted);
  };
  const ask = () => {
    again = true;
    return (running ??= run().finally(() => (running = null)));
  };
  news.addEventListener("events", () => ask().catch(() => {}), { signal });
  return ask;
}

export async function followEvents(signal) {
  let place = null;
  while (!signal.aborted) {
    try {
      const status = await get("status");
      announce("status", status);
      if (place?.store !== status.store) place = { store: status.store, seq: status.seq };
      const events = await get("events", { after: place.seq, wait: 3 });
      if (events.length) {
        place.seq = events.at(-1).seq;
        announce("events", events);
      }
    } catch (error) {
      announce("status", { degraded: { link: `${error.message} Trying again…` } });
      await sleep(2);
    }
  }
}
