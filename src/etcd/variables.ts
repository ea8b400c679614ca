/** Says what an etcd release makes of an environment variable: whether it reads it, under which name, and how. */
import { flagsByVariable } from "./flags.ts";

export interface Variable {
  name: string;
  value?: string;
}

export function isReadBy(minor: number, name: string): boolean {
  const flag = flagsByVariable.get(name);
  return flag !== undefined && flag.from <= minor && minor <= flag.until;
}

/** A flag loses its `experimental-` prefix when it becomes stable. This returns the name that the release reads. */
export function nameIn(minor: number, name: string): string {
  const other = name.replace(/^ETCD_(EXPERIMENTAL_)?/, (_, prefix) => (prefix ? "ETCD_" : "ETCD_EXPERIMENTAL_"));
  return !isReadBy(minor, name) && flagsByVariable.has(name) && isReadBy(minor, other) ? other : name;
}

/** etcd logs every `ETCD_*` variable that it does not know, with its value. */
export const wouldLeak = (name: string) =>
  !flagsByVariable.has(name) && /^ETCD_.*(PASS(WORD|WD|PHRASE)?|SECRET|TOKEN|CREDENTIALS?|KEY)(_|$)/.test(name);

// These follow Go's parsers, which also take hexadecimal numbers and underscores.
const digits = "(0[xX][\\da-fA-F_]+|0[oObB][\\d_]+|\\d[\\d_]*)";
const duration = "[-+]?(0|((\\d+\\.?\\d*|\\.\\d+)(ns|us|µs|μs|ms|s|m|h))+)";

type Format = [pattern: string, expected: string];

const formats: Record<string, Format | undefined> = {
  boolean: ["1|0|[tTfF]|true|True|TRUE|false|False|FALSE", "true or false"],
  count: [digits, "a whole number with no unit"],
  integer: [`[-+]?${digits}`, "a whole number with no unit"],
  duration: [duration, "a duration with a unit, such as 30s or 5m"],
  ETCD_QUOTA_BACKEND_BYTES: [`[-+]?${digits}`, "a number of bytes with no unit (spec.quota takes a size such as 8Gi)"],
  ETCD_AUTO_COMPACTION_MODE: ["periodic|revision", "periodic or revision"],
  ETCD_AUTO_COMPACTION_RETENTION: [`[-+]?\\d+|${duration}`, "a whole number, or a duration such as 30m"],
  ETCD_LOG_LEVEL: [
    "debug|info|warn|error|d?panic|fatal|DEBUG|INFO|WARN|ERROR|D?PANIC|FATAL",
    "debug, info, warn, error, panic or fatal",
  ],
};

/** etcd treats an empty value as unset, and the kubelet replaces `$(NAME)` with something that is not known here. */
const isLiteral = (value: string | undefined): value is string => Boolean(value) && !value?.includes("$(");

function timeoutProblems(variables: Variable[]): [string, string][] {
  const names = ["ETCD_HEARTBEAT_INTERVAL", "ETCD_ELECTION_TIMEOUT"];
  const [heartbeat = 100, election = 1000] = names.map((name) => {
    const variable = variables.findLast((each) => each.name === name);
    return variable && Number(variable.value || NaN);
  });
  if (!(heartbeat === 0 || election < 5 * heartbeat || election > 50_000)) return [];
  const rule =
    "ETCD_ELECTION_TIMEOUT (default 1000) must be at least five times ETCD_HEARTBEAT_INTERVAL (default 100), and at most 50000";
  return names.map((name) => [name, rule]);
}

/** Maps each variable that would make this release exit to what it must be. Values are never quoted. */
export function invalidVariables(minor: number, variables: Variable[]): Map<string, string> {
  const malformed = variables.flatMap(({ name, value }): [string, string][] => {
    const flag = flagsByVariable.get(name);
    if (!flag || !isLiteral(value) || !isReadBy(minor, nameIn(minor, name))) return [];
    const [pattern, expected] = formats[name] ?? formats[flag.format] ?? [];
    if (!pattern) return [];
    return new RegExp(`^(${pattern})$`).test(value) ? [] : [[name, `${name} must be ${expected}`]];
  });
  return new Map([...timeoutProblems(variables), ...malformed]);
}
