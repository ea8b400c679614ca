/** Follows the path of each backup whose cluster is a standby site. */
import { isDeepStrictEqual } from "node:util";
import type { ObjectRef } from "../../../framework/index.ts";
import { BackgroundJobs } from "../../../runtime/background-jobs.ts";
import { sleep } from "../../../runtime/time.ts";
import { type BackupContext, withStore } from "../access/store.ts";
import { faultOf, type PathReport } from "../model/reports.ts";
import { PathFollower } from "./follow-path.ts";

const interval = 10_000;
/** A new site is waited for by the person who has just applied it. */
const intervalWithoutData = 2000;
const readTime = 30_000;

export class Standbys {
  readonly #jobs = new BackgroundJobs<{ identity: string; report?: PathReport }>();
  readonly #onChange: (ref: ObjectRef) => void;

  constructor(onChange: (ref: ObjectRef) => void) {
    this.#onChange = onChange;
  }

  report(ref: ObjectRef, identity: string): PathReport | undefined {
    const entry = this.#jobs.current(ref);
    return entry?.identity === identity ? entry.report : undefined;
  }

  ensureRunning(ref: ObjectRef, identity: string, context: BackupContext, lease: AbortSignal): void {
    if (this.#jobs.current(ref)?.identity === identity) return;
    const entry: { identity: string; report?: PathReport } = { identity };
    const follower = new PathFollower();
    this.#jobs.start(ref, entry, lease, async (signal) => {
      while (!signal.aborted) {
        const report: PathReport = await withStore(context, readTime, "the store does not answer", signal, (store) =>
          follower.read(store, context.config),
        ).catch((error: unknown) => ({ fault: faultOf(error) }));
        const hasChanged = !isDeepStrictEqual(report, entry.report);
        entry.report = report;
        if (hasChanged) this.#onChange(ref);
        await sleep(report.newest ? interval : intervalWithoutData, signal);
      }
    });
  }

  stop(ref: ObjectRef): void {
    this.#jobs.forget(ref);
  }
}
