import { link } from "lib/address.js";
import { linkButton } from "lib/controls.js";
import { empty, heading, noMatch } from "lib/layout.js";
import { listing } from "lib/listing.js";
import { dismiss, operatorButton, replay, replayElsewhere } from "parts/actions.js";
import { DEAD_COLUMNS, deadKey, eventFilters } from "parts/tables.js";

/** @param {Record<string, string>} filter */
function noneDead(filter) {
  const action = linkButton("See what was dismissed", link("/events", { ...filter, state: "dismissed" }));
  if (Object.keys(filter).length) {
    return noMatch("Nothing dead matches", action);
  }
  const text = "A delivery that fails for good waits here until you replay or dismiss it.";
  return empty({ tone: "good", mark: "check", title: "Nothing is dead", text, action });
}

/** @param {import("lib/router.js").Visit} visit */
export function deadPage(visit) {
  const { search } = visit.query;
  const list = listing(visit, {
    path: "/dead",
    nouns: ["dead letter"],
    filters: eventFilters(visit.query),
    columns: DEAD_COLUMNS,
    keyOf: deadKey,
    isSearch: (filter) => "search" in filter,
    none: noneDead,
  });
  const top = heading(
    "Dead letters",
    search ? `Those that hold “${search}”.` : "Deliveries that failed for good. Mend the cause, then replay.",
    operatorButton("Dismiss matching…", () => dismiss(list.filter())),
    operatorButton("Replay to…", () => replayElsewhere(list.filter()), { icon: "arrow" }),
    operatorButton("Replay matching…", () => replay(list.filter(), { dead: true }), {
      icon: "replay",
      style: "primary",
    }),
  );
  return [top, list.parts];
}
