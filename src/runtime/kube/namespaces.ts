/** Sets of namespaces, written as names, as globs with `*` and `?`, and as exclusions that start with `!`. */

export type NamespacePatterns = readonly string[];

export const isNamespaceName = (text: string) => /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text);

export function checkNamespaces(patterns: NamespacePatterns): void {
  if (!Array.isArray(patterns) || patterns.length === 0)
    throw new Error("the list of namespaces must name one or more");
  const bad = patterns.find((text: string) => !isNamespaceName(text.replace(/^!/, "").replace(/[*?]/g, "x")));
  if (bad === undefined) return;
  throw new Error(`"${bad}" is neither a namespace nor a pattern such as team-* or !team-test`);
}

const anyOf = (globs: string[]) => `^(${globs.join("|").replaceAll("*", ".*").replaceAll("?", ".")})$`;

/** The patterns as two regular expressions. A list of nothing but exclusions means every other namespace. */
export function expressionsOf(patterns: NamespacePatterns) {
  const { included = ["*"], excluded = [] } = Object.groupBy(patterns, (text) =>
    text.startsWith("!") ? "excluded" : "included",
  );
  return { included: anyOf(included), excluded: anyOf(excluded.map((text) => text.slice(1))) };
}

export function includesNamespace(patterns: NamespacePatterns, name: string): boolean {
  const { included, excluded } = expressionsOf(patterns);
  return new RegExp(included).test(name) && !new RegExp(excluded).test(name);
}

/** The namespaces, if the list is of names alone. A Role in each then suffices, where a pattern needs a ClusterRole. */
export const namesIn = (patterns: NamespacePatterns | undefined) =>
  patterns?.every(isNamespaceName) ? [...new Set(patterns)] : undefined;
