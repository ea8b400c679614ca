// Tracks cleanups for each test separately, so that they run when that test ends even while others run concurrently.
import { AsyncLocalStorage } from "node:async_hooks";

interface Scope {
  cleanups: AsyncDisposableStack;
  reports: (() => Promise<string>)[];
}

const scopes = new AsyncLocalStorage<Scope>();

export async function withScope<T>(work: () => Promise<T>): Promise<T> {
  await using cleanups = new AsyncDisposableStack();
  return await scopes.run({ cleanups, reports: [] }, work);
}

/**
 * Registers a cleanup for the end of the current test. Cleanups run in reverse order. Outside a test it does nothing,
 * because deleting the namespace cleans up.
 */
export function defer(cleanup: () => unknown): void {
  scopes.getStore()?.cleanups.defer(async () => {
    await cleanup();
  });
}

/** Runs `work` without registering its cleanups, for resources that several tests share. */
export function withoutScope<T>(work: () => T): T {
  return scopes.exit(work);
}

export function reportOnFailure(report: () => Promise<string>): void {
  scopes.getStore()?.reports.push(report);
}

export async function printReports(): Promise<void> {
  for (const report of scopes.getStore()?.reports ?? []) console.log(await report());
}
