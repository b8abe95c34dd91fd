import { link } from "lib/address.js";
import { linkButton } from "lib/controls.js";
import { anyOf } from "lib/filters.js";
import { capital, sentence } from "lib/format.js";
import { empty, heading, noMatch } from "lib/layout.js";
import { listing } from "lib/listing.js";
import { STATE_LOOKS } from "lib/timeline.js";
import { cancel, operatorButton, replay, retry } from "parts/actions.js";
import { EVENT_COLUMNS, eventFilters } from "parts/tables.js";

/**
 * It claims only what is known: an event may have been refused or erased, or may hold the value in another form.
 * @param {Record<string, string>} filter
 */
function noEvents({ search, ...others }) {
  const isNarrowed = Object.keys(others).length > 0;
  if (!search && !isNarrowed) {
    const text = sentence("Give a vendor its source's URL, or send a sample with `hookhaven trigger SOURCE`.");
    return empty({
      mark: "tray",
      title: "No events yet",
      text,
      action: linkButton("See the sources", link("/sources")),
    });
  }
  if (!search) return noMatch("No event matches");
  return empty({
    mark: "search",
    title: `No stored event ${isNarrowed ? "under these filters " : ""}holds “${search}”`,
    text: "A search finds whole values, and no part of one. It does not cover refused requests, erased or expired events, or the last few seconds.",
    action: isNarrowed
      ? linkButton("Search without the filters", link("/events", { search }))
      : linkButton("See refused requests", link("/refused")),
  });
}

/** @param {import("lib/router.js").Visit} visit */
export function eventsPage(visit) {
  const { search } = visit.query;
  const list = listing(visit, {
    path: "/events",
    nouns: ["event"],
    filters: [
      { name: "state", label: "State", choices: anyOf(Object.keys(STATE_LOOKS), capital) },
      ...eventFilters(visit.query),
    ],
    columns: EVENT_COLUMNS,
    keyOf: ({ webhook_id }) => webhook_id,
    isSearch: (filter) => "search" in filter,
    none: noEvents,
  });
  const top = heading(
    "Events",
    search ? `Those that hold “${search}”, newest first.` : "Everything that was accepted, newest first.",
    operatorButton("Cancel pending…", () => cancel(list.filter()), { icon: "ban" }),
    operatorButton("Retry now…", () => retry(list.filter()), { icon: "clock" }),
    operatorButton("Replay matching…", () => replay(list.filter()), { icon: "replay" }),
  );
  return [top, list.parts];
}
