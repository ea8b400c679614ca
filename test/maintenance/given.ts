// Builds a cluster of three that `a` leads, with details about each member's database.
import { plan } from "../../src/controllers/cluster/plan.ts";
import { withProcedures } from "../../src/controllers/cluster/procedure-records.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { given } from "../cluster/given.ts";
import { summarizeSteps } from "../cluster/summarize.ts";

export const MiB = 1024 ** 2;
export const compacting = { ETCD_AUTO_COMPACTION_RETENTION: "1" };

/** Sizes are in MiB. `all` applies to every member. */
export function observation({ members = {}, all = {}, alarms = [], record, maintenanceJobs, stored, ...scene } = {}) {
  const sketches = { a: { leader: true }, b: {}, c: {} };
  for (const id of new Set([...Object.keys(sketches), ...Object.keys(members)])) {
    if (members[id] === null) delete sketches[id];
    else sketches[id] = { ...sketches[id], ...all, ...members[id] };
  }
  const listed = (env = {}) => Object.entries<string>(env).map(([name, value]) => ({ name, value }));
  const withEnv = Object.entries(sketches).map(([id, sketch]) => [id, { ...sketch, env: listed(sketch.env) }]);
  const state = given({ ...scene, members: Object.fromEntries(withEnv) });
  for (const { id, answer, pod } of state.members) {
    const { size = 10, inUse = size, unready, probe } = sketches[id!];
    if (answer)
      Object.assign(answer, { revision: 50, dbSize: size * MiB, dbSizeInUse: inUse * MiB || undefined, alarms });
    if (probe) pod!.object.spec!.containers[0]!.readinessProbe = probe;
    if (unready) Object.assign(pod!, { ready: false, inService: false });
  }
  return withProcedures({
    ...state,
    stored: { ...state.stored, ...stored, maintenance: record },
    maintenance: maintenanceJobs,
  });
}

export const decisions = (scene) => plan(observation(scene)).filter(({ reason }) => reason !== "Preparing");
export const steps = (scene) => summarizeSteps(decisions(scene));

export const conditionIn = (scene, type) =>
  statusOf(observation(scene), decisions(scene)).conditions!.find((condition) => condition.type === type);
