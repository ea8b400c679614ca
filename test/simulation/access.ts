// Changes to who may use the cluster.
import { logIn } from "./etcd-auth.ts";
import { edit } from "./faults.ts";
import { wantsAuth } from "./protections.ts";

export const rootSecretOf = ({ auth }) => auth?.rootPasswordSecret ?? "db-root";

export function setPassword({ api }, name, password) {
  const data = { password: btoa(password) };
  return api.get("secrets", name)
    ? api.patch("secrets", name, { data })
    : api.create("secrets", { metadata: { name }, data });
}

export function passwordIn({ api }, name) {
  const password = api.get("secrets", name)?.data.password;
  return password && atob(password);
}

const roles = [{ name: "app", permissions: [{ prefix: "/app/", access: "readwrite" }] }];

/** Someone who knows root's password logs in just before it is changed. */
function keepToken(simulation, password) {
  const { etcd, live, now, oldTokens } = simulation;
  const connected = live && etcd.hasQuorum(live) ? etcd.connected(live) : [];
  const { enabled, users } = connected[0]?.disk.data.auth ?? {};
  if (enabled && users.root.password === password)
    oldTokens.push({ password, token: logIn(connected[0], connected, { name: "root", password }, now) });
}

export const accessMoves = {
  "turn authentication on": (simulation) =>
    Boolean(edit(simulation, { auth: { enabled: simulation.random.pick([null, true]) } })),
  "turn authentication off": (simulation) => Boolean(edit(simulation, { auth: { enabled: false } })),
  "change root's password": (simulation) => {
    const { spec } = simulation.cluster;
    const password = passwordIn(simulation, rootSecretOf(spec));
    // Until an import has ended, the password is the source's.
    if (!wantsAuth(spec) || !password || simulation.cluster.status?.state !== "Settled") return false;
    keepToken(simulation, password);
    return Boolean(setPassword(simulation, rootSecretOf(spec), `password ${simulation.now}`));
  },
  "add or remove a user": (simulation) => {
    const { auth } = simulation.cluster.spec;
    if (!auth) return false;
    if (simulation.random.chance(0.8)) setPassword(simulation, "app", `password ${simulation.now}`);
    const users = auth.users ? null : [{ name: "app", passwordSecret: "app", roles: ["app"] }];
    return Boolean(edit(simulation, { auth: { users, roles: users && roles } }));
  },
  "change the kind of token": (simulation) => {
    const { auth, version } = simulation.cluster.spec;
    const tokens = simulation.random.pick(["JWT", "Simple"]);
    return auth && !version.startsWith("3.3.") && edit(simulation, { auth: { tokens } }) && tokens;
  },
};
