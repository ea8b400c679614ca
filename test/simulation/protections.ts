// Safety rule 14: PVCs, TLS and authentication go only when the spec says so in words.
import assert from "node:assert/strict";

export const wantsAuth = ({ auth }) => Boolean(auth) && auth.enabled !== false;
export const wantsClientTls = ({ TLS }) => Boolean(TLS?.auto ?? TLS?.static?.operatorSecret);

const protections = {
  "pod.persistentVolumeClaimSpec": {
    isAskedFor: ({ pod }) => pod?.persistentVolumeClaimSpec,
    isGivenUp: ({ pod }) => pod?.emptyDir && !pod.persistentVolumeClaimSpec,
    holds: ({ usesClaim }) => usesClaim,
  },
  TLS: {
    isAskedFor: wantsClientTls,
    isGivenUp: ({ TLS }) => TLS?.enabled === false,
    holds: ({ tls }) => !tls.client.listens.includes("http:"),
  },
  auth: {
    isAskedFor: wantsAuth,
    isGivenUp: ({ auth }) => auth?.enabled === false,
    holds: ({ disk }) => disk.data.auth.enabled,
  },
};

const hasMembers = ({ api }) =>
  [...api.list("pods", "app=etcd"), ...api.list("persistentvolumeclaims", "app=etcd")].some(
    ({ metadata }) => !metadata.deletionTimestamp && !metadata.annotations?.["etcd.database.coreos.com/retired"],
  );

/** `server` is the member that has just served a client, if any has. */
export function checkProtections(simulation, server) {
  const { spec, status, metadata } = simulation.cluster;
  const isSettled = status?.state === "Settled" && status.observedGeneration === metadata.generation;
  for (const [name, { isAskedFor, isGivenUp, holds }] of Object.entries(protections)) {
    // A field that is dropped just as every member is lost leaves the operator nothing to notice it by.
    const leftNoTrace = !isAskedFor(spec) && !status?.leftOut?.includes(name) && !hasMembers(simulation);
    if (isGivenUp(spec) || leftNoTrace) simulation.protections.delete(name);
    else if (server && simulation.protections.has(name))
      assert.ok(holds(server), `protection: ${server.name} serves without spec.${name}`);
    else if (server && isSettled && isAskedFor(spec) && holds(server)) simulation.protections.add(name);
  }
}
