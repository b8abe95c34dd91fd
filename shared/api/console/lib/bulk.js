// An action on many things: a dry run to count, a question, and then the work, a step at a time.

import { send } from "lib/api.js";
import { button } from "lib/controls.js";
import { openDialog } from "lib/dialog.js";
import { el } from "lib/dom.js";
import { counted, messageOf, sentence, sum, whole } from "lib/format.js";
import { notice, toast } from "lib/layout.js";

/** @import { Child } from "lib/dom.js" */

/** With a second for each step, this is the rate that `hookhaven replay` has by default. */
export const STEP_SIZE = 100;
/** The reasons for a skip that a forced replay overrides. */
const FORCEABLE = ["superseded", "ignored", "duplicate", "cancelled"];

/**
 * @typedef {object} Bulk
 * @property {string} verb
 * @property {string} done
 * @property {[string, string?]} nouns
 * @property {string} path
 * @property {Record<string, any>} body
 * @property {(step: any) => number} count What one step did.
 * @property {Child} [scope] What it applies to.
 * @property {(steps: any[]) => Child} explain What will follow, given the steps of the dry run.
 * @property {string} [nothing] What to say if the count is zero.
 * @property {boolean} [canForce]
 * @property {boolean} [isDangerous]
 */

/**
 * How far a run has come. A step whose reply is lost leaves it as it was, so going on repeats that step.
 * @typedef {{ steps: any[], count: number, cursor: string | null }} Run
 */

/** @returns {Run} */
const newRun = () => ({ steps: [], count: 0, cursor: null });

/**
 * A dry run takes the same steps as the real one, so that it makes the same decisions.
 * @param {Bulk} bulk
 * @param {Run} run
 * @param {boolean} isDry
 * @param {() => boolean} goesOn
 */
async function walk({ path, body, count }, run, isDry, goesOn) {
  do {
    const began = Date.now();
    const step = await send(path, { ...body, dry_run: isDry, cursor: run.cursor });
    if (step.error) throw new Error(step.error);
    // These tie the later steps to the first, so that nothing is done twice and nothing is done uncounted.
    if (step.replay_id) body.replay_id = step.replay_id;
    else if (body.filter) body.filter = { ...body.filter, until: step.until };
    run.steps.push(step);
    run.cursor = step.next;
    // The gateway's total includes the steps whose reply was lost.
    run.count = Math.max(run.count + count(step), isDry ? 0 : (step.total ?? 0));
    const pause = Math.max(isDry ? 0 : began + 1000 - Date.now(), (step.wait_seconds ?? 0) * 1000);
    if (goesOn() && run.cursor) await new Promise((resume) => setTimeout(resume, pause));
  } while (goesOn() && run.cursor);
}

/**
 * Why some are left out, summed over the steps.
 * @param {{ reasons?: Api.Reason[] }[]} steps
 */
function reasonsOf(steps) {
  // A repeated step reports its own earlier work, which is no skip to the user.
  const all = steps.flatMap((step) => step.reasons ?? []).filter(({ reason }) => reason !== "already_replayed");
  const groups = Map.groupBy(all, ({ reason }) => reason).values();
  return [...groups].map((group) => ({ ...group[0], count: sum(group.map(({ count }) => count)) }));
}

/**
 * @param {string} verb
 * @param {Api.Reason[]} reasons
 */
const skipNotices = (verb, reasons) =>
  reasons.map(({ count, message }) => notice("warn", sentence(`${verb} ${whole(count)}: ${message}.`)));

/**
 * Closing the dialog stops the work after the step in progress.
 * @param {Bulk} bulk
 */
export function inBulk(bulk) {
  const dialog = openDialog(bulk.verb);
  const items = (/** @type {number} */ count) => counted(count, ...bulk.nouns);

  /**
   * @param {Run} run
   * @param {number} total
   */
  async function work(run, total, hasLostStep = false) {
    const [bar, text] = [el("progress", { max: total, value: run.count }), el("p", "muted")];
    const report = () => {
      [bar.value, text.textContent] = [run.count, `${whole(run.count)} of ${items(total)}`];
      return dialog.isOpen();
    };
    report();
    dialog.show([bar, text], "Stop");
    try {
      await walk(bulk, run, false, report);
    } catch (error) {
      if (!dialog.isOpen()) return toast(messageOf(error), "bad");
      const again = button("Continue", () => work(run, total, true), { style: "primary" });
      return dialog.show(
        notice("bad", `${messageOf(error)} It is safe to continue: nothing is done twice.`),
        "Close",
        again,
      );
    }
    const least = hasLostStep && run.steps.at(-1).total == null ? "at least " : "";
    const [result, reasons] = [`${bulk.done} ${least}${items(run.count)}.`, reasonsOf(run.steps)];
    if (reasons.length && dialog.isOpen()) {
      return dialog.show([el("p", {}, result), skipNotices("Skipped", reasons)], "Close");
    }
    toast(result);
    dialog.close();
  }

  /** @param {Run} dry */
  function question({ steps, count }) {
    const reasons = reasonsOf(steps);
    const cleared = sum(steps.map((step) => step.cleared ?? 0));
    const canForce = bulk.canForce && !bulk.body.force && reasons.some(({ reason }) => FORCEABLE.includes(reason));
    const force = canForce && button("Force…", () => ((bulk.body.force = true), begin()));
    const text = [
      bulk.scope,
      count ? bulk.explain(steps) : el("p", {}, bulk.nothing ?? `There is nothing to ${bulk.verb.toLowerCase()}.`),
      skipNotices("Will skip", reasons),
      cleared > 0 &&
        el("p", {}, `Of those that are skipped, ${whole(cleared)} will leave the dead list as superseded.`),
    ];
    const label = count ? `${bulk.verb} ${items(count)}` : "Take off the dead list";
    const go = button(label, () => work(newRun(), count), { style: bulk.isDangerous ? "danger" : "primary" });
    const hasWork = count + cleared > 0;
    dialog.show(text.flat(), hasWork ? "Not now" : "Close", force, hasWork && go);
  }

  /** @returns {Promise<void>} */
  async function begin() {
    const [dry, sofar] = [newRun(), el("span")];
    dialog.show([bulk.scope, el("p", "muted", el("i", "spinner"), "Counting… ", sofar)].flat(), "Not now");
    try {
      await walk(bulk, dry, true, () => ((sofar.textContent = whole(dry.count)), dialog.isOpen()));
      question(dry);
    } catch (error) {
      dialog.show(notice("bad", sentence(messageOf(error))), "Close");
    }
  }

  begin();
}
