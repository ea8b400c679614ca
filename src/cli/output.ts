/**
 * Prints a command's output, and asks for confirmation. Results go to stdout and everything else to stderr. Only a
 * terminal gets colour.
 */
import { createInterface } from "node:readline/promises";
import { stripVTControlCharacters, styleText } from "node:util";

/** Strips control characters, so that text from a Kubernetes object cannot control the user's terminal. */
export const plain = (text: string) => stripVTControlCharacters(text).replace(/\p{Cc}+/gu, " ");

export const paint = (colour: "bold" | "green" | "yellow" | "red", text: string) =>
  styleText(colour, plain(text), { stream: process.stdout });

export const note = (text: string) => console.error(plain(text));

/** Prints `value` as JSON or YAML if `-o` was given, and otherwise prints `lines`. */
export async function print({ output }: { output?: "json" | "yaml" }, value: unknown, lines: string[]): Promise<void> {
  const json = JSON.stringify(value, null, 2);
  const text =
    output === "yaml"
      ? (await import("yaml")).default.stringify(JSON.parse(json), { version: "1.1" })
      : (output ? [json] : lines).map((line) => `${line}\n`).join("");
  await new Promise((written) => process.stdout.write(text, written));
}

export type Cell = string | number | undefined | { text: string; colour: Parameters<typeof paint>[0] };

export function table(heads: string[], rows: Cell[][]): string[] {
  const textOf = (cell: Cell) => plain(typeof cell === "object" ? cell.text : String(cell ?? "-"));
  const all = [heads, ...rows];
  const widths = heads.map((_, column) => Math.max(...all.map((row) => textOf(row[column]).length)));
  const padded = (cell: Cell, column: number) =>
    (typeof cell === "object" ? paint(cell.colour, cell.text) : textOf(cell)) +
    " ".repeat((widths[column] ?? 0) - textOf(cell).length);
  return all.map((row) => row.map(padded).join("   ").trimEnd());
}

export function bytes(count: number | undefined): string | undefined {
  if (count === undefined) return undefined;
  const power = Math.min(4, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${Number((count / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export const grouped = (count: number) => count.toLocaleString("en");

export const counted = (count: number, noun: string) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (part: number, whole: number) => `${Math.round((100 * part) / whole) || 0}%`;

/** Formats a duration in the largest unit of which it has at least two, such as `90s` or `3h`. */
export function span(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds) / 1000;
  const [unit, length] = Object.entries({ d: 86_400, h: 3600, m: 60 }).find(([, n]) => seconds >= 2 * n) ?? ["s", 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

export const ago = (date: string, now = Date.now()) => `${span(now - Date.parse(date))} ago`;

/** Asks the user to type the cluster's name. Unlike "y", that is not typed by habit in the wrong terminal. */
export async function confirm(cluster: string, consequence: string[], yes: boolean | undefined): Promise<void> {
  for (const line of consequence) note(line);
  if (yes) return;
  if (!process.stdin.isTTY)
    throw new Error("there is no terminal to ask on, so nothing was done; pass --yes to go ahead");
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.on("close", () => resolve("")));
  const asked = terminal.question(`Type "${cluster}" to go ahead: `).catch(() => "");
  if ((await Promise.race([asked, closed])).trim() !== cluster) throw new Error("not confirmed, so nothing was done");
}
