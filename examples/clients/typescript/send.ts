// Registers a customer's endpoint, publishes a message to it, replays the customer's dead deliveries, and prints a link
// to the customer's portal.
import createClient from "openapi-fetch";
import type { components, paths } from "./generated/hookhaven.js";

const hookhaven = createClient<paths>({
  baseUrl: process.env.HOOKHAVEN_URL,
  headers: { authorization: `Bearer ${process.env.HOOKHAVEN_KEY}` },
});

function unwrap<T>({ data, error }: { data?: T; error?: components["schemas"]["ProblemBody"] }): T {
  if (data === undefined) throw new Error(error?.error.message);
  return data;
}

const [tenant, url] = process.argv.slice(2);
const path = { tenant };

// The key and the message's id make this program safe to run twice.
const endpoint = unwrap(
  await hookhaven.POST("/api/v1/tenants/{tenant}/endpoints", {
    params: { path, header: { "Idempotency-Key": "first-endpoint" } },
    body: { url, types: ["invoice.*"] },
  }),
);
const receipt = unwrap(
  await hookhaven.POST("/api/v1/tenants/{tenant}/messages", {
    params: { path },
    body: { type: "invoice.paid", id: "in_1-paid", payload: { invoice: "in_1" } },
  }),
);
const portal = unwrap(await hookhaven.POST("/api/v1/tenants/{tenant}/portal", { params: { path }, body: {} }));
const replay = unwrap(await hookhaven.POST("/api/v1/replay", { body: { filter: { tenant }, dead: true } }));

const result = { secret: endpoint.secret, message: receipt.webhook_id, portal: portal.url, replayed: replay.started };
process.stdout.write(`${JSON.stringify(result)}\n`);
