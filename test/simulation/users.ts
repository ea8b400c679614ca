// Applications that have an EtcdUser, and what must hold for them at rest.
import { X509Certificate } from "node:crypto";
import { wantsAuth } from "./protections.ts";

export function createUser({ api }, name, spec = {}) {
  const permissions = [{ prefix: `/${name}/`, access: "readwrite" }];
  return api.create("etcdusers", { metadata: { name }, spec: { etcdCluster: { name: "db" }, permissions, ...spec } });
}

/** As the garbage collector does, this takes the Secret along. */
export function deleteUser({ api }, name) {
  api.remove("etcdusers", name);
  api.remove("secrets", name);
}

export function filesOf({ api }, name) {
  const { data } = api.get("secrets", name) ?? {};
  return data && Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
}

export const readinessOf = ({ api }, name) => api.get("etcdusers", name).status?.conditions[0].reason;

export const loginsIn = ({ users }) => Object.keys(users).filter((name) => name.includes("~"));

/** What the holder of these files may do, as `access prefix`. It is undefined if etcd would not let them in. */
export function rightsWith({ users, roles }, files) {
  const name =
    files?.username ?? (files?.["tls.crt"] && new X509Certificate(files["tls.crt"]).toLegacyObject().subject.CN);
  const user = users[name];
  if (!user || (files.username && user.password !== files.password)) return undefined;
  return user.roles.flatMap((role) => roles[role].map(({ permType, key }) => `${permType} ${key}`));
}

/** These moves have their own random numbers, so that they fall between all the others. */
export function moveTenants(simulation) {
  const { api, cluster, tenants: random, log, now } = simulation;
  if (!random || !cluster.spec.auth || !random.chance(0.08)) return;
  const name = random.pick(["orders", "search"]);
  const permissions = [{ prefix: `/${name}/${now}/`, access: "read" }];
  const edits = {
    delete: () => deleteUser(simulation, name),
    "change the permissions of": () => api.patch("etcdusers", name, { spec: { permissions } }),
    "delete the Secret of": () => api.remove("secrets", name),
    "lose the status of": () => api.put("etcdusers", { ...api.get("etcdusers", name), status: undefined }),
  };
  const create = () => createUser(simulation, name, { login: random.pick(["Password", "Password", "Certificate"]) });
  const [move, make] = api.get("etcdusers", name) ? random.pick(Object.entries(edits)) : ["create", create];
  make();
  log.push(`${move} the EtcdUser ${name}`);
}

/** Says how a member's users differ from the EtcdUsers, if they do. */
export function differenceOfUsers(simulation, { auth }) {
  const { api, cluster } = simulation;
  const { TLS } = cluster.spec;
  if (!wantsAuth(cluster.spec)) return undefined;
  const all = api.list("etcdusers");
  const hasCertificates = TLS?.auto && TLS.clientCertAuth !== false;
  const isKnown = (login) => all.some(({ status }) => status?.username === login);
  if (!loginsIn(auth).every(isKnown)) return "has the login of a deleted EtcdUser";
  for (const { metadata, spec } of all.filter((each) => each.spec.login === "Password" || hasCertificates)) {
    const [{ prefix, access }] = spec.permissions;
    const files = filesOf(simulation, metadata.name);
    if (rightsWith(auth, files)?.join().toLowerCase() !== `${access} ${prefix}`)
      return "gives an EtcdUser other rights";
    if (files.endpoints.startsWith("https") !== Boolean(files["ca.crt"])) return "is described wrongly to an EtcdUser";
    if (readinessOf(simulation, metadata.name) !== "Granted") return "has an EtcdUser that is not Ready";
  }
  return undefined;
}
