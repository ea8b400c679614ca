/** How groups of keys are written. A key is any bytes that a client chose, so it is escaped. */
import type { KeyGroup } from "../../../snapshots/usage/key-groups.ts";
import { printableField, shownKey } from "../../backup-reader/print-keys.ts";

const longestShown = 80;

export function labelOf({ name, covers }: KeyGroup): string {
  if (name === "") return covers === "rest" ? "(other keys)" : "(all keys)";
  const whole = shownKey(name);
  const shown = whole.length > longestShown ? `${whole.slice(0, longestShown).toWellFormed()}…` : whole;
  return shown + { key: "", prefix: "*", rest: "* (other keys)" }[covers];
}

/** For `-o json`, where the name is `key` or `prefix`, and `rest` marks a group that lacks the keys of longer ones. */
export const withPlainName = <Group extends KeyGroup>({ name, covers, ...figures }: Group) => ({
  ...printableField(covers === "key" ? "key" : "prefix", name),
  ...(covers === "rest" && { rest: true }),
  ...figures,
});
