import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { applyUser, readwrite, userIs } from "../../applications/verbs.ts";
import { conditionOf, eventually } from "../../support/index.ts";
import type { Namespace } from "../../support/namespace.ts";
import { watchWrites } from "../../support/watch-writes.ts";
import { fastPolling, type Operation } from "../operation.ts";
import { cpuOver, processOf, resident } from "../usage.ts";

const secured = { TLS: { auto: {} }, auth: {} };

const apply = (ns: Namespace, name: string, login = "Certificate") =>
  applyUser(ns, name, { etcdCluster: { name: "bench" }, permissions: readwrite(`/${name}/`), login });

async function create(ns: Namespace, name: string, login?: string) {
  await apply(ns, name, login);
  await userIs(ns, name, "Granted", fastPolling.interval);
}

const oneUser = (name: string, login: string): Operation => ({
  name,
  goal: { seconds: 2 },
  async run({ ns, time }) {
    await ns.createCluster("bench", secured);
    await create(ns, "first");
    await time(() => create(ns, "second", login));
  },
});

export const operations: Operation[] = [
  oneUser("certificate-user", "Certificate"),
  oneUser("password-user", "Password"),
  {
    name: "500-users",
    needsLab: true,
    async run({ ns, time, record }) {
      await ns.createCluster("bench", secured);
      const pid = processOf((await ns.operatorPods())[0]);
      async function recordIdle(when: string) {
        // V8 gives memory back only after it has been idle for a while.
        await sleep(60_000);
        const written = await watchWrites(ns);
        record(`idle CPU ${when}`, await cpuOver(pid, 60), "% of a core");
        record(`idle memory ${when}`, resident(pid), "MiB");
        assert.deepEqual(await written(), [], "something was written at rest");
      }
      await recordIdle("before");
      const isReady = (user: object) => conditionOf(user, "Ready")?.status === "True";
      await time(async () => {
        for (let index = 0; index < 500; index++) await apply(ns, `u${index}`, index % 2 ? "Password" : "Certificate");
        await eventually(async () => (await ns.list("etcdusers")).every(isReady), { timeout: 600_000 });
      });
      await recordIdle("after");
      const began = performance.now();
      await create(ns, "last");
      record("one more user", (performance.now() - began) / 1000, "s");
    },
  },
];
