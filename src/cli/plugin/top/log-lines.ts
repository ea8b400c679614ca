/**
 * Reads a slow request from a line of etcd's log, from etcd 3.5. Only the key is taken from the request's text, because
 * that can hold values.
 */
import * as z from "zod";

export interface LoggedRequest {
  /** When it ended, in milliseconds. */
  time: number;
  seconds: number;
  /** The gRPC method, such as Range. */
  kind: string;
  /** The first key that it names, in base64. */
  key?: string;
  isRange: boolean;
  responseBytes?: number;
  responseKeys?: number;
  /** The IP address that sent it. etcd logs that only for a request of over 300 ms. */
  address?: string;
}

const logLine = z.discriminatedUnion("msg", [
  z.object({
    msg: z.literal("request stats"),
    ts: z.string(),
    "time spent": z.string(),
    remote: z.string(),
    "response type": z.string(),
    "response count": z.number(),
    "response size": z.number(),
    "request content": z.string(),
  }),
  z.object({
    msg: z.literal("apply request took too long"),
    ts: z.string(),
    took: z.string(),
    prefix: z.literal("read-only range "),
    request: z.string(),
    response: z.string(),
  }),
]);

const unitSeconds: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 };

/** Reads a duration as Go writes it, such as `1m2.5s`. */
const secondsIn = (text: string) =>
  text.matchAll(/([\d.]+)([a-zµ]+)/g).reduce((sum, [, n, unit = ""]) => sum + Number(n) * (unitSeconds[unit] ?? 0), 0);

const escapes: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

/** Protobuf's text format writes a byte that is not printable in octal or in hexadecimal. */
const unescaped = (text: string) =>
  Buffer.from(text)
    .toString("latin1")
    .replace(/\\(?:([0-7]{3})|x(\w\w)|(.))/g, (_, octal?: string, hex?: string, other = "") =>
      (octal ?? hex)
        ? String.fromCharCode(parseInt(octal ?? hex ?? "", octal ? 8 : 16))
        : (escapes[other as string] ?? (other as string)),
    );

/** A longer key is cut, and then stands for all keys that start like it. */
const longestKey = 256;

function keysIn(request: string): Pick<LoggedRequest, "key" | "isRange"> {
  const [, text, end] = /\bkey: ?"((?:\\.|[^"\\])*)"( +range_end:)?/.exec(request.slice(0, 100_000)) ?? [];
  if (text === undefined) return { isRange: false };
  const key = Buffer.from(unescaped(text), "latin1");
  return { key: key.subarray(0, longestKey).toString("base64"), isRange: Boolean(end) || key.length > longestKey };
}

function parsed(line: string) {
  try {
    return /"(request stats|apply request took too long)"/.test(line) ? logLine.parse(JSON.parse(line)) : undefined;
  } catch {
    return undefined;
  }
}

/** etcd writes -1 for a figure that a kind of request does not have. */
const known = (figure: number) => (figure >= 0 ? figure : undefined);

export function requestIn(line: string): LoggedRequest | undefined {
  const entry = parsed(line);
  if (!entry) return undefined;
  const time = Date.parse(entry.ts);
  if (entry.msg === "apply request took too long") {
    const [, keys, size] = /range_response_count:(\d+) size:(\d+)/.exec(entry.response) ?? [];
    const response = { responseKeys: known(Number(keys)), responseBytes: known(Number(size)) };
    return { time, seconds: secondsIn(entry.took), kind: "Range", ...keysIn(entry.request), ...response };
  }
  return {
    time,
    seconds: secondsIn(entry["time spent"]),
    kind: entry["response type"].split("/").at(-1) ?? "",
    ...keysIn(entry["request content"]),
    responseKeys: known(entry["response count"]),
    responseBytes: known(entry["response size"]),
    address: entry.remote.replace(/^\[|\]?:\d+$/g, ""),
  };
}
