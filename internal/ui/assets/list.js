// The list of processors and connectors, worst first.
import { h } from "./dom.js";
import { hidden, loadFleet, needsAttention } from "./fleet.js";
import * as format from "./format.js";
import { icon } from "./icon.js";
import { notice, unmeasuredNotice } from "./notice.js";
import { changeSettings, settings } from "./route.js";
import { componentTable, sortMenu } from "./rows.js";
import { matching, sorted } from "./select.js";
import { STATUSES, WORST_FIRST } from "./status.js";

/** @typedef {import("./fleet.js").Fleet} Fleet */
/** @typedef {import("./fleet.js").Component} Component */
/** @typedef {(changes: Record<string, string>) => void} Change */

/** Search, filters and order cover the whole fleet, but only a page of it is ever drawn. */
const PAGE_ROWS = 100;

/**
 * @param {import("./main.js").Host} host
 * @returns {import("./main.js").View}
 */
export function listView(host) {
  /** @type {Fleet} */
  let fleet;
  /** @type {string | undefined} The order that the fleet is in. Sorting it again for each keystroke would be felt. */
  let order;
  /** @type {Change} */
  const change = (changes) => {
    changeSettings({ page: "", ...changes });
    host.redraw();
  };
  return {
    async load() {
      [fleet, order] = [await loadFleet(), undefined];
      return fleet.intervalSeconds;
    },
    render() {
      const sort = settings().get("sort") ?? "";
      if (sort !== order) [fleet.components, order] = [sorted(fleet.components, sort), sort];
      const title = headline(fleet);
      return { title, content: list(title, fleet, change) };
    },
  };
}

/** @param {Fleet} fleet */
function headline({ components, failedSources }) {
  const measured = components.filter((c) => c.status || needsAttention(c)).length;
  const [troubled, unseen] = [components.filter(needsAttention).length, components.filter(hidden).length];
  const counts = [
    troubled > 0 && `${format.count(troubled)} of ${format.count(measured)} ${troubled === 1 ? "needs" : "need"} attention`,
    unseen > 0 && `${format.count(unseen)} cannot be seen with your permissions`,
  ].filter(Boolean).join(" · ");
  if (counts) return counts;
  if (failedSources.length > 0) return "This list may be incomplete";
  return measured > 0 ? "Nothing needs attention" : "No backlog to show";
}

/**
 * @param {string} title
 * @param {Fleet} fleet
 * @param {Change} change
 */
function list(title, fleet, change) {
  const { q = "", status = "", sort = "", page = "" } = Object.fromEntries(settings());
  const found = matching(fleet.components, q);
  const rows = status ? found.filter((c) => c.status === status) : found;
  const last = Math.max(Math.ceil(rows.length / PAGE_ROWS), 1);
  const at = Math.min(Math.max(parseInt(page) || 1, 1), last);
  /** @type {import("./rows.js").Sorting} */
  const sorting = { key: sort, change: (key) => change({ sort: key }) };
  return h("div", { "data-key": "list" },
    h("div", { class: "heading" },
      h("h1", { tabindex: -1 }, h("span", { class: "was" }, "Out of date"), h("span", { class: "live" }, title)),
      h("input", {
        id: "search", type: "search", value: q, placeholder: "Search  ( / )", "aria-label": "Search by name, source, status or label",
        autocomplete: "off", spellcheck: "false", oninput: (event) => change({ q: event.target.value }),
      }),
    ),
    h("div", { role: "alert" }, fleet.failedSources.map(discoveryNotice)),
    filters(found, status, change),
    sortMenu(sorting),
    h("div", { class: "card" },
      componentTable(rows.slice((at - 1) * PAGE_ROWS, at * PAGE_ROWS), sorting),
      rows.length === 0 && emptyNote(fleet, change),
    ),
    unmeasuredNotice(fleet.unmeasured),
    h("footer", {},
      h("span", {}, `≥ a lower bound · ≈ an estimate · polled every ${format.duration(fleet.intervalSeconds)}`),
      last > 1 && pager(at, last, rows.length, change),
    ),
  );
}

/** @param {Wire.SourceFailure} source */
function discoveryNotice({ name, error }) {
  return notice({ title: `Cannot list the consumers of ${name}, so some may be absent here`, tone: "bad", icon: "warning" }, h("p", {}, format.cause(error)));
}

/**
 * @param {Component[]} components
 * @param {string} chosen
 * @param {Change} change
 */
function filters(components, chosen, change) {
  /** @type {(status: string, tone: string, n: number, ...label: import("./dom.js").Child[]) => HTMLElement} */
  const chip = (status, tone, n, ...label) =>
    h("button", { "data-key": status, class: `chip ${tone}`, "aria-pressed": String(status === chosen), onclick: () => change({ status: status === chosen ? "" : status }) },
      ...label, " ", h("b", {}, format.count(n)),
    );
  return h("div", { class: "filters", role: "group", "aria-label": "Filter by status" },
    chip("", "plain", components.length, "All"),
    WORST_FIRST.map((status) => {
      const n = components.filter((c) => c.status === status).length;
      const look = STATUSES[status];
      return (n > 0 || status === chosen) && chip(status, look.tone, n, icon(look.icon), look.label);
    }),
  );
}

/**
 * @param {Fleet} fleet
 * @param {Change} change
 */
function emptyNote(fleet, change) {
  if (fleet.components.length === 0) {
    return h("p", { class: "empty" }, "No processor or connector is declared, or discovered yet, that you have READ on.");
  }
  return h("p", { class: "empty", role: "status" }, "Nothing matches. ", h("button", { onclick: () => change({ q: "", status: "" }) }, "Show all"));
}

/**
 * @param {number} at
 * @param {number} last
 * @param {number} total
 * @param {Change} change
 */
function pager(at, last, total, change) {
  /** @type {(label: string, page: number) => HTMLElement} */
  const turn = (label, page) => h("button", {
    disabled: page < 1 || page > last,
    onclick: () => {
      change({ page: String(page) });
      scrollTo(0, 0);
    },
  }, label);
  const [first, end] = [(at - 1) * PAGE_ROWS + 1, Math.min(at * PAGE_ROWS, total)].map(format.count);
  return h("nav", { "aria-label": "Pages" }, h("span", {}, `${first}–${end} of ${format.count(total)}`), turn("Previous", at - 1), turn("Next", at + 1));
}
