// The changes that a chaos run makes to its clusters' specs.
import { versionChangeProblem } from "../../src/etcd/versions.ts";
import type { Cluster } from "../support/cluster.ts";
import { etcdVersion, etcdVersions } from "../support/index.ts";
import type { Round } from "./schedule.ts";

/** Goes up to etcd 3.6 and back where the lab has the releases for that, and otherwise between the patches of 3.5. */
function nextVersion(version: string): string {
  const newest = etcdVersion("3.5");
  if (version !== newest) return newest;
  const next = etcdVersions("3.6").findLast((each) => !versionChangeProblem(newest, each));
  return next ?? etcdVersions("3.5")[0]!;
}

export async function edit(cluster: Cluster, wanted: Round["edit"]): Promise<string> {
  const { version, TLS } = (await cluster.object()).spec;
  const changes = { version: { version: nextVersion(version) }, TLS: { TLS: TLS ? null : { auto: {} } } };
  const spec = "size" in wanted ? { size: wanted.size } : changes[wanted.change];
  await cluster.patch(spec);
  return `${cluster.name} ${JSON.stringify(spec)}${"version" in spec ? ` from ${version}` : ""}`;
}
