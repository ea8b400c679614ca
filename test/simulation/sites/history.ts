// A random history of two sites: edits at either, failovers, faults of the store, and the slips of people and GitOps.
import { annotationKeys } from "../../../src/resources/cluster/annotations.ts";
import { edit, faults } from "../faults.ts";
import { lifecycleMoves } from "../lifecycle.ts";
import { randomFrom } from "../random.ts";
import { large, World } from "./world.ts";

const other = (world, site) => world.sites.find((each) => each !== site);
const everywhere = (world, name) => world.sites.map((site) => site.wantPrimary(name))[0];

/** With neither `site` nor a status nor a PVC, a manifest is that of a new cluster. */
const leavesATrace = ({ cluster, api }) =>
  cluster.spec.site ?? api.list("persistentvolumeclaims", "app=etcd").length > 0;

function powerOff(site) {
  for (const sandbox of site.nodes.sandboxes.values()) site.nodes.stop(sandbox, 255);
  site.operator.restart();
  return (site.isOff = true);
}

async function deliver(site) {
  site.isSlow = false;
  for (const arrive of site.onTheWay.splice(0)) await arrive();
  return true;
}

const moves = {
  "switch over": (_, world) => everywhere(world, other(world, world.primary).name),
  "put the value back": (_, world) => everywhere(world, world.primary.name),
  "name a primary here": (site, world) => site.wantPrimary(world.random.pick(world.sites).name),
  "drop site": (site) => Boolean(site.cluster.status?.site?.primary && edit(site, { site: null })),
  promote: (_, world) => world.promote(other(world, world.primary), true),
  "cut from the store": (site) => (site.isCutOff = true),
  "rejoin the store": (site) => !(site.isCutOff = false),
  "delay records": (site) => (site.isSlow = true),
  "deliver records": deliver,
  "power off": powerOff,
  "power on": (site) => !(site.isOff = false),
  "restart the operator": (site) => !site.operator.restart(),
  "lose the status": (site) => leavesATrace(site) && lifecycleMoves["lose the status"](site),
  "kubectl replace": lifecycleMoves["kubectl replace"],
  "create the EtcdCluster again": (site) => leavesATrace(site) && lifecycleMoves["create the EtcdCluster again"](site),
  "create the EtcdBackup again": (site) => !site.applyBackup(),
  "delete a Pod": faults["delete a Pod"],
  "kill etcd": faults["kill etcd"],
  pause: (site) => Boolean(edit(site, { paused: !site.cluster.spec.paused })),
  hibernate: (site) => Boolean(edit(site, { hibernated: !site.cluster.spec.hibernated })),
  "change resources": faults["change resources"],
  "wait a minute": async (_, world) => (await world.round(true, 60_000), true),
};

/** Follows the status's advice, where a site has been made the primary and has lost the record of its restore. */
function followAdvice(world) {
  for (const site of world.sites) {
    const isAsked = site.cluster.metadata.annotations?.[annotationKeys.promote];
    if (site.condition("Degraded")?.reason === "PrimaryLost" && !isAsked && world.promote(site))
      world.log.push("advice: promote");
  }
}

async function converge(world) {
  for (const site of world.sites) {
    Object.assign(site, { isOff: false, isCutOff: false });
    await deliver(site);
    edit(site, { paused: null, hibernated: null });
  }
  let calm = 0;
  function isCalm() {
    followAdvice(world);
    const { primary } = world;
    everywhere(world, primary.name);
    calm = primary.cluster.status?.state === "Settled" ? calm + 1 : 0;
    return calm > 12;
  }
  await world.until(isCalm, "calm", 250);
  await world.settlesAt(world.primary);
  world.checkLeftBehind();
  // Whatever has happened, a switchover still works.
  const next = other(world, world.primary);
  everywhere(world, next.name);
  await world.settlesAt(next);
  world.checkLeftBehind();
}

/** Resolves to the kinds of record that were written, and the Events. */
export async function history(seed) {
  const random = randomFrom(seed);
  const secured = random.chance(0.25) && { TLS: { auto: {} }, auth: {} };
  const world = new World(random, { size: random.pick([1, 3, 3]), ...secured });
  world.bulk = seed % 2 === 0 ? large : undefined;
  try {
    await world.settlesAt(world.sites[0]);
    for (let left = 10; left > 0; left--) {
      const name = left % 4 === 2 ? "switch over" : random.pick(Object.keys(moves));
      const site = random.pick(world.sites);
      world.log.push(`${name} at ${site.name}: ${await moves[name](site, world)}`);
      for (let rounds = random.pick([1, 2, 4, 8, 12, 16, 20]); rounds > 0; rounds--) await world.round(true);
    }
    await converge(world);
    return [
      ...world.records.map(({ kind, catchUp }) => (catchUp ? `${kind} with a catch-up` : kind)),
      ...world.sites.flatMap(({ steps }) => steps.flatMap(({ events = [] }) => events)),
    ];
  } catch (error) {
    error.message = `seed ${seed}: ${error.message}\n${world.log.slice(-Number(process.env.LINES ?? 80)).join("\n")}`;
    throw error;
  }
}
