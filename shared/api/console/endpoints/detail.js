// One endpoint's page: its health, its settings, what can be done to it, and its messages.

import { get } from "lib/api.js";
import { copyable } from "lib/controls.js";
import { el } from "lib/dom.js";
import { anyOf } from "lib/filters.js";
import { capital, moment } from "lib/format.js";
import { clipped, empty, heading, named } from "lib/layout.js";
import { listing } from "lib/listing.js";
import { live } from "lib/live.js";
import { mainLink } from "lib/table.js";
import { stateBadge, stateOf } from "lib/timeline.js";
import { disable, enable, managerButton, remove, rotate, sendMissed, test } from "endpoints/actions.js";
import { editEndpoint } from "endpoints/form.js";
import { endpointBadge, endpointNotice, endpointPath } from "endpoints/health.js";

/**
 * What differs between the console and the portal.
 * @typedef {object} Setting
 * @property {() => Promise<import("endpoints/form.js").Catalogue>} readCatalogue
 * @property {string} list The address of the list of endpoints.
 * @property {(webhookId: string) => string} messageLink
 * @property {(endpoint: Api.EndpointView) => [string, import("lib/dom.js").Child][]} [moreFacts]
 */

/**
 * @param {Api.EndpointView} endpoint
 * @param {Setting} setting
 */
function actions(endpoint, { readCatalogue, list }) {
  return [
    managerButton("Delete…", () => remove(endpoint, list), { style: "quiet" }),
    endpoint.enabled && managerButton("Disable…", () => disable(endpoint), { icon: "pause" }),
    managerButton("Rotate key…", () => rotate(endpoint), { icon: "key" }),
    managerButton("Edit…", async () => editEndpoint(endpoint, await readCatalogue()), { icon: "edit" }),
    managerButton("Send test…", async () => test(endpoint, await readCatalogue()), { icon: "send" }),
  ];
}

/** @param {Api.EndpointView} endpoint */
const fixButton = (endpoint, style = "") =>
  endpoint.enabled
    ? managerButton("Send what it missed…", () => sendMissed(endpoint), { icon: "replay", style })
    : managerButton("Enable", () => enable(endpoint), { icon: "play", style });

/**
 * @param {Api.EndpointView} endpoint
 * @param {Setting} setting
 */
function draw(endpoint, setting) {
  const { id, url, types, public_key, overlap_until } = endpoint;
  const trouble = endpointNotice(endpoint, fixButton(endpoint, "small primary"));
  return [
    heading(
      [new URL(url).host, endpointBadge(endpoint)],
      copyable("URL", url),
      actions(endpoint, setting),
      !trouble && fixButton(endpoint),
    ),
    trouble,
    named("card facts", [
      ...(setting.moreFacts?.(endpoint) ?? []),
      ["Description", endpoint.description],
      ["Event types", types.includes("*") ? "All" : el("span", "mono", types.join(", "))],
      ["Contact", endpoint.contact],
      ["Rate limit", endpoint.rate],
      ["Headers", endpoint.header_names.join(", ")],
      ["Id", copyable("endpoint id", id)],
      ["Verified with", public_key ? copyable("public key", public_key) : "A shared secret"],
      ["Old key signs until", overlap_until && moment(overlap_until)],
      ["Added", moment(endpoint.created_at)],
    ]),
  ];
}

/** @param {Api.EndpointDelivery} delivery */
function lastAnswer({ attempts, error }) {
  const status = attempts.at(-1)?.status;
  return error ? el("span", "toned bad", capital(error)) : status && `Answered ${status}`;
}

/**
 * @param {import("lib/router.js").Visit} visit
 * @param {{ tenant: string, id: string }} which
 * @param {Setting} setting
 */
export function endpointDetail(visit, which, setting) {
  const top = live(visit.signal, {
    load: () => get(endpointPath(which)),
    every: () => 10_000,
    draw: (endpoint) => draw(endpoint, setting),
  });
  /** @type {import("lib/table.js").Column<Api.EndpointDelivery>[]} */
  const columns = [
    [
      "Message",
      "loose",
      (one) => [mainLink(setting.messageLink(one.webhook_id), one.event_type), clipped(one.event_id, "mono muted")],
    ],
    ["State", "tight", (one) => stateBadge(stateOf(one))],
    ["Last answer", "loose below", lastAnswer],
    ["Attempts", "figure", ({ attempt_count }) => attempt_count],
    ["Published", "tight muted last", ({ published_at }) => moment(published_at)],
  ];
  const messages = listing(visit, {
    path: `${endpointPath(which)}/deliveries`,
    nouns: ["message"],
    filters: [
      {
        name: "state",
        label: "State",
        choices: anyOf(["pending", "delivered", "dead"], capital).with(0, ["", "Any state"]),
      },
    ],
    columns,
    keyOf: ({ webhook_id }) => webhook_id,
    none: ({ state }) =>
      empty({
        mark: "tray",
        title: state ? `No message is ${state}` : "No messages yet",
        text: "A test event shows here too.",
      }),
  });
  const [filters, list] = messages.parts;
  return [top.element, el("div", "above", el("h2", "section", "Messages"), filters), list];
}
