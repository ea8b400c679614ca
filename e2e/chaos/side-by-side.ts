// Applies the same steps to the simulation's model of etcd and to real etcd processes, and compares their answers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import { expect } from "vitest";
import { EtcdSession } from "../../src/etcd/admin.ts";
import { scrape } from "../../src/etcd/metrics.ts";
import { Etcd } from "../../test/simulation/etcd.ts";
import { etcdProgram } from "../lab/etcd-releases.ts";
import { defer, eventually } from "../support/index.ts";

const refusals =
  /unhealthy cluster|too many learner|already exists|in sync with leader|member not found|count is unequal|cannot fetch cluster info|permanently removed/;
const refusalIn = (text) => refusals.exec(String(text))?.[0] ?? "no answer";

function modelled(version) {
  const [etcd, disks] = [new Etcd(), {}];
  const running = {};
  return {
    admin: etcd.admin((apply) => (apply(), etcd.replicate())),
    start(name, ip, flags) {
      const problem = etcd.open((disks[name] ??= {}), flags, version);
      if (problem) return refusalIn(problem);
      etcd.processes.add((running[name] = { name, ip, disk: disks[name], version, reachable: () => true }));
      etcd.replicate();
      return "runs";
    },
    stop: (name) => etcd.processes.delete(running[name]),
    mislead: (name) => (running[name].misled = true),
  };
}

function real(version) {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/model-`);
  defer(() => folder.remove());
  const running = {};
  return {
    async ask(question) {
      using session = new EtcdSession(new AbortController().signal);
      return await question(session);
    },
    /** Resolves to why it exited. */
    start(name, ip, flags) {
      const urls = {
        "listen-peer-urls": `http://${ip}:2380`,
        "listen-client-urls": `http://${ip}:2379`,
        "advertise-client-urls": `http://${ip}:2379`,
      };
      const all = Object.entries({ name, "data-dir": `${folder.path}/${name}`, ...urls, ...flags });
      const child = spawn(
        etcdProgram(version, "etcd"),
        all.map(([flag, value]) => `--${flag}=${String(value)}`),
      );
      let log = "";
      child.stderr.on("data", (text) => (log += text));
      const ended = once(child, "close").then(() => refusalIn(log.slice(-3000)));
      running[name] = () => (child.kill("SIGKILL"), ended);
      defer(running[name]);
      return ended;
    },
    stop: (name) => running[name](),
  };
}

/** A proxy for a peer port. While the peer is down, the first POST hangs, as it would if sent to an outdated IP. */
async function startHangingProxy(ip, port) {
  const hanging = [];
  const server = net.createServer((socket) =>
    socket
      .on("error", () => undefined)
      .once("data", (first) => {
        const peer = net.connect(port, ip, () => (peer.write(first), socket.pipe(peer).pipe(socket)));
        socket.pause();
        peer.on("error", () =>
          String(first).startsWith("POST") && hanging.length === 0 ? hanging.push(socket) : socket.destroy(),
        );
      }),
  );
  await once(server.listen(2380, ip), "listening");
  defer(() => void server.close());
  return hanging;
}

let sequences = 0;

/** Each method takes a step in both the model and real etcd, and waits until etcd gives the model's answer. */
export function sideBySide(version) {
  const [model, etcd] = [modelled(version), real(version)];
  const sequence = ++sequences;
  const ip = (name) => `127.77.${sequence}.${name.charCodeAt(0)}`;
  const moved = {};
  const at = (name) => ({ address: `${ip(name)}:2379` });
  const peer = (name) => `http://${ip(name)}:2380`;
  async function agree(question, expected) {
    const answerOf = (admin) => question(admin).then((answer) => answer ?? "done", refusalIn);
    expect(await answerOf(model.admin)).toEqual(expected);
    await eventually(async () => expect(await etcd.ask(answerOf)).toEqual(expected), { timeout: 60_000 });
  }
  const idOf = async (admin, name) =>
    (await admin.members(at("a"))).find(({ peerURL }) => peerURL === peer(name))?.id ?? "bad";
  const leader = async (admin) => {
    const { leaderID } = await admin.status(at("a"));
    return at((await admin.members(at("a"))).find(({ id }) => id === leaderID).name);
  };
  return {
    async start(name, state, peers, expected = "runs") {
      const flags = {
        "initial-advertise-peer-urls": peer(name),
        "initial-cluster": peers.map((each) => `${each}=${peer(each)}`).join(),
        "initial-cluster-state": state,
        "initial-cluster-token": "token",
      };
      expect(model.start(name, ip(name), flags)).toBe(expected);
      const ended = etcd.start(name, ip(name), { ...flags, ...moved[name] });
      if (expected !== "runs") expect(await ended).toBe(expected);
    },
    stop: (name) => (model.stop(name), etcd.stop(name)),
    /**
     * Puts the proxy in front of a member that has not started yet, and resolves to the list of hanging connections.
     */
    delay(name) {
      moved[name] = { "listen-peer-urls": `http://${ip(name)}:2390` };
      return startHangingProxy(ip(name), 2390);
    },
    mislead(name, hanging) {
      model.mislead(name);
      for (const socket of hanging) socket.destroy();
    },
    met: (count) => agree(async (admin) => (await admin.peersMet(at("a"))).length, count),
    metrics: () => scrape(at("a"), AbortSignal.timeout(10_000)),
    add: (name, expected, via = "a") => agree((admin) => admin.add(at(via), peer(name), "learner"), expected),
    promote: (name, expected) =>
      agree(async (admin) => admin.promote(await leader(admin), await idOf(admin, name)), expected),
    remove: (name, expected) => agree(async (admin) => admin.remove(at("a"), await idOf(admin, name)), expected),
    hasQuorum: (expected) => agree((admin) => admin.hasQuorum(at("a")), expected),
    knowsLeader: (expected) => agree(async (admin) => Boolean((await admin.status(at("a"))).leaderID), expected),
    lists: (...expected) =>
      agree(async (admin) => {
        const members = await admin.members(at("a"));
        return members.map(({ name, learner }) => `${name || "unstarted"}${learner ? " learner" : ""}`).sort();
      }, expected),
  };
}
