/** Brings etcd's auth store in line with `spec.auth`: the ledger claims, etcd is changed, and the ledger confirms. */
import { rootPasswordSecret, wantsAuth } from "../../../../api/auth-policy.ts";
import type { Why } from "../../../../api/reasons.ts";
import { isDenial } from "../../../../etcd/admin.ts";
import type { AuthChange } from "../../../../etcd/auth.ts";
import type { Endpoint } from "../../../../etcd/connection.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { isIssued } from "../../model/annotations.ts";
import { type Ledger, ledgerName } from "../../model/auth-ledger.ts";
import { anyoneServes, operatorUser } from "../../model/members.ts";
import type { Access, Observation, Task } from "../../model/state.ts";
import { type Decision, type Step, stuck, type Wait, wait } from "../../model/steps.ts";
import { shutOut } from "../common/access-denied.ts";
import { clearWayFor, keepOwners, slotFor } from "../common/secrets.ts";
import { claimed, isGone, ledgerFiles, stamps } from "./ledger-values.ts";
import { randomPassword } from "./tasks.ts";

const reason = "Authorizing";
const retryAfter = 5000;

/** Setting a password takes etcd a tenth of a second or more, and other rules wait meanwhile. */
const tasksPerStep = 10;

function writeLedger(observation: Observation, { ledger, ledgerSecret }: Access, lines: Ledger) {
  const slot = slotFor(observation, ledgerName(observation.name), ledgerSecret, "ledger");
  return writeSecrets([{ ...slot, files: ledgerFiles({ ...ledger, ...lines }) }]);
}

const linesOf = (tasks: Task[], stampOf: (task: Task) => string | undefined): Ledger =>
  Object.fromEntries(tasks.flatMap((task) => (task.entry ? [[task.entry, stampOf(task)]] : [])));

function carryOut(observation: Observation, access: Access, at: Endpoint): Step | undefined {
  const tasks = access.tasks.slice(0, tasksPerStep);
  if (tasks.length === 0) return undefined;
  const message = tasks.map(({ what }) => what).join(", ");
  const unclaimed = tasks.filter(({ entry, stamp }) => {
    const known = entry && access.ledger[entry];
    return entry && stamp && !isGone(stamp) && known !== stamp && known !== claimed;
  });
  if (unclaimed.length > 0) {
    const claims = linesOf(unclaimed, () => claimed);
    return { ...writeLedger(observation, access, claims), reason, message: `prepare to ${message}` };
  }
  const changes = tasks.flatMap((task) => task.changes);
  const lines = linesOf(tasks, ({ stamp }) => stamp);
  const unrecorded = Object.entries(lines).some(([entry, stamp]) => access.ledger[entry] !== stamp);
  const afterwards = unrecorded ? writeLedger(observation, access, lines) : undefined;
  return { kind: "changeAccess", at, changes, afterwards, reason, message, events: ["Access Changed"] };
}

function generateRootPassword(observation: Observation, { rootSecret }: Access): Step | undefined {
  const { name, spec } = observation;
  if (rootSecret || !wantsAuth(spec) || spec.auth?.rootPasswordSecret) return undefined;
  const slot = slotFor(observation, rootPasswordSecret(name), undefined, "password");
  const files = { username: "root", password: randomPassword(observation, "root") };
  const write = writeSecrets([{ ...slot, type: "kubernetes.io/basic-auth", files }]);
  return { ...write, reason, message: `generate root's password into Secret ${slot.metadata.name}` };
}

/** The operator's certificate is not root's, as after a change of its common name. Root's password can mend that. */
function regainAccess(observation: Observation, access: Access, at: Endpoint): Decision {
  const { passwords, ledger, failure = "" } = access;
  const rootPassword = passwords.get("root");
  const user = operatorUser(observation);
  const denial = shutOut(observation, failure);
  const ifRefused = stuck(denial.reason, denial.message, retryAfter);
  if (!user || !rootPassword) return ifRefused;
  const changes: AuthChange[] = [
    { do: "addUser", user, password: randomPassword(observation, user) },
    { do: "grant", user, role: "root" },
  ];
  const message = `log in as root, and give the operator's user ${user} the role root`;
  // The user is to go when the name changes again. In a cluster that is being taken over it may be a person's.
  const afterwards = ledger["switch"] ? writeLedger(observation, access, { [`user/${user}`]: claimed }) : undefined;
  return {
    kind: "changeAccess",
    at,
    changes,
    rootPassword,
    afterwards,
    ifRefused,
    reason,
    message,
    events: ["Access Changed"],
  };
}

function firstProblem({ problems: [problem], enabled }: Access): Wait | undefined {
  const consequence = enabled ? "" : "; authentication is off until then";
  return problem && stuck(problem.reason, problem.message + consequence, retryAfter);
}

export function keepAccess(observation: Observation): Decision[] {
  const { access } = observation;
  if (!access?.at) return [];
  const { at, failure, ledgerSecret, rootSecret } = access;
  if (isDenial(failure)) return [regainAccess(observation, access, at)];
  if (failure) return [wait(reason, `waiting for etcd to list its users: ${failure}`, 1000)];
  // The spec may name any Secret for root's password, another cluster's too.
  const generated = rootSecret?.metadata.name === rootPasswordSecret(observation.name) && isIssued(rootSecret);
  const own = [ledgerSecret ?? [], generated ? rootSecret : []].flat();
  const obstacle = clearWayFor(observation, own, reason) ?? generateRootPassword(observation, access);
  if (obstacle) return [obstacle];
  return [carryOut(observation, access, at), keepOwners(observation, own), firstProblem(access)].filter(
    (decision) => decision !== undefined,
  );
}

/** A new cluster, or one that is restored from a snapshot without authentication, gets no clients until it is on. */
export function awaitAuthentication(observation: Observation): Wait | undefined {
  const { spec, access, members } = observation;
  if (!wantsAuth(spec) || !access || anyoneServes(observation) || !members.some(({ healthy }) => healthy)) return;
  const enforced = access.enabled ?? access.ledger["switch"] === stamps(observation).on;
  return enforced ? undefined : wait(reason, "clients are kept out until authentication is on", 1000);
}

/** A snapshot can bring authentication into a cluster whose spec knows nothing of it. */
export function undeclaredAuthentication({ spec, access }: Observation): Why | undefined {
  if (spec.auth || !access?.enabled || access.ledger["switch"]) return undefined;
  const message =
    "etcd's authentication is on, so clients must log in; set spec.auth, with enabled: false to turn it off";
  return { reason: "NotInSpec", message };
}
