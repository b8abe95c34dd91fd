// Refused requests. All that they hold is a stranger's text.

import { go, link, path } from "lib/address.js";
import { get } from "lib/api.js";
import { STEP_SIZE, inBulk } from "lib/bulk.js";
import { copyable } from "lib/controls.js";
import { el } from "lib/dom.js";
import { PERIOD, anyOf } from "lib/filters.js";
import { bytes, moment, sentence } from "lib/format.js";
import { columns, crumb, empty, heading, named, noMatch, notice } from "lib/layout.js";
import { listing } from "lib/listing.js";
import { live } from "lib/live.js";
import { bodyCard, headersCard } from "lib/payload.js";
import { lastVisitTo } from "lib/router.js";
import { operatorButton } from "parts/actions.js";
import { nameLink, sourceLink } from "parts/links.js";
import { scope } from "parts/scope.js";
import { known } from "parts/status.js";
import { REFUSAL_CAUSES, REFUSED_COLUMNS, diagnosisOf, refusalBadge, refusalTitle } from "parts/tables.js";

/** @typedef {Record<string, string>} Filter */

/** @param {Filter} filter */
const onRequests = (filter) => ({
  nouns: /** @type {[string]} */ (["request"]),
  body: { filter, limit: STEP_SIZE },
  scope: scope(filter),
});

/** @param {Filter} filter */
const dismiss = (filter) =>
  inBulk({
    ...onRequests(filter),
    verb: "Dismiss",
    done: "Dismissed",
    path: "/refused/dismiss",
    count: (/** @type {Api.RefusedDismissStep} */ step) => step.dismissed + step.not_kept,
    explain: () => el("p", {}, "They are deleted for good. An authentic one among them is never delivered."),
    nothing: "Nothing matches.",
    isDangerous: true,
  });

/** @param {Filter} filter */
const retry = (filter) =>
  inBulk({
    ...onRequests(filter),
    verb: "Retry",
    done: "Recovered",
    path: "/refused/retry",
    count: (/** @type {Api.RefusedRetryStep} */ step) => step.recovered,
    explain: () =>
      el(
        "p",
        {},
        "These are authentic, and become events. One without an id arrives twice if the vendor has resent it.",
      ),
    nothing: "Nothing that matches passes under the present secrets and settings.",
  });

/**
 * @param {() => Filter} filter
 * @param {string} suffix
 */
const actions = (filter, suffix) => [
  operatorButton(`Dismiss${suffix}`, () => dismiss(filter())),
  operatorButton(`Retry${suffix}`, () => retry(filter()), { icon: "replay", style: "primary" }),
];

/** @param {Filter} filter */
function noneRefused(filter) {
  if (Object.keys(filter).length) {
    return noMatch("No request matches");
  }
  const text = "A request that carries its vendor's kind of proof and fails waits here until its secret is mended.";
  return empty({ tone: "good", mark: "check", title: "No refused requests", text });
}

/** @param {import("lib/router.js").Visit} visit */
export function refusedPage(visit) {
  const list = listing(visit, {
    path: "/refused",
    nouns: ["request"],
    filters: [
      { name: "source", label: "Source", choices: anyOf(known.sources) },
      { name: "tenant", label: visit.query.tenant && "Tenant" },
      { name: "cause", label: "Cause", choices: anyOf(Object.keys(REFUSAL_CAUSES), refusalTitle) },
      PERIOD,
    ],
    columns: REFUSED_COLUMNS,
    keyOf: ({ id }) => id,
    none: noneRefused,
  });
  const text = "Mend the secret, and the authentic ones are delivered by themselves.";
  return [heading("Refused requests", text, actions(list.filter, " matching…")), list.parts];
}

/** @param {Api.RefusedDetail} request */
function drawRequest(request) {
  const { id, source, method, query, body, body_cut } = request;
  const headers = /** @type {[string, string][]} */ (request.headers);
  const contentType = headers.find(([name]) => name === "content-type")?.[1];
  return [
    heading(
      refusalTitle(request.cause),
      copyable("request id", id),
      actions(() => ({ id }), "…"),
    ),
    notice(request.waiting ? "warn" : "bad", sentence(diagnosisOf(request))),
    named("card facts", [
      ["State", refusalBadge(request)],
      ["Source", nameLink(source, sourceLink(source))],
      ["Tenant", request.tenant],
      ["Arrived", moment(request.arrived_at)],
      ["Size", bytes(request.size)],
      ["Kept until", moment(request.expires_at)],
    ]),
    columns(
      headersCard([["(method)", method], ["(query)", query], ...headers], "Signatures and tokens are hidden"),
      bodyCard(body, contentType, body_cut && el("span", "muted", "The first 256 KiB")),
    ),
  ];
}

/** @param {import("lib/router.js").Visit} visit */
export function refusedRequestPage({ signal, steps: [, id] }) {
  const list = lastVisitTo(link("/refused"));
  let wasShown = false;
  async function load() {
    // Whatever has been retried or dismissed no longer has a page.
    if (wasShown && !(await get("/refused", { id })).items.length && !signal.aborted) go(list);
    const request = await get(path`/refused/${id}`);
    wasShown = true;
    return request;
  }
  return [crumb("Refused requests", list), live(signal, { load, every: () => 15_000, draw: drawRequest }).element];
}
