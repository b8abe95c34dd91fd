import { link, path } from "lib/address.js";
import { get, send } from "lib/api.js";
import { copyable } from "lib/controls.js";
import { ask } from "lib/dialog.js";
import { el } from "lib/dom.js";
import { anyOf } from "lib/filters.js";
import { capital, relative } from "lib/format.js";
import { crumb, empty, heading, noMatch } from "lib/layout.js";
import { listing } from "lib/listing.js";
import { lastVisitTo } from "lib/router.js";
import { managerButton } from "endpoints/actions.js";
import { endpointDetail } from "endpoints/detail.js";
import { addEndpoint } from "endpoints/form.js";
import { endpointColumns } from "endpoints/health.js";
import { endpointLink, eventLink, nameLink } from "parts/links.js";

/** @import { Visit } from "lib/router.js" */

const readCatalogue = async () => (await get("/types")).items;

/** @param {Record<string, string>} filter */
const noEndpoints = (filter) =>
  Object.keys(filter).length
    ? noMatch("No endpoint matches")
    : empty({
        mark: "globe",
        title: "No endpoints",
        text: "Add a customer's URL here, or let them add it in the portal.",
      });

/** @param {Visit} visit */
export function endpointsPage(visit) {
  const list = listing(visit, {
    path: "/endpoints",
    nouns: ["endpoint"],
    filters: [
      { name: "search", label: "Find", hint: "Part of a tenant, URL, id or description" },
      { name: "state", label: "State", choices: anyOf(["working", "failing", "disabled"], capital) },
    ],
    columns: [["Tenant", "tight", ({ tenant }) => nameLink(tenant, null)], ...endpointColumns(endpointLink)],
    keyOf: ({ id }) => id,
    isSearch: (filter) => Object.keys(filter).length > 0,
    everyMs: 30_000,
    none: noEndpoints,
  });
  const add = async () => addEndpoint(await readCatalogue(), endpointLink);
  const action = managerButton("Add endpoint…", add, { icon: "plus", style: "primary" });
  return [heading("Endpoints", "Where your customers get your webhooks.", action), list.parts];
}

/** @param {string} tenant */
const sharePortal = (tenant) =>
  ask({
    title: `A portal link for ${tenant}`,
    content: [
      el("p", {}, "Whoever has it can see this tenant's endpoints and messages until it expires."),
      el("label", "row", el("input", { type: "checkbox", name: "read-only" }), "Read-only"),
    ],
    verb: "Make link",
    act: async (values) => {
      /** @type {Api.PortalAccess} */
      const { url, expires_at } = await send(path`/tenants/${tenant}/portal`, { read_only: values.has("read-only") });
      return [el("div", "secret", copyable("link", url)), el("p", "muted", "It expires ", relative(expires_at), ".")];
    },
  });

/** @param {Visit} visit */
export function endpointPage(visit) {
  const [, tenant, id = ""] = visit.steps;
  const list = lastVisitTo(link("/endpoints"));
  const detail = endpointDetail(
    visit,
    { tenant, id },
    {
      readCatalogue,
      list,
      messageLink: eventLink,
      moreFacts: ({ metadata }) => [
        ["Tenant", nameLink(tenant, link("/endpoints", { search: tenant }))],
        ...Object.entries(metadata),
      ],
    },
  );
  const portal = managerButton("Portal link…", () => sharePortal(tenant), { icon: "globe", style: "small quiet" });
  return [el("div", "above", crumb("Endpoints", list), portal), detail];
}
