// The API's own description, as a page.

import { get, url } from "./api.js";
import { h, table } from "./dom.js";

const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

export default async function reference() {
  const { paths, components } = await get("openapi.json");
  const named = (schema) => schema.$ref?.split("/").at(-1);
  const type = (schema) => named(schema) ?? (schema.anyOf?.map(type) ?? schema.enum)?.join(" | ")
    ?? (schema.items ? `[${type(schema.items)}]` : schema.format ?? schema.type ?? "any");
  const fields = (title, content) => {
    const { schema } = Object.values(content ?? {})[0] ?? {};
    if (!schema) return null;
    const properties = Object.entries(components.schemas[named(schema.items ?? schema)]?.properties ?? {});
    return table([`${title}: ${type(schema)}`, ""], properties.map(([key, value]) => [h("code", {}, key), type(value)]));
  };
  const parameter = ({ name, required, schema, description }) => [h("code", {}, name), type(schema), description ?? (required ? "Required." : "")];
  const groups = new Map();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, route] of Object.entries(methods)) {
      const entry = h("details", {},
        h("summary", {}, h("code", {}, `${method.toUpperCase()} ${path}`), " ", h("small", {}, prose(route.description ?? route.summary))),
        route.parameters && table(["Parameter", "Type", ""], route.parameters.map(parameter)),
        fields("Body", route.requestBody?.content), fields("Answer", route.responses[200]?.content));
      groups.set(route.tags[0], [...(groups.get(route.tags[0]) ?? []), entry]);
    }
  }
  return [
    h(".row", {}, h("h1.grow", {}, "API"), h("a.button", { href: url("openapi.json") }, "OpenAPI description")),
    h("p.soft", {}, "Make a token with ", h("code", {}, "watchd console token NAME"), " and send it as ", h("code", {}, "Authorization: Bearer TOKEN"), "."),
    [...groups].map(([title, entries]) => h("section.card.stack", {}, h("h2", {}, title), entries)),
  ];
}
