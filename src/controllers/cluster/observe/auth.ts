/** Reads what is needed to reconcile `spec.auth`: the auth ledger, the passwords and etcd's users and roles. */
import { rootPasswordKey, rootPasswordSecret, wantsAuth } from "../../../api/auth-policy.ts";
import type { Explanation } from "../../../api/reasons.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { isDenial, stableMessage } from "../../../etcd/errors.ts";
import { readAuth } from "../../../etcd/auth.ts";
import { supports } from "../../../etcd/versions.ts";
import { type KubeClient, secrets } from "../../../framework/index.ts";
import { hasClientTls } from "../../../resources/cluster/addresses.ts";
import { isIssued } from "../../../resources/cluster/annotations.ts";
import { type Ledger, ledgerName, namesIn, readLedger } from "../../../resources/cluster/auth-ledger.ts";
import { endpointOf } from "../../../resources/cluster/tls/read-secrets.ts";
import type { EtcdCluster } from "../../../resources/kinds.ts";
import { passwordIn } from "../../../resources/secrets/passwords.ts";
import { revisionOfUser } from "../../../resources/users/admission.ts";
import { isNoted, linesFor } from "../../../resources/users/ledger-lines.ts";
import { ledgerValues } from "../model/ledger-values.ts";
import { anyoneServes, isImporting, memberDenyingAccess, operatorUser } from "../model/members.ts";
import type { AuthReading, Observation, UserSample } from "../model/observation.ts";
import type { ClusterState } from "../model/state.ts";
import { withTls } from "../model/tls-setup.ts";
import { readUserPasswords, sampleUsers } from "./users.ts";

/**
 * The clusters whose users and roles recently matched their spec. An edit yields a new object, which misses the cache.
 */
export type AuthCache = WeakMap<EtcdCluster, { time: number; basis: string; reading: AuthReading }>;

/** What else the work for EtcdUsers depends on. */
const basisOf = (observation: Observation) =>
  [anyoneServes(observation), ...(observation.users?.map(revisionOfUser) ?? [])].join();

async function readPasswords(client: KubeClient, { name: cluster, namespace, spec }: Observation) {
  const root = {
    name: "root",
    passwordSecret: rootPasswordSecret(cluster, spec.auth),
    passwordKey: rootPasswordKey(spec.auth),
  };
  const holders = [root, ...((wantsAuth(spec) && spec.auth?.users) || [])];
  const names = [...new Set(holders.map(({ passwordSecret }) => passwordSecret))];
  const found = await Promise.all(names.map((name) => client.get(secrets, { namespace, name })));
  const passwords = new Map<string, string>();
  const problems: Explanation[] = [];
  for (const { name, passwordSecret, passwordKey } of holders) {
    const password = passwordIn(found[names.indexOf(passwordSecret)], namespace, passwordSecret, passwordKey);
    if (typeof password === "string") passwords.set(name, password);
    else problems.push({ ...password, message: `user ${name}: ${password.message}` });
  }
  return { passwords, problems: wantsAuth(spec) ? problems : [], rootSecret: found[0] };
}

function namesToRead(observation: Observation, ledger: Ledger, sample: UserSample | undefined) {
  const { users = [], roles = [] } = observation.spec.auth ?? {};
  const views = [observation, ...(observation.tls.earlier ?? []).map((settings) => withTls(observation, settings))];
  const operators = views.flatMap((view) => operatorUser(view) ?? []);
  const granted = users.flatMap((user) => user.roles ?? []);
  return {
    users: [
      "root",
      ...operators,
      ...[...users, ...(sample?.users ?? [])].map(({ name }) => name),
      ...namesIn(ledger, "user"),
    ],
    roles: [
      "root",
      ...[...roles, ...(sample?.roles ?? [])].map(({ name }) => name),
      ...granted,
      ...namesIn(ledger, "role"),
    ],
  };
}

/** Reads the passwords, and asks etcd about those that the ledger does not say it has. */
async function readStore(client: KubeClient, observation: Observation, ledger: Ledger, at: Endpoint) {
  const { spec, admissions, record } = observation;
  const sample = admissions && wantsAuth(spec) ? sampleUsers(observation, ledger) : undefined;
  const changed = sample?.users.filter((each) => !isNoted(ledger, linesFor(each, record.clusterID).user)) ?? [];
  const [declared, ofUsers] = await Promise.all([
    readPasswords(client, observation),
    readUserPasswords(client, changed),
  ]);
  const unnoted = [...declared.passwords].filter(
    ([name, password]) => ledger[`user/${name}`] !== ledgerValues(observation).password(name, password),
  );
  const doubtful = wantsAuth(spec) ? [...unnoted, ...ofUsers] : [];
  const request = { ...namesToRead(observation, ledger, sample), passwords: doubtful };
  const store = await readAuth(at, request).catch(stableMessage);
  if (typeof store === "string") return { ...declared, failure: store, enabled: isDenial(store) || undefined };

  const unchecked = new Set(
    doubtful.flatMap(([name]) => (store.users.has(name) && !store.hasPassword.has(name) ? name : [])),
  );
  return {
    ...declared,
    passwords: new Map([...declared.passwords, ...ofUsers].filter(([name]) => !unchecked.has(name))),
    sample: sample && { ...sample, users: sample.users.filter(({ name }) => !unchecked.has(name)) },
    store,
    enabled: store.enabled,
    hasConfinedUsers: store.hasConfinedUsers,
  };
}

/** During an upgrade to 3.5, a password reaches every member intact only through one of the older release. */
const memberForPasswords = ({ voters, quorum }: Observation) =>
  voters.find(({ healthy, version = "" }) => healthy && !supports(version, "hashesPasswordsFirst")) ?? quorum;

/** Each read of the auth store goes through Raft, so a cluster that is being polled is not read on every reconcile. */
const readEvery = 10_000;

/** Returns undefined if the operator does not manage the cluster's authentication, or cannot read it at the moment. */
export async function readAuthState(
  client: KubeClient,
  observation: Observation,
  cache?: AuthCache,
): Promise<AuthReading | undefined> {
  const { cluster, name, namespace, spec, tls, stored, quorum, now } = observation;
  const isReachable = (hasClientTls(spec) ? tls.operator : (spec.auth ?? stored.passwordLogin)) ?? tls.earlier?.length;
  if (!isReachable || isImporting(observation)) return undefined;
  if (stored.rebuild && stored.rebuild.phase !== "Opening") return undefined;
  const last = cache?.get(cluster);
  if (last && now - last.time < readEvery && last.basis === basisOf(observation)) return last.reading;

  const ledgerSecret = await client.get(secrets, { namespace, name: ledgerName(name) });
  const ledger = readLedger(ledgerSecret && isIssued(ledgerSecret) ? ledgerSecret : undefined);
  const mayHaveInherited = stored.passwordLogin ?? (spec.TLS?.auto && stored.rebuilds?.length);
  if (!spec.auth && !ledger["switch"] && !mayHaveInherited) return undefined;
  const denyingMember = memberDenyingAccess(observation)?.pod;
  const at =
    (quorum && memberForPasswords(observation))?.answer?.endpoint ??
    (denyingMember && endpointOf(observation, tls, denyingMember.object, observation.login));
  if (!at) return { ledger, ledgerSecret, passwords: new Map(), problems: [] };

  return { ledger, ledgerSecret, at, ...(await readStore(client, observation, ledger, at)) };
}

/** Caches the reading if there was nothing to do, so that the next reconciles can skip it. */
export function cacheAuthState(cache: AuthCache | undefined, state: ClusterState): void {
  const { cluster, access, now } = state;
  if (!access?.store || [access.tasks, access.userTasks, access.problems].some((list) => list?.length)) return;
  const { ledger, enabled, hasConfinedUsers } = access;
  cache?.set(cluster, {
    time: now,
    basis: basisOf(state),
    reading: { ledger, enabled, hasConfinedUsers, passwords: new Map(), problems: [] },
  });
}
