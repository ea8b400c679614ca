// The operator's routine work, each kind with the cluster that it starts from. Connected applications must not feel it.
import type { Json } from "../lab/api.ts";
import { fragmentDatabase } from "../maintenance/verbs.ts";
import type { Cluster } from "../support/cluster.ts";
import { claimSpec, etcdVersions, eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";
import { Application } from "./application.ts";
import { createUser, readwrite } from "./verbs.ts";

export interface Work {
  /** How the cluster differs from the chart's defaults beforehand. */
  spec?: () => object;
  prepare?(cluster: Cluster): Promise<unknown>;
  run(cluster: Cluster): Promise<unknown>;
}

/** The newest two releases that share a minor version. */
export const patchReleases = () =>
  ["3.7", "3.6", "3.5"].map((minor) => etcdVersions(minor).slice(-2)).find(({ length }) => length === 2) ?? [];

async function edit(cluster: Cluster, spec: object): Promise<void> {
  await cluster.patch(spec);
  await cluster.condition("Progressing", "False", /^Settled/, { timeout: 360_000 });
}

const defragmentation = (maxPause: string): Work => ({
  spec: () => ({ maintenance: { defragmentation: { enabled: false, minWaste: "16Mi", maxPause } } }),
  prepare: (cluster) => fragmentDatabase(cluster, 24),
  async run(cluster) {
    await cluster.patch({ maintenance: { defragmentation: { enabled: true } } });
    const outcomes = async () =>
      (await cluster.status()).maintenance?.defragmented?.map(({ outcome }: Json) => outcome);
    await eventually(async () => String(await outcomes()) === "Done,Done,Done", { timeout: 240_000 });
  },
});

export const routine = {
  roll: { run: (cluster) => edit(cluster, { pod: { etcdEnv: [{ name: "ROLLED", value: "yes" }] } }) },
  upgrade: {
    spec: () => ({ version: patchReleases()[0] }),
    run: (cluster) => edit(cluster, { version: patchReleases()[1] }),
  },
  "short-defragmentation": defragmentation("1s"),
  "long-defragmentation": defragmentation("0s"),
  resize: {
    async run(cluster) {
      for (const size of [5, 3]) await edit(cluster, { size });
    },
  },
  "TLS-change": { spec: () => ({ TLS: undefined }), run: (cluster) => edit(cluster, { TLS: { auto: {} } }) },
  "new-user": {
    run: ({ namespace, name }) =>
      createUser(namespace, "other", { etcdCluster: { name }, permissions: readwrite("/other/"), login: "Password" }),
  },
} satisfies Record<string, Work>;

/** Creates the cluster, and connects one application over gRPC and one through the JSON gateway. */
export async function connectedCluster(ns: Namespace, { spec, prepare }: Omit<Work, "run"> = {}) {
  const usual = { version: etcdVersions().at(-1), TLS: { auto: {} }, auth: {}, service: { perMember: true } };
  const wanted = { ...usual, pod: { persistentVolumeClaimSpec: claimSpec() }, ...spec?.() };
  const cluster = await ns.applyCluster("main", wanted);
  await cluster.condition("Progressing", "False", /^Settled/);
  await prepare?.(cluster);
  for (const [name, login] of Object.entries({ grpc: wanted.TLS ? "Certificate" : "Password", gateway: "Password" }))
    await createUser(ns, name, { etcdCluster: { name: "main" }, login, permissions: readwrite(`/${name}/`) });
  const applications = [await Application.start(ns, "grpc"), await Application.start(ns, "gateway")];
  return { cluster, applications };
}
