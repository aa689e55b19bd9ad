// What the list says beside and under a component's name: whose it is, and what an operator would ask next.
import { churnText, diagnosisText, forecasts, idleText, skipText } from "./diagnosis.js";
import { h } from "./dom.js";
import { phrase } from "./figure.js";
import { bySeverity, findingText, isFailure } from "./findings.js";
import * as format from "./format.js";

/** Retention is mentioned from the first share, and as a warning from the second. */
const [RETENTION_WORTH_SAYING, RETENTION_NEAR] = [0.5, 0.8];

/** @param {Wire.Summary} summary */
export const labelTexts = ({ labels = {} }) => Object.entries(labels).map(([name, value]) => `${name}=${value}`);

/**
 * Its labels, and why it would alert nobody. They stand apart from the remarks, so that no long cause can hide them.
 * @param {Wire.Summary} s
 */
export function tags(s) {
  return h("span", { class: "tags" },
    s.mutedUntil && h("span", { class: "tag locked" }, `${s.silencedUntil ? "silenced" : "muted"} until ${format.recentTime(s.mutedUntil)}`),
    s.dormant && h("span", { class: "tag", title: "Never seen alive, and long dead or idle, so it alerts nobody" }, "dormant"),
    labelTexts(s).map((text) => h("span", { class: "tag" }, text)),
  );
}

/**
 * How long it has been stuck or blocked, where its status says that it is.
 * @param {Wire.Figures & {status?: Wire.Status}} figures
 */
export function since({ status, stuckSince, blockedSince }) {
  if (status === "BLOCKED") return blockedSince && `blocked since ${format.recentTime(blockedSince)}`;
  return (status === "STALLED" || status === "STOPPED") && stuckSince && `unmoved since ${format.recentTime(stuckSince)}`;
}

/** @param {Wire.Summary} summary */
export const queued = ({ queued, queuedEstimate }) => (queued ? phrase(queued) : queuedEstimate && `≈ ${phrase(queuedEstimate)}`);

/** @param {Wire.Summary} s */
export function remarks(s) {
  const missing = s.error ? [] : (s.missing ?? []);
  const others = Math.max(s.missingCount ?? 0, missing.length) - 1;
  const used = s.retentionUsed ?? 0;
  const findings = s.findings ?? [];
  const retention = used >= RETENTION_WORTH_SAYING && !findings.some((f) => f.kind === "RETENTION") && `${format.percent(used)} of retention used`;
  const unread = (s.unreadQueues ?? []).filter((queue) => !missing.some(({ id }) => id === queue.id));
  const troubles = [
    s.error,
    missing.length > 0 ? `missing ${missing[0].id}${others ? ` and ${format.count(others)} more` : ""}: ${missing[0].reason}` : s.unknownReason,
    unread.length > 0 && `cannot read ${unread[0].id}: ${unread[0].reason}`,
    Number(s.lostToRetention) > 0 && `${format.count(s.lostToRetention ?? 0)} lost to retention`,
    used >= RETENTION_NEAR && retention,
  ].filter(Boolean).join(" · ");
  const facts = [
    ...forecasts(s),
    since(s),
    s.worstHolder && s.worstHolder !== s.worstPart && `${s.worstPart} held by ${s.worstHolder}`,
    s.memberCount === 0 && "no members",
    Number(s.heldByTransaction) > 0 && `${format.count(s.heldByTransaction ?? 0)} held by a transaction`,
    s.groupState && s.groupState !== "Stable" && s.memberCount !== 0 && `group ${s.groupState}`,
    churnText(s) && `members changed ${churnText(s)}`,
    skipText(s) && `skipped ${skipText(s)}`,
    idleText(s),
    used < RETENTION_NEAR && retention,
    queued(s) && `queued: ${queued(s)}`,
  ].filter(Boolean).join(" · ");
  const doubt = (s.backlog?.precision === "AT_LEAST" && !s.unknownReason && s.notes?.[0]) || "";
  /** @type {(text: string, look: string) => import("./dom.js").Child} */
  const line = (text, look) => text && h("div", { class: `remarks ${look}`, title: format.cause(text) }, format.cause(text));
  /** @param {string} tone */
  const toned = (tone) => (s.dormant ? "clamped" : `clamped toned ${tone}`);
  return h("div", {},
    line(s.diagnosis ? diagnosisText(s.diagnosis) : "", "clamped diagnosis"),
    line(troubles, toned(s.status === "UNKNOWN" ? "bad" : "warn")),
    bySeverity(findings.filter((f) => !isFailure(f))).map((group) =>
      line(`${group.title}: ${group.findings.map(findingText).join(" · ")}`, toned(group.tone))),
    line(facts, ""),
    line(doubt, "clamped"),
  );
}
