// The small parts that show things.

import { el } from "lib/dom.js";
import { icon } from "lib/icons.js";

/** @typedef {"good" | "warn" | "bad" | "busy" | "plain"} Tone */
/** @import { Child } from "lib/dom.js" */
/** @import { IconName } from "lib/icons.js" */

const TOAST_MS = 6000;

/** The frame shows this on every page. */
export const toasts = el("div", { class: "toasts", role: "status" });

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function toast(text, tone = "good") {
  const note = el("div", `toast ${tone}`, icon(tone === "good" ? "check" : "alert"), text);
  toasts.append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/**
 * @param {Tone} tone
 * @param {Child} text
 * @param {IconName} [mark]
 */
export const badge = (tone, text, mark) => el("span", `badge ${tone}`, mark && icon(mark), el("span", {}, text));

/**
 * @param {Tone} tone
 * @param {Child} text
 * @param {Child[]} actions
 */
export const notice = (tone, text, ...actions) =>
  el(
    "div",
    `notice ${tone}`,
    icon(tone === "good" ? "check" : "alert"),
    el("p", {}, text),
    el("div", "row", ...actions),
  );

/**
 * What stands in for content that is not there.
 * @param {{ tone?: Tone, mark: IconName, title: string, text: Child, action?: Child }} parts
 */
export function empty({ tone = "plain", mark, title, text, action }) {
  return el("div", `empty ${tone}`, icon(mark), el("h2", {}, title), el("p", {}, text), action);
}

/**
 * What stands in for a list that its filters have emptied.
 * @param {string} title
 * @param {Child} [action]
 */
export const noMatch = (title, action) => empty({ mark: "search", title, text: "Clear a filter to see more.", action });

/** What stands in for content that is loading. */
export function skeleton() {
  const lines = Array.from({ length: 5 }, () => el("i"));
  const attributes = { class: "card skeleton", role: "status", "data-key": "loading" };
  return el("div", attributes, el("span", "unseen", "Loading"), lines);
}

/**
 * @param {Child} title
 * @param {Child} text
 * @param {Child[]} actions
 */
export const heading = (title, text, ...actions) =>
  el("header", "heading", el("div", {}, el("h1", {}, title), el("p", "muted", text)), el("div", "row", ...actions));

/**
 * The way back to a list.
 * @param {string} title
 * @param {string} href
 */
export const crumb = (title, href) => el("a", { class: "crumb", href }, icon("back"), title);

/**
 * @param {string} title
 * @param {Child} tools
 * @param {Child[]} content
 */
export function card(title, tools, ...content) {
  const header = el("header", {}, el("h2", {}, title), el("div", "row", tools));
  return el("section", { class: "card", "aria-label": title, "data-key": title }, header, ...content);
}

/**
 * Two columns, which stack on a narrow screen.
 * @param {Child} left
 * @param {Child} right
 */
export const columns = (left, right) => el("div", "columns", el("div", "stack", left), el("div", "stack", right));

/**
 * Text that is cut to its cell, and whole in its tooltip.
 * @param {string} text
 */
export const clipped = (text, style = "") => el("span", { class: `clipped ${style}`, title: text }, text);

/**
 * Names with their values. One without a value is left out.
 * @param {"card facts" | "pairs" | "pairs mono"} style Facts run across, and pairs run down.
 * @param {[string, Child][]} rows
 */
export function named(style, rows) {
  const row = (/** @type {[string, Child]} */ [name, value]) =>
    (value || value === 0) && el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return el("dl", style, rows.map(row));
}
