/** Computes from two scrapes what Prometheus would. */
import { type Series, seriesIn, sumOf } from "../../../etcd/prometheus-text.ts";

const idOf = ({ labels }: Series) => JSON.stringify(labels);

/** How much each series of a counter has risen. One that is new has risen from 0. */
export function increaseOf(before: string, after: string, name: string): Series[] {
  const earlier = new Map(seriesIn(before, name).map((one) => [idOf(one), one.value]));
  return seriesIn(after, name).map((one) => ({ ...one, value: one.value - (earlier.get(idOf(one)) ?? 0) }));
}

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
