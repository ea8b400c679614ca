/** Looks at each cluster less often as more of them want looking at, so that polling never starves their start. */

/** A wait this short is for something that etcd is about to do, and that no event tells of. */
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

    /** Stretches a poll by how many clusters are being polled. */
    nextLook(key: string, after: number | undefined): number | undefined {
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
