/** Polls each cluster less often as more clusters need polling, so that polling does not slow down their start. */

/** A wait up to this long is a poll: it is for something that etcd is about to do, which causes no watch event. */
const longestPoll = 500;
const pollsAtFullSpeed = 4;
const longestStretch = 3000;

export function pollIntervals() {
  const isPolled = new Map<string, boolean>();
  let polled = 0;

  function forget(key: string): void {
    polled -= Number(isPolled.get(key) ?? false);
    isPolled.delete(key);
  }

  return {
    forget,

    /** Returns the delay until the next reconcile. A poll's delay grows with the number of clusters that are polled. */
    nextDelay(key: string, after: number | undefined): number | undefined {
      const isPoll = after !== undefined && after > 0 && after <= longestPoll;
      forget(key);
      isPolled.set(key, isPoll);
      polled += Number(isPoll);
      return isPoll ? Math.min(after * Math.max(1, polled / pollsAtFullSpeed), longestStretch) : after;
    },

    /** 30 s for up to 15 clusters, and at most 60 s, so that a full database is still cured within 90 s. */
    resync: () => Math.min(Math.max(isPolled.size * 2000, 30_000), 60_000),
  };
}
