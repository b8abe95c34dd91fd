// Removes personal and card data from an event, wherever in the body it is.

const PERSONAL = /(?:^|_)(?:email|name|phone|address|shipping|card|billing_details|payment_method_details|tax_ids)$/;

function strip(/** @type {unknown} */ value) {
  if (value === null || typeof value !== "object") return;
  const fields = /** @type {Record<string, unknown>} */ (value);
  for (const key of Object.keys(fields)) {
    if (PERSONAL.test(key)) delete fields[key];
    else strip(fields[key]);
  }
}

/** @type {import("./hookhaven").Transform} */
export default (event) => {
  strip(event.body);
  return { body: event.body ?? {}, query: null };
};
