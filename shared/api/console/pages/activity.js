import { el } from "lib/dom.js";
import { PERIOD, anyOf } from "lib/filters.js";
import { capital, moment, sentence } from "lib/format.js";
import { badge, empty, heading, noMatch } from "lib/layout.js";
import { listing } from "lib/listing.js";
import { nameLink, sourceLink, targetLink } from "parts/links.js";
import { known } from "parts/status.js";

/** @param {Api.ActivityItem} entry */
function subject({ source, destination, tenant }) {
  if (destination) return nameLink(destination, targetLink(destination, tenant));
  return source ? nameLink(source, sourceLink(source)) : tenant && nameLink(tenant, null);
}

/**
 * A portal token has the operator's role within its tenant, but a customer holds it.
 * @param {Api.ActivityItem} entry
 */
const roleOf = ({ key, role }) => (key.startsWith("portal:") ? "tenant" : role);

/** @type {import("lib/table.js").Column<Api.ActivityItem>[]} */
const COLUMNS = [
  [
    "What",
    "loose whole",
    ({ summary, finished }) => [sentence(capital(summary)), !finished && [" ", badge("warn", "Not finished")]].flat(),
  ],
  ["Key", "tight", (entry) => [nameLink(entry.key, null), el("div", "muted", roleOf(entry))]],
  ["On", "tight", subject],
  ["When", "tight muted last", ({ at }) => moment(at)],
];

/** @param {import("lib/router.js").Visit} visit */
export function activityPage(visit) {
  const list = listing(visit, {
    path: "/activity",
    nouns: ["change"],
    filters: [
      { name: "key", label: "Key", hint: "secret:on-call" },
      { name: "source", label: "Source", choices: anyOf(known.sources) },
      { name: "destination", label: "Destination", choices: anyOf(known.destinations) },
      { name: "tenant", label: "Tenant" },
      PERIOD,
    ],
    columns: COLUMNS,
    keyOf: ({ at, key, action }) => `${at} ${key} ${action}`,
    everyMs: 15_000,
    none: (filter) =>
      Object.keys(filter).length
        ? noMatch("No change matches")
        : empty({
            mark: "pulse",
            title: "No changes yet",
            text: "Each replay, pause, erasure and change to an endpoint shows here.",
          }),
  });
  return [heading("Activity", "Who changed what, newest first."), list.parts];
}
