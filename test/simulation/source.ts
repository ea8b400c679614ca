// The etcd that an import joins, and what can happen to it and to the import.
import { withRootPassword } from "./etcd-auth.ts";
import { edit } from "./faults.ts";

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

export const isMember = ({ disk: { data } }) => data.cluster.members.includes(data.member);

const onOldMember = (fault) => (simulation) => {
  const member = simulation.random.pick(simulation.source);
  return Boolean(fault(simulation, member)) && member.name;
};

export const importFaults = {
  "stop an old member": onOldMember(({ etcd }, member) => etcd.processes.delete(member)),
  "start an old member": onOldMember(({ etcd }, member) => isMember(member) && etcd.processes.add(member)),
  "an old member adds itself back": onOldMember(({ etcd, live, cluster }, member) => {
    const isHealthy = etcd.connected(live).length === live.members.length;
    if (isMember(member) || !isHealthy || !cluster.metadata.finalizers?.length) return false;
    etcd.addVoter(live, member.disk, peerURL(member.name));
    return etcd.processes.add(member);
  }),
  "cut over": (simulation) => {
    const emptyDir = simulation.cluster.spec.pod?.persistentVolumeClaimSpec ? undefined : {};
    return Boolean(edit(simulation, { import: { cutover: true }, pod: { emptyDir } }));
  },
  "kubectl replace": ({ api, cluster }) =>
    !cluster.metadata.deletionTimestamp &&
    !cluster.spec.import.cutover &&
    Boolean(api.patch("etcdclusters", "db", { metadata: { finalizers: null, annotations: null } })),
  // Until the operator has put a dropped finalizer back, nothing can hold up a deletion.
  "delete the EtcdCluster": ({ api, cluster, live, source, now }) =>
    !cluster.spec.import.cutover &&
    (cluster.metadata.finalizers?.length || live.members.length === source.length) &&
    Boolean(api.patch("etcdclusters", "db", { metadata: { deletionTimestamp: new Date(now).toISOString() } })),
};

/** The faults of an ordinary history that an import meets too. */
export const sharedFaults = [
  "resize",
  "change resources",
  "pause",
  "mend",
  "delete a Pod",
  "delete a Pod by force",
  "kill etcd",
  "corrupt a disk",
  "delete a claim and its Pod",
  "turn a node off",
  "cut a node off",
  "bring a node back",
  "wait ten minutes",
  "lose the status",
];
