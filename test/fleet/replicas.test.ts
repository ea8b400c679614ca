// Replicas and releases on one API server. Each keeps a background job running for every backup that it manages.
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { answerWithin } from "../../src/controllers/shared/hand-over.ts";
import { whileManaged } from "../../src/controllers/shared/managed.ts";
import { backups } from "../../src/resources/kinds.ts";
import { managerOf } from "../../src/resources/managed-by.ts";
import { BackgroundJobs } from "../../src/runtime/background-jobs.ts";
import { shareOf, sharesDueTo } from "../../src/runtime/lease-holders.ts";
import { aborted } from "../../src/runtime/time.ts";
import { storingServer, until } from "../framework/mock-server.ts";

afterEach(() => vi.restoreAllMocks());

const backup = (name, cluster = name) => ({
  metadata: { namespace: "ns", name, uid: name },
  spec: { etcdCluster: { name: cluster } },
});
const names = Array.from({ length: 30 }, (_, index) => `db-${index}`);

/** The first cluster that goes to `identity`, of these replicas. */
const clusterOf = (identity, ...all) =>
  names.find(
    (name) =>
      sharesDueTo(
        identity,
        all.map((each) => ({ identity: each })),
      ) & shareOf(`ns/${name}`),
  );

async function fleet(objects = names.map((name) => backup(name))) {
  const server = await storingServer({ etcdbackups: objects });
  /** Who is at work on each object, who has ever begun, and the times that two were at once. */
  const [workers, starts, overlaps] = [new Map(), [], []];

  async function replica(identity, { windDown = () => sleep(100), leaseDuration = 3_600_000, ...scope } = {}) {
    const operator = server.operator({ name: identity, identity, leaseDuration });
    const cache = operator.cache(backups, { namespace: "ns" });
    const jobs = new BackgroundJobs();
    const work = async (name, signal) => {
      if (workers.has(name)) overlaps.push(`${identity} began ${name} while ${workers.get(name)} had it`);
      workers.set(name, identity);
      starts.push(`${identity} ${name}`);
      await aborted(signal);
      await windDown(name);
      workers.delete(name);
    };
    const management = { scope: { namespace: "ns", clusterWide: false, ...scope }, oldOperator: async () => undefined };
    const controller = operator.controller({
      name: "backup",
      cache,
      workers: 32,
      ...whileManaged(operator, management, backups, cache, {
        async reconcile({ metadata }, term) {
          if (!jobs.current(metadata)) jobs.start(metadata, true, term, (signal) => work(metadata.name, signal));
        },
        release: (ref) => jobs.forget(ref),
      }),
    });
    await operator.start();
    return { stop: () => operator.stop(), look: (name) => controller.enqueue({ namespace: "ns", name }) };
  }

  const worked = (...identities) =>
    until(() => expect([workers.size, new Set(workers.values())]).toEqual([objects.length, new Set(identities)]));
  const edit = (name, change) => server.put("etcdbackups", change(server.get("etcdbackups", name)));
  const manager = (name) => managerOf(server.get("etcdbackups", name));
  return { ...server, workers, starts, overlaps, replica, worked, edit, manager };
}

test("shares are divided evenly, and none moves between the replicas that stay", () => {
  const due = (identity, ...all) =>
    sharesDueTo(
      identity,
      all.map((each) => ({ identity: each })),
    );
  const parts = ["a", "b", "c"].map((identity) => due(identity, "a", "b", "c"));
  const sizes = parts.map((part) => part.toString(2).replaceAll("0", "").length);
  expect([sizes[0] + sizes[1] + sizes[2], parts[0] | parts[1] | parts[2]]).toEqual([1024, due("a")]);
  expect(Math.min(...sizes)).toBeGreaterThan(300);
  expect(parts[0] & due("a", "a", "b")).toBe(parts[0]);
});

test("replicas that come and go divide the objects, and each waits for the other's work to end", async () => {
  const { replica, worked, overlaps } = await fleet();
  const a = await replica("a");
  await worked("a");
  const [b] = await Promise.all([replica("b"), replica("c")]);
  await worked("a", "b", "c");
  await Promise.all([a.stop(), b.stop()]);
  await worked("c");
  expect(overlaps).toEqual([]);
});

test.for(["is due to another replica", "belongs to a replica that stops"])(
  "work that is slow to end keeps back only its own share, if that %s",
  async (why) => {
    const slow = clusterOf("b", "a", "b");
    const ended = Promise.withResolvers();
    const { replica, worked, workers, overlaps } = await fleet();
    const a = await replica("a", { windDown: (name) => name === slow && ended.promise });
    await worked("a");
    await replica("b");
    const stopping = why.includes("stops") && a.stop();

    await until(() =>
      expect(
        workers
          .values()
          .filter((who) => who === "b")
          .toArray().length,
      ).toBeGreaterThan(stopping ? 28 : 5),
    );
    await sleep(300);
    expect(workers.get(slow)).toBe("a");
    ended.resolve();
    await until(() => expect(workers.get(slow)).toBe("b"));
    expect(overlaps).toEqual([]);
  },
);

test("a replica that is cut off stops before its share moves, and the others' work goes on", async () => {
  const { replica, worked, workers, starts, overlaps, cutOff } = await fleet();
  await Promise.all(["a", "b"].map((identity) => replica(identity, { leaseDuration: 6000 })));
  await worked("a", "b");
  const own = clusterOf("b", "a", "b");
  await until(() => expect(workers.get(own)).toBe("b"));
  starts.length = 0;

  cutOff.add("a");
  await worked("b");
  expect(starts).not.toContain(`b ${own}`);
  expect(overlaps).toEqual([]);
});

test("a process with another scope takes no share, and gets the Lease when the last holder has gone", async () => {
  const { replica, worked, starts, overlaps } = await fleet();
  const [a, b] = await Promise.all([replica("a"), replica("b")]);
  await worked("a", "b");
  await replica("wider", { namespaces: ["ns", "more"] });
  await a.stop();
  await worked("b");
  expect(starts.filter((start) => start.startsWith("wider"))).toEqual([]);
  await b.stop();
  await worked("wider");
  expect(overlaps).toEqual([]);
});

test.for(["edited", "replaced without its annotations"])(
  "a backup that is %s for another cluster follows it, once the first replica has seen that",
  async (how) => {
    const [ofA, ofB] = ["a", "b"].map((identity) => clusterOf(identity, "a", "b"));
    const { replica, worked, edit, overlaps, lagging, catchUp, manager } = await fleet([backup("x", ofA)]);
    await replica("a");
    await replica("b");
    await worked("a");

    lagging.add("a");
    edit("x", (object) => (how === "edited" ? { ...object, spec: backup("x", ofB).spec } : backup("x", ofB)));
    await sleep(500);
    lagging.clear();
    catchUp();

    await worked("b");
    expect([overlaps, manager("x").cluster]).toEqual([[], ofB]);
  },
);

/** Lets the time for an answer pass on the clock that releases measure it by. */
function skipAhead() {
  const now = performance.now() + answerWithin - Date.now();
  vi.spyOn(performance, "now").mockImplementation(() => Date.now() + now);
}

test("a second release leaves an object alone while the first answers, and takes it when that has gone", async () => {
  const { replica, worked, starts, overlaps, manager, calls } = await fleet([backup("x")]);
  const patchesBy = (who) =>
    calls.filter(
      ({ method, path, request }) => method === "PATCH" && path.endsWith("/x") && request.headers["user-agent"] === who,
    );
  const first = await replica("first");
  await worked("first");
  const second = await replica("second", { selector: "any" });
  await sleep(300);
  expect(patchesBy("second")).toEqual([]);
  skipAhead();
  second.look("x");
  await until(() =>
    expect([patchesBy("second").length, patchesBy("first").length, manager("x").askedAt]).toEqual([1, 2, undefined]),
  );
  await sleep(300);
  expect(starts).toEqual(["first x"]);

  await first.stop();
  skipAhead();
  second.look("x");
  await until(() => expect(manager("x").askedAt).toBeDefined());
  await sleep(300);
  expect(starts).toEqual(["first x"]);
  skipAhead();
  second.look("x");
  await worked("second");
  expect(overlaps).toEqual([]);
});

test("a replica that returns with an old cache does not act on an object that has changed hands", async () => {
  const { replica, worked, workers, edit, starts, lagging } = await fleet([backup("x", clusterOf("b", "a", "b"))]);
  const b = await replica("b");
  await worked("b");
  await replica("a");
  lagging.add("a");
  const annotations = {
    "etcd.database.coreos.com/managed-by": JSON.stringify({ uid: "x", lease: "other/etcd-backup-operator" }),
  };
  edit("x", (object) => ({ ...object, metadata: { ...object.metadata, annotations } }));
  await until(() => expect(workers.size).toBe(0));
  await b.stop();
  await sleep(500);
  expect(starts).toEqual(["b x"]);
});

test("an object that leaves one release's scope goes to the other without a wait", async () => {
  const { replica, worked, edit, overlaps } = await fleet([backup("x")]);
  await replica("local");
  await replica("global", { clusterWide: true, selector: "any" });
  await worked("local");
  edit("x", ({ metadata, spec }) => ({
    spec,
    metadata: {
      ...metadata,
      annotations: { ...metadata.annotations, "etcd.database.coreos.com/scope": "clusterwide" },
    },
  }));
  await worked("global");
  expect(overlaps).toEqual([]);
});

test("a copy of another release's object is taken at once, and so is an object that a policy keeps from being edited", async () => {
  const annotations = {
    "etcd.database.coreos.com/managed-by": JSON.stringify({ uid: "original", lease: "other/lease" }),
  };
  const copy = { ...backup("copy"), metadata: { ...backup("copy").metadata, annotations } };
  const { replica, worked, refusals, manager } = await fleet([copy, backup("frozen")]);
  refusals.add("frozen");
  await replica("a");
  await worked("a");
  expect([manager("copy").lease, manager("frozen")]).toEqual(["ns/etcd-backup-operator", undefined]);
});
