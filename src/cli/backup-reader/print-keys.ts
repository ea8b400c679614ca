/** Prints keys and values as they arrive. They are any bytes that a client wrote, so none may control the terminal. */
import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { bytes as size, note } from "../output.ts";
import type { Emit, KeyAnswer, Value } from "./query.ts";

export interface PrintFlags {
  output?: string;
  printValueOnly?: boolean;
  keysOnly?: boolean;
  showBinary?: boolean;
}

export async function write(text: string | Buffer): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

export const flushed = () => new Promise((written) => process.stdout.write("", written));

/** Control characters, and those that reorder or hide text. */
const unsafe = /[\p{C}\p{Zl}\p{Zp}]/gu;

const hex = (character: string, at: number, digits: number) =>
  character.charCodeAt(at).toString(16).padStart(digits, "0");

const safeJson = (value: unknown) =>
  JSON.stringify(value).replace(unsafe, (found) =>
    Array.from({ length: found.length }, (_, at) => `\\u${hex(found, at, 4)}`).join(""),
  );

/** Plain text stays as it is. Other text is quoted as in JSON, and bytes that are not UTF-8 are written as `\xff`. */
export function shown(base64: string, needsQuotes = /^$|^["\s]|^<binary|\s$/): string {
  const bytes = Buffer.from(base64, "base64");
  if (!isUtf8(bytes))
    return `"${bytes.toString("latin1").replace(/[^ -~]|["\\]/g, (byte) => `\\x${hex(byte, 0, 2)}`)}"`;
  const text = bytes.toString();
  return needsQuotes.test(text) || text.search(unsafe) >= 0 ? safeJson(text) : text;
}

export const shownKey = (key: string) => shown(key, /^"|\s/);

/** Protobuf can be valid UTF-8, but it has control characters other than the white space and escapes that text has. */
const isBinary = (bytes: Buffer) =>
  !isUtf8(bytes) || bytes.some((byte) => byte < 0x09 || (byte > 0x0d && byte < 0x20 && byte !== 0x1b));

/** Nobody can read escaped protobuf, and it would put the passwords in Kubernetes' Secrets on the screen. */
function shownValue({ value }: Value, { showBinary }: PrintFlags): string {
  const bytes = Buffer.from(value, "base64");
  return !showBinary && isBinary(bytes) ? `<binary, ${size(bytes.length)}>` : shown(value);
}

const whyLeftAlone = { writtenLater: "written again later", leaseEnded: "its lease has ended" };

function textOf(answer: KeyAnswer, flags: PrintFlags): string {
  const key = shownKey(answer.key);
  const pair = (value: Value, between = "  ") => (flags.keysOnly ? key : key + between + shownValue(value, flags));
  if (answer.kind === "key") return pair(answer, "\n");
  if (answer.kind === "change") {
    const what = answer.put ? `PUT     ${pair(answer.put)}` : `DELETE  ${key}`;
    return `${new Date(answer.time).toISOString()}  ${answer.revision}  ${what}`;
  }
  if (answer.kind === "leftAlone") return `! ${key}  (left alone: ${whyLeftAlone[answer.reason]})`;
  const { before, after } = answer;
  const line = (sign: string, value: Value) =>
    `${sign} ${pair(value)}${before?.value === after?.value ? `  (lease ${value.lease ?? "none"})` : ""}`;
  return [before && line("-", before), after && line("+", after)].filter(Boolean).join("\n");
}

/** Text is given as text, and anything else under a name that ends in Base64. */
function field(name: string, base64: string) {
  const bytes = Buffer.from(base64, "base64");
  return isUtf8(bytes) ? { [name]: bytes.toString() } : { [`${name}Base64`]: base64 };
}

/** For YAML and ordinary JSON, which leave some control characters unescaped. Text that has any is in base64 too. */
export const printableField = (name: string, base64: string) =>
  Buffer.from(base64, "base64").toString().search(unsafe) < 0 ? field(name, base64) : { [`${name}Base64`]: base64 };

function jsonOf(answer: KeyAnswer, { keysOnly }: PrintFlags): object {
  const jsonOfValue = ({ value, createRevision, modRevision, version, lease }: Value) => ({
    ...(!keysOnly && field("value", value)),
    createRevision,
    modRevision,
    version,
    lease,
  });
  const key = field("key", answer.key);
  if (answer.kind === "key") return { ...key, ...jsonOfValue(answer) };
  if (answer.kind === "leftAlone") return { ...key, leftAlone: answer.reason };
  if (answer.kind === "change") {
    const { revision, time, put } = answer;
    return {
      revision,
      time: new Date(time).toISOString(),
      type: put ? "PUT" : "DELETE",
      ...key,
      ...(put && jsonOfValue(put)),
    };
  }
  return {
    ...key,
    before: answer.before && jsonOfValue(answer.before),
    after: answer.after && jsonOfValue(answer.after),
  };
}

export function formatted(answer: KeyAnswer, flags: PrintFlags, isTerminal: boolean): string | Buffer {
  if (flags.output) return `${safeJson(jsonOf(answer, flags))}\n`;
  if (!flags.printValueOnly || answer.kind !== "key") return `${textOf(answer, flags)}\n`;
  return isTerminal ? `${shown(answer.value)}\n` : Buffer.from(answer.value, "base64");
}

export async function printAnswer(ask: (emit: Emit) => Promise<void>, flags: PrintFlags): Promise<void> {
  if (flags.output === "yaml")
    throw new Error("keys are printed as they are read, which YAML does not suit; use -o json");
  await ask(async (answer) => {
    if ("key" in answer) await write(formatted(answer, flags, process.stdout.isTTY));
    else if ("text" in answer) note(answer.text);
  }).finally(flushed);
}
