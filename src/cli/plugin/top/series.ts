/** Reads Prometheus' text format, and computes from two scrapes what Prometheus would. */

export interface Series {
  name: string;
  labels: Record<string, string | undefined>;
  value: number;
}

/** By the series' name and labels, as they are written. */
export type Scrape = Map<string, Series>;

export function parseScrape(text: string): Scrape {
  const lines = text.matchAll(/^(([a-zA-Z_:][\w:]*)(?:\{(.*)\})?) (\S+)$/gm);
  return new Map(
    lines.map(([, id = "", name = "", labels = "", value]) => {
      const pairs = labels.matchAll(/(\w+)="((?:\\.|[^"\\])*)"/g).map(([, label = "", text]) => [label, text] as const);
      return [id, { name, labels: Object.fromEntries(pairs), value: Number(value) }];
    }),
  );
}

export const seriesIn = (scrape: Scrape, name: string) => [...scrape.values()].filter((one) => one.name === name);

export const sumOf = (series: Series[]) => series.reduce((sum, { value }) => sum + value, 0);

/** Undefined if this release of etcd lacks the metric. */
export function totalIn(scrape: Scrape, name: string): number | undefined {
  const series = seriesIn(scrape, name);
  return series.length > 0 ? sumOf(series) : undefined;
}

/** How much each counter has risen. A series that is new has risen from 0. */
export const increaseOf = (before: Scrape, after: Scrape): Scrape =>
  new Map(after.entries().map(([id, one]) => [id, { ...one, value: one.value - (before.get(id)?.value ?? 0) }]));

/** Interpolates within a bucket, as `histogram_quantile` does. Undefined if nothing was observed. */
export function quantileOf(quantile: number, buckets: Series[]): number | undefined {
  const bounds = [...Map.groupBy(buckets, ({ labels }) => Number(labels["le"]?.replace("Inf", "Infinity")))]
    .map(([bound, series]) => ({ bound, count: sumOf(series) }))
    .sort((a, b) => a.bound - b.bound);
  const rank = quantile * (bounds.at(-1)?.count ?? 0);
  const place = bounds.findIndex(({ count }) => count >= rank);
  const [upper, lower = { bound: 0, count: 0 }] = [bounds[place], bounds[place - 1]];
  if (!upper || rank <= 0) return undefined;
  if (upper.bound === Infinity) return lower.bound;
  return lower.bound + ((upper.bound - lower.bound) * (rank - lower.count)) / (upper.count - lower.count);
}
