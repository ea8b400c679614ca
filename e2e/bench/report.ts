import type { Bar } from "./chart.ts";
import type { Operation } from "./operation.ts";

export interface Sample {
  operation: Operation;
  /** Absent for the operation's own time. */
  figure?: string;
  value: number;
  unit: string;
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const [low = NaN, high = low] = sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1);
  return (low + high) / 2;
}

const digits = (value: number) => value.toFixed(value < 100 ? 2 : 0);

const limitOf = (goal: NonNullable<Operation["goal"]>, floor: number) =>
  "floors" in goal ? goal.floors * floor : goal.seconds;

function verdict({ goal }: Operation, seconds: number, floor: number): string {
  if (!goal) return "";
  const text = "floors" in goal ? `${goal.floors} x floor` : `${goal.seconds} s`;
  return `${text}: ${seconds <= limitOf(goal, floor) ? "met" : "MISSED"}`;
}

export const labelOf = ({ operation, figure }: Sample) => (figure ? `${operation.name}: ${figure}` : operation.name);

const medianOf = (samples: Sample[]) => median(samples.map(({ value }) => value));
const floorOf = (samples: Sample[]) => medianOf(samples.filter((sample) => labelOf(sample) === "floor"));

export function bars(samples: Sample[]): Bar[] {
  const times = samples.filter(({ figure }) => !figure);
  return [...Map.groupBy(times, ({ operation }) => operation)].map(([{ name }, group]) => ({
    label: name,
    seconds: medianOf(group),
  }));
}

/** A Markdown table of medians. */
export function report(samples: Sample[]): string {
  const floor = floorOf(samples);
  const rows = [...Map.groupBy(samples, labelOf)].map(([label, group]) => {
    const { operation, figure, unit } = group[0]!;
    const values = group.map(({ value }) => value);
    const middle = median(values);
    const range = `${digits(Math.min(...values))} to ${digits(Math.max(...values))}`;
    const comparison = figure ? ["", ""] : [digits(middle / floor), verdict(operation, middle, floor)];
    return [label, `${digits(middle)} ${unit}`, range, ...comparison];
  });
  const head = ["Operation", "Median", "Range", "x floor", "Goal"];
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`;
  return [head, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}
