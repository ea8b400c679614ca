/** Finds what would keep an import from working. Nothing is changed in the source until every check passes. */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { bytesOf, quantityOf } from "../../../../api/units.ts";
import { minorOf, supports } from "../../../../etcd/versions.ts";
import { etcdClusterOf, hasPeerTls } from "../../../../resources/cluster/addresses.ts";
import { etcdDefaultQuota, volumeNeededFor } from "../../../../resources/cluster/default-quota.ts";
import { quotaVariable, tokenVariable } from "../../../../resources/cluster/etcd-container.ts";
import { tokenKeyFingerprint } from "../../manifests/tokens.ts";
import { variableOf } from "../../model/members.ts";
import type { Source } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";
import { lockOutProblem, sourceVersion } from "./source.ts";

type Check = (state: ClusterState, source: Source) => Explanation | undefined;

const orCopy = "or set spec.import.method to Copy";
const unsuitable = (message: string): Explanation => ({ reason: "SourceUnsuitable", message });

const checkQuorum: Check = (_, { list, problem }) =>
  list && problem?.reason !== "MixedClusters"
    ? undefined
    : (problem ?? explained("SourceUnhealthy", "the source has no quorum"));

const checkHealth: Check = (_, { members, problem }) => {
  const down = members.filter(({ healthy }) => !healthy);
  if (down.length === 0) return undefined;
  const message = `the source's members ${namesOf(down)} are not healthy voters; repair or remove them, or list their URLs in spec.import.endpoints`;
  return {
    reason: problem?.reason ?? "SourceUnhealthy",
    message: problem ? `${problem.message}. So ${message}` : message,
  };
};

/** A copy of a full database is sound, so only a join is held back by NOSPACE. */
const checkAlarms: Check = ({ spec }, { members }) => {
  const alarms = members.flatMap(({ answer }) => answer?.alarms ?? []);
  const alarm = alarms.find(({ type }) => type === "Corrupt" || spec.import?.method !== "Copy");
  const message = `the source has the alarm ${alarm?.type.toUpperCase()}; fix its cause, and run etcdctl alarm disarm`;
  return alarm && { reason: "SourceUnhealthy", message };
};

export const checkRelease: Check = ({ target }, source) => {
  const version = sourceVersion(source);
  if (!version) return undefined;
  if (!supports(version, "learners"))
    return unsuitable(`etcd ${version} has no learners; upgrade the source to 3.4, ${orCopy}`);
  const minors = new Set([target, ...source.members.flatMap(({ answer }) => answer ?? [])].map(minorOf));
  return minors.size > 1
    ? unsuitable(
        `every member must run etcd 3.${minorOf({ version })} until the cutover; finish any upgrade of the source, and set spec.version to ${version}`,
      )
    : undefined;
};

const checkPeerScheme: Check = ({ spec }, { members }) => {
  const secure = members.some(({ listed }) => listed.peerURL.startsWith("https:"));
  if (!secure)
    return hasPeerTls(spec) ? unsuitable(`the source has no peer TLS; remove it from spec.TLS, ${orCopy}`) : undefined;
  if (spec.TLS?.static?.member?.peerSecret || (spec.import?.caSecret && hasPeerTls(spec))) return undefined;
  const cure = members.some(({ listed }) => etcdClusterOf(listed))
    ? "name the Secret with its CAs in spec.import.caSecret, or a certificate from its CA"
    : "name a certificate from its CA";
  return unsuitable(`the source has peer TLS; ${cure} in spec.TLS.static.member.peerSecret, ${orCopy}`);
};

/** Each importer would take the other's members for the source's, and remove them at its cutover. */
export const checkOtherImports: Check = (_, { members }) => {
  const clusters = [...new Set(members.flatMap(({ listed }) => etcdClusterOf(listed) ?? []))].sort();
  const domains = new Set(members.map(({ listed }) => /\.[^.]+\.[^.]+\.svc/.exec(listed.peerURL)?.[0]));
  if (clusters.length === 0 || domains.size === 1) return undefined;
  return explained("SourceTaken", `another import has added members to the source (${clusters.join(", ")})`);
};

function tokensOf(state: ClusterState) {
  const member = state.members.find(({ pod, role }) => pod && role !== "joiner");
  const ofNewPods = tokenKeyFingerprint(state) ? "jwt" : statedTokens(state);
  return (member ? variableOf(member, tokenVariable) : ofNewPods)?.startsWith("jwt") ? "JWT" : "Simple";
}

const statedTokens = ({ spec }: ClusterState) =>
  spec.pod?.etcdEnv?.findLast(({ name }) => name === tokenVariable)?.value;

/** A member with simple tokens answers a login at a member with JWT by accepting a token that has no random part. */
export const checkSourceTokens: Check = (state) => {
  const { tokens } = state.sourceSetup ?? {};
  const cure = statedTokens(state)
    ? `change or remove ${tokenVariable} in spec.pod.etcdEnv`
    : `set spec.auth.tokens to ${tokens}`;
  return tokens && tokens !== tokensOf(state)
    ? unsuitable(`the source issues ${tokens} tokens, and no two members may differ; ${cure}`)
    : undefined;
};

/** A client certificate lets the operator in without a token. */
const checkTokensKnown: Check = (state) =>
  state.sourceSetup?.authentication && !state.sourceSetup.tokens && !state.spec.auth?.tokens && !statedTokens(state)
    ? unsuitable(
        "only a login shows which kind of token the source issues; name root's password in spec.import.credentialsSecret, or the kind in spec.auth.tokens",
      )
    : undefined;

const checkPeerURLs: Check = (_, { details }) =>
  details?.peerProblem
    ? explained("PeerUnreachable", `a member could not connect to ${details.peerProblem}`)
    : undefined;

const checkSize: Check = ({ spec, record }, { members }) => {
  const size = Math.max(...members.map(({ answer }) => answer?.dbSize ?? 0));
  const inEnvironment = Number(spec.pod?.etcdEnv?.findLast(({ name }) => name === quotaVariable)?.value);
  const quota = inEnvironment || bytesOf(spec.quota) || (record.defaultQuota ?? etcdDefaultQuota);
  // The size is rounded up to a power of two, so that the message does not change with every write.
  const rounded = 2 ** Math.ceil(Math.log2(size));
  if (quota > 0 && size >= quota)
    return unsuitable(`the source's database exceeds the quota; raise spec.quota to ${quantityOf(2 * rounded)}`);
  const volume = bytesOf(spec.pod?.persistentVolumeClaimSpec?.resources?.requests?.["storage"]);
  return volume < volumeNeededFor(size)
    ? unsuitable(
        `the source's database does not fit the PVCs; raise their storage request to ${quantityOf(volumeNeededFor(rounded))}`,
      )
    : undefined;
};

const checkRootPassword: Check = ({ spec, sourceSetup, importSecrets }) =>
  sourceSetup?.authentication && wantsAuth(spec) && !spec.auth?.rootPasswordSecret && !importSecrets?.root
    ? unsuitable(
        "root would get a generated password after the import; name its present one in spec.import.credentialsSecret",
      )
    : undefined;

const checkV2Keys: Check = (_, { details }) =>
  details?.hasV2Keys
    ? unsuitable(
        "the source's v2 store has keys or cannot be read, and a snapshot lacks such keys; move them to the v3 API",
      )
    : undefined;

const checks = {
  Join: [
    checkQuorum,
    checkOtherImports,
    checkHealth,
    checkAlarms,
    checkRelease,
    checkPeerScheme,
    checkPeerURLs,
    checkSize,
    checkRootPassword,
    lockOutProblem,
    checkTokensKnown,
    checkSourceTokens,
  ],
  Copy: [checkQuorum, checkAlarms, checkV2Keys, checkSize, checkRootPassword, lockOutProblem],
};

export function importProblem(state: ClusterState, source: Source): Explanation | undefined {
  for (const check of checks[state.spec.import?.method ?? "Join"]) {
    const problem = check(state, source);
    if (problem) return problem;
  }
  return undefined;
}
