/** Stands in for what only the operator can read, for a command that runs outside the Kubernetes cluster. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { ImageDefaults } from "../../../api/pod-policy.ts";
import { type Named, peerURL } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { setupOf } from "../../../resources/cluster/tls/member-setup.ts";
import type { EtcdReport, MemberResponse } from "../model/observation.ts";
import type { Own } from "./record.ts";

/** What etcd would say, going by the status. */
export function reportFrom(stored: ClusterStatus, named: Named, own: Own, dbSize: number): EtcdReport {
  const { roster = [], clusterID = "", leader, members: { ready = [] } = {} } = stored;
  const leaderID = roster.find(({ name }) => name === leader)?.id;
  const listed = roster.filter(({ role }) => role !== "joiner");
  const answers = listed
    .filter(({ name }) => ready.includes(name))
    .map(({ name, id = "", version = "" }): [string, MemberResponse] => {
      const unknown = { endpoint: { address: "" }, revision: 0, raftTerm: 0, raftIndex: 0 };
      return [name, { ...unknown, id, clusterID, leaderID, version, dbSize, learner: false, quorate: true }];
    });
  const members = listed.map(({ name, id = "", role }) => {
    const TLS = setupOf(own.pods.find((pod) => pod.name === name)?.object)?.primary ?? named.spec.TLS;
    return {
      id,
      name,
      learner: role === "learner",
      peerURL: peerURL({ ...named, spec: { ...named.spec, TLS } }, name),
    };
  });
  return {
    answers: new Map(answers),
    failures: new Map(),
    list: leaderID ? { clusterID, members, confirmed: true } : undefined,
  };
}

/** The operator's defaults for images are known only from the Pods that it made. */
export function imageDefaultsOf({ pods: own }: Own): ImageDefaults {
  const newest = own.toSorted((a, b) => a.age - b.age)[0];
  const described = annotationOf(newest?.object, "imageDefaults") ?? "";
  const valuesOf = (key: string) =>
    [...described.matchAll(new RegExp(`${key}=(\\S+)`, "g"))].map(([, value = ""]) => value);
  return { registry: valuesOf("registry")[0], pullSecrets: valuesOf("secret") };
}
