/** Works out the changes that give an etcd role exactly its declared permissions. */
import type { DeclaredRole } from "../../../../api/auth-policy.ts";
import type { AuthChange, Permission } from "../../../../etcd/auth.ts";

const accesses = { read: "Read", write: "Write", readwrite: "Readwrite" } as const;

function rangeOf({ key, prefix }: { key?: string; prefix?: string }): Pick<Permission, "key" | "end"> {
  if (key !== undefined) return { key: Buffer.from(key), end: Buffer.alloc(0) };
  if (!prefix) return { key: Buffer.of(0), end: Buffer.of(0) };
  const start = Buffer.from(prefix);
  // UTF-8 never contains the byte 0xff, so incrementing the last byte cannot overflow.
  return { key: start, end: Buffer.concat([start.subarray(0, -1), Buffer.of((start.at(-1) ?? 0) + 1)]) };
}

const sameRange = (a: Pick<Permission, "key" | "end">) => (b: Permission) => a.key.equals(b.key) && a.end.equals(b.end);

/** etcd holds one permission for each key range, so separate read and write declarations are merged. */
function permissionsOf({ permissions = [] }: DeclaredRole): Permission[] {
  const merged: Permission[] = [];
  for (const declared of permissions) {
    const permission = { ...rangeOf(declared), access: accesses[declared.access] };
    const twin = merged.find(sameRange(permission));
    if (!twin) merged.push(permission);
    else if (twin.access !== permission.access) twin.access = "Readwrite";
  }
  return merged;
}

/**
 * Grants come before revocations, so access that is allowed both before and after is not interrupted, where etcd
 * permits.
 */
export function roleChanges(declared: DeclaredRole, actual: Permission[] | undefined): AuthChange[] {
  const { name: role } = declared;
  const [wanted, held] = [permissionsOf(declared), actual ?? []];
  const permits = wanted.flatMap((permission): AuthChange[] => {
    const same = held.filter(sameRange(permission));
    if (same.length > 0 && same.every(({ access }) => access === permission.access)) return [];
    // etcd replaces a permission only if it is the first with its key, and otherwise adds a second beside it.
    const shadowed = same.length > 0 && [held, wanted].some((all) => sharesKey(all, permission));
    return [...(shadowed ? [{ do: "forbid", role, permission } as const] : []), { do: "permit", role, permission }];
  });
  const surplus = held.filter(
    (permission, index) => !wanted.some(sameRange(permission)) && held.findIndex(sameRange(permission)) === index,
  );
  return [
    ...(actual ? [] : [{ do: "addRole", role } as const]),
    ...permits,
    ...surplus.map((permission) => ({ do: "forbid", role, permission }) as const),
  ];
}

const sharesKey = (all: Permission[], { key }: Permission) => all.filter((other) => other.key.equals(key)).length > 1;
