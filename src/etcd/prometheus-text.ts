/** Reads Prometheus' text format. A member has over a thousand series, so only those that are asked for are parsed. */

export interface Series {
  labels: Record<string, string | undefined>;
  value: number;
}

/** `name` is a regular expression with no capturing group. */
const linesOf = (name: string, flags = "") => new RegExp(`^${name}(?:\\{(.*)\\})? (\\S+)$`, `m${flags}`);

export const seriesIn = (metrics: string, name: string): Series[] =>
  Array.from(metrics.matchAll(linesOf(name, "g")), ([, labels = "", value]) => {
    const pairs = labels.matchAll(/(\w+)="((?:\\.|[^"\\])*)"/g).map(([, label = "", text]) => [label, text] as const);
    return { labels: Object.fromEntries(pairs), value: Number(value) };
  });

/** The value of a metric that has one series. Undefined if this release of etcd lacks it. */
export function valueIn(metrics: string, name: string): number | undefined {
  const value = linesOf(name).exec(metrics)?.[2];
  return value === undefined ? undefined : Number(value);
}

/** The values of a metric that has one series for each value of a label. */
export const valuesBy = (label: string, metrics: string, name: string) =>
  new Map(seriesIn(metrics, name).map(({ labels, value }) => [labels[label] ?? "", value]));

export const sumOf = (series: Series[]) => series.reduce((sum, { value }) => sum + value, 0);
