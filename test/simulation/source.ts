// The etcd that an import joins, and what can happen to it and to the import.
import { withRootPassword } from "./etcd-auth.ts";
import { canRun, edit } from "./faults.ts";

const peerURL = (name) => `http://${name}.old.ns.svc:2380`;

/** Adds a running voter, as the EtcdCluster of this name would. */
export function addMemberOf({ etcd, live }, cluster, version = "3.5.40") {
  const name = `${cluster}-bcdfghjklm`;
  const member = { name, ip: "10.8.0.1", disk: {}, version, reachable: () => true, stopping: () => false };
  etcd.addVoter(live, member.disk, `http://${name}.${cluster}.ns.svc:2380`);
  etcd.processes.add(member);
  etcd.replicate();
  return member;
}

export const sourceEndpoints = (size) => Array.from({ length: size }, (_, index) => `http://10.9.0.${index}:2379`);

/** Starts the source's members, and returns them. */
export function startSource({ etcd, served }, size, version, prefix = "old-") {
  const names = Array.from({ length: size }, (_, index) => prefix + index);
  const members = names.map((name, index) => {
    const member = { name, ip: `10.9.0.${index}`, disk: {}, version, reachable: () => true, stopping: () => false };
    const flags = {
      "initial-advertise-peer-urls": peerURL(name),
      "initial-cluster": names.map((each) => `${each}=${peerURL(each)}`).join(),
      "initial-cluster-state": "new",
    };
    etcd.open(member.disk, flags, version);
    member.disk.data.member.clientURL = `http://${member.ip}:2379`;
    etcd.processes.add(member);
    return member;
  });
  etcd.replicate();
  served.push(members[0].disk.data.cluster);
  return members;
}

/** Turns the source's authentication on, with this kind of token and root's password in the Secret `old`. */
export const withPassword =
  (tokens) =>
  ({ api, etcd, live, source }) => {
    api.create("secrets", { metadata: { name: "old" }, data: { password: btoa("s3cret") } });
    live.auth = withRootPassword("s3cret");
    if (tokens === "JWT") for (const member of source) member.tokenKey = "the source's key";
    etcd.replicate();
  };

const isMember = ({ disk: { data } }) => data.cluster.members.includes(data.member);

/** The source's members that are still part of the cluster that clients use. */
export const oldMembersOf = ({ source = [], live }) =>
  source.filter(({ disk }) => live.members.includes(disk.data.member));

/** etcd exits when it learns that its member was removed. */
export function stopRemovedMembers({ etcd, source = [] }) {
  for (const member of source) if (!isMember(member)) etcd.processes.delete(member);
}

const onOldMember = (fault) => (simulation) => {
  const member = simulation.source && simulation.random.pick(simulation.source);
  return Boolean(member && fault(simulation, member)) && member.name;
};

export const importFaults = {
  "stop an old member": onOldMember(({ etcd }, member) => etcd.processes.delete(member)),
  "start an old member": onOldMember(({ etcd }, member) => canRun(member) && etcd.processes.add(member)),
  "an old member adds itself back": onOldMember(({ etcd, live, cluster }, member) => {
    const isHealthy = etcd.connected(live).length === live.members.length && member.disk.data.cluster === live;
    if (isMember(member) || member.disk.corrupt || !isHealthy || !cluster.metadata.finalizers?.length) return false;
    etcd.addVoter(live, member.disk, peerURL(member.name));
    member.disk.data.member.clientURL = `http://${member.ip}:2379`;
    return etcd.processes.add(member);
  }),
  "lose the source": ({ etcd, source = [] }) => {
    for (const member of source) {
      member.disk.corrupt = true;
      etcd.processes.delete(member);
    }
    return source.length > 0;
  },
  "cut over": (simulation) => {
    const { pod, import: policy } = simulation.cluster.spec;
    if (!policy) return false;
    simulation.clients.useSource = false;
    const emptyDir = pod?.persistentVolumeClaimSpec ? undefined : {};
    return Boolean(edit(simulation, { import: { cutover: true }, pod: { emptyDir } }));
  },
  "clean up after the import": (simulation) => {
    const { api, cluster } = simulation;
    if (!cluster.spec.import || cluster.status?.state !== "Settled") return false;
    api.delete("secrets", "old");
    return Boolean(edit(simulation, { import: null }));
  },
};
