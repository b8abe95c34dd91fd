// The console: which page an address opens.

import { get } from "lib/api.js";
import { el, fill } from "lib/dom.js";
import { messageOf } from "lib/format.js";
import { empty, toasts } from "lib/layout.js";
import { failedToLoad } from "lib/live.js";
import { startRouter } from "lib/router.js";
import { currentKey, grant, keepKey, resumeSession } from "lib/session.js";
import { activityPage } from "pages/activity.js";
import { deadPage } from "pages/dead.js";
import { destinationPage, destinationsPage } from "pages/destinations.js";
import { endpointPage, endpointsPage } from "pages/endpoints.js";
import { eventPage } from "pages/event.js";
import { eventsPage } from "pages/events.js";
import { overviewPage } from "pages/overview.js";
import { refusedPage, refusedRequestPage } from "pages/refused.js";
import { signInPage } from "pages/sign-in.js";
import { sourcePage, sourcesPage } from "pages/sources.js";
import { frame, setTheme } from "parts/frame.js";
import { readStatus } from "parts/status.js";

/** @typedef {(visit: import("lib/router.js").Visit) => import("lib/dom.js").Child} Page */

/**
 * `detail` is the page of one item, at `path/ID`.
 * @type {(import("parts/frame.js").Place & { page: Page, detail?: Page })[]}
 */
const PLACES = [
  { path: "", title: "Overview", mark: "chart", page: overviewPage },
  { path: "events", title: "Events", mark: "list", page: eventsPage, detail: eventPage },
  { path: "dead", title: "Dead letters", mark: "tray", page: deadPage },
  { path: "refused", title: "Refused", mark: "alert", page: refusedPage, detail: refusedRequestPage },
  { path: "sources", title: "Sources", mark: "inward", page: sourcesPage, detail: sourcePage },
  { path: "destinations", title: "Destinations", mark: "arrow", page: destinationsPage, detail: destinationPage },
  { path: "endpoints", title: "Endpoints", mark: "globe", page: endpointsPage, detail: endpointPage },
  { path: "activity", title: "Activity", mark: "pulse", page: activityPage },
];

let session = new AbortController();
/** @type {Promise<ReturnType<typeof frame>> | null} */
let framed = null;

async function enter({ signal } = session) {
  // The filters' choices come from the status. A page that needs more of it shows its own error.
  const [caller] = await Promise.all([get("/caller"), readStatus().catch(() => null)]);
  grant(caller.permissions);
  return frame(PLACES, caller, signal);
}

const noSuchPage = () =>
  el("div", "card", empty({ mark: "search", title: "No such page", text: "Choose one from the menu." }));

/** @param {import("lib/router.js").Visit} visit */
async function draw(visit) {
  if (currentKey() == null) return void fill(document.body, signInPage());
  const around = await (framed ??= enter()).catch(messageOf);
  if (visit.signal.aborted) return;
  if (typeof around === "string") {
    const failure = failedToLoad(around, () => keepKey(currentKey()));
    return void fill(document.body, el("main", {}, failure));
  }
  const place = PLACES.find(({ path }) => path === visit.steps[0]);
  const page = (visit.steps[1] ? place?.detail : place?.page) ?? noSuchPage;
  document.title = place ? `${place.title} · Hookhaven` : "Hookhaven";
  around.follow(visit);
  fill(around.main, page(visit));
  if (!around.element.isConnected) fill(document.body, around.element, toasts);
}

addEventListener("keychange", () => {
  session.abort();
  [session, framed] = [new AbortController(), null];
});
setTheme();
resumeSession("hookhaven-key");
startRouter(draw);
