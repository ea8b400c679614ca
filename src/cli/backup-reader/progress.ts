const progressEvery = 2000;

/** Passes on a line of progress every two seconds at most, so that quick work reports none. */
export function throttled(report: (text: string) => void): (text: string) => void {
  let last = performance.now();
  return (text) => {
    if (performance.now() - last < progressEvery) return;
    last = performance.now();
    report(text);
  };
}
