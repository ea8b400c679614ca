/** Chooses the EtcdUsers to compare with etcd in this pass, and reads their passwords. */
import { type KubeClient, secrets } from "../../../framework/index.ts";
import type { Ledger } from "../../../resources/cluster/auth-ledger.ts";
import { passwordIn } from "../../../resources/secrets/passwords.ts";
import type { Admission } from "../../../resources/users/admission.ts";
import { isNoted, linesFor } from "../../../resources/users/ledger-lines.ts";
import { anyoneServes } from "../model/members.ts";
import type { Observation, UserSample } from "../model/observation.ts";

const mostAtOnce = 100;
const mostPasswords = 10;

/** So many of the others are compared as well, so that a change which root made by hand is undone in time. */
const auditedAtOnce = 5;

function audited(settled: Admission[], now: number): Admission[] {
  const start = Math.floor(now / 1000) % settled.length;
  return [...settled.slice(start), ...settled.slice(0, start)].slice(0, auditedAtOnce);
}

export function sampleUsers(observation: Observation, ledger: Ledger): UserSample {
  const { admissions = [], record, now } = observation;
  const has = (part: "role" | "user") => (each: Admission) => isNoted(ledger, linesFor(each, record.clusterID)[part]);
  // Until a user has a Secret, nobody could log in as it.
  const issued = admissions.filter(
    (each) => each.permissions.length > 0 && (each.user.status?.secretVersion ?? ledger[linesFor(each, "").role.entry]),
  );
  const roles = issued.filter((each) => !has("role")(each)).slice(0, mostAtOnce);
  // A restored cluster opens as soon as no role allows too much, without waiting for hundreds of password hashes.
  if (!anyoneServes(observation)) return { roles, users: [] };
  const due = issued.filter((each) => !has("user")(each) && (has("role")(each) || roles.includes(each)));
  const withPassword = due.filter(({ hasPassword }) => hasPassword).slice(0, mostPasswords);
  const users = [...due.filter(({ hasPassword }) => !hasPassword).slice(0, mostAtOnce), ...withPassword];
  const others = audited(issued.filter(has("role")).filter(has("user")), now);
  return { roles: [...roles, ...others], users: [...users, ...others] };
}

/** The user controller reports a password that cannot be read, and notes a new version of the Secret once it can. */
export async function readUserPasswords(client: KubeClient, chosen: Admission[]): Promise<[string, string][]> {
  const reads = chosen.map(async ({ name, hasPassword, user: { metadata, status } }): Promise<[string, string][]> => {
    const { namespace = "" } = metadata;
    if (!hasPassword || !status?.secretName) return [];
    const secret = await client.get(secrets, { namespace, name: status.secretName });
    const password = passwordIn(secret, namespace, status.secretName);
    return typeof password === "string" ? [[name, password]] : [];
  });
  return (await Promise.all(reads)).flat();
}
