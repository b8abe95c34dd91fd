// The portal, where one tenant looks after its own endpoints: which page an address opens.

import { link } from "lib/address.js";
import { get } from "lib/api.js";
import { el, fill } from "lib/dom.js";
import { messageOf } from "lib/format.js";
import { empty, toasts } from "lib/layout.js";
import { failedToLoad, staleBanner } from "lib/live.js";
import { startRouter } from "lib/router.js";
import { currentKey, grant, keepKey, resumeSession } from "lib/session.js";
import { applyBrand, header } from "portal/brand.js";
import { endpointPage, endpointsPage } from "portal/endpoints.js";
import { typesPage, verifyingPage } from "portal/guide.js";
import { messagePage } from "portal/message.js";

/** @import { Portal } from "portal/brand.js" */

/** @typedef {(visit: import("lib/router.js").Visit, portal: Portal) => import("lib/dom.js").Child} Page */

/** @type {{ path: string, title: string, page: Page }[]} */
const TABS = [
  { path: "", title: "Endpoints", page: endpointsPage },
  { path: "types", title: "Event types", page: typesPage },
  { path: "verifying", title: "Verifying", page: verifyingPage },
];

/** @type {Promise<Portal> | null} */
let opened = null;

/** A link has its token after the `#`, which no server sees. It leaves the address, and so the history, at once. */
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token")) return;
  history.replaceState(null, "", link("/"));
  const theme = given.get("theme");
  if (theme) document.documentElement.dataset.theme = theme;
  keepKey(given.get("token"));
}

function expired() {
  const text = "Open this page again from where you found it, to get a new one.";
  return el(
    "main",
    {},
    el("div", "card", empty({ mark: "key", title: "This link has expired, or is not whole", text })),
  );
}

/** @param {import("lib/router.js").Visit} visit */
async function draw(visit) {
  if (currentKey() == null) return void fill(document.body, expired());
  const portal = await (opened ??= get("/portal")).catch(messageOf);
  if (visit.signal.aborted) return;
  if (typeof portal === "string") {
    const failure = failedToLoad(portal, () => keepKey(currentKey()));
    return void fill(document.body, el("main", {}, failure));
  }
  grant(portal.read_only ? [] : ["manage_endpoints"]);
  applyBrand(portal);
  const [first, endpoint, message] = visit.steps;
  const tab = TABS.find(({ path }) => path === first) ?? TABS[0];
  const page = message ? messagePage : endpoint ? endpointPage : tab.page;
  const tabs = TABS.map((one) =>
    el("a", { href: link(`/${one.path}`), "aria-current": one === tab && "page" }, one.title),
  );
  fill(
    document.body,
    el("div", "portal", header(portal, tabs), staleBanner, el("main", "stack", page(visit, portal))),
    toasts,
  );
}

addEventListener("keychange", () => (opened = null));
addEventListener("hashchange", takeToken);
resumeSession("hookhaven-portal-token");
takeToken();
startRouter(draw);
