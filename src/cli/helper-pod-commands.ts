/** The commands that the operator's image runs inside the Pods that the operator and `kubectl etcd` create. */
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import type { KeyPolicy } from "../api/restore.ts";
import { poll } from "../runtime/time.ts";
import { summarizeDatabase } from "../snapshots/formats/database.ts";
import { keepHeapSmall } from "../snapshots/memory/heap.ts";
import { listenOn } from "../snapshots/transfer/channel.ts";
import { keyServer } from "../snapshots/transfer/key-transfer.ts";
import { serveStore } from "../snapshots/transfer/volume-store.ts";
import { openDirectory } from "../stores/directory.ts";
import { channel, rebuildCommands, serveFor } from "./rebuild-commands.ts";

const volumeIdleLimit = 300_000;
/** Even a busy volume server is replaced now and then, so that it gets the operator's newest image. */
const volumeAgeLimit = 86_400_000;

/** Reports through the container's termination message, so that the member needs no port that others could reach. */
const checkCommand = () =>
  new Command("check-member").arguments("<snapshot> <address>").action(async (snapshot: string, address: string) => {
    process.once("SIGTERM", () => process.exit(143));
    const { contentsAt } = await import("../etcd/restored-contents.ts");
    const { revision } = summarizeDatabase(snapshot);
    const contents = await poll(() => contentsAt(address, revision, new AbortController().signal), { every: 250 });
    writeFileSync("/dev/termination-log", JSON.stringify(contents));
  });

/** Serves until the operator deletes the Pod. */
const selectKeysCommand = () =>
  new Command("select-keys").arguments("<folder> <policy>").action(async (folder: string, encoded: string) => {
    process.once("SIGTERM", () => process.exit());
    keepHeapSmall();
    const policy = JSON.parse(Buffer.from(encoded, "base64").toString()) as KeyPolicy;
    await once(await listenOn(channel(), keyServer(folder, policy)), "close");
  });

const serveVolumeCommand = () =>
  new Command("serve-volume").arguments("<folder> <claim>").action(async (folder: string, claim: string) => {
    process.once("SIGTERM", () => process.exit());
    keepHeapSmall();
    const store = openDirectory(folder, `PVC "${claim}"`);
    const serve = serveStore(store);
    let [active, lastUsed] = [0, performance.now()];
    await listenOn(channel(), async (request, response) => {
      active++;
      await serve(request, response).finally(() => ([active, lastUsed] = [active - 1, performance.now()]));
    });
    // A gap of a second shows that no run is between two of its requests.
    const idleLimit = () => (performance.now() > volumeAgeLimit ? 900 : volumeIdleLimit);
    for (let swept = -Infinity; active > 0 || performance.now() - lastUsed < idleLimit(); await sleep(1000)) {
      if (performance.now() - swept < volumeIdleLimit / 5) continue;
      swept = performance.now();
      await store.discardAbandoned().catch(console.error);
    }
  });

/** Stores standard input. A broken `kubectl exec` looks like the end of the input, so the size is checked. */
const storeFileCommand = () =>
  new Command("store-file")
    .arguments("<folder> <key> <size>")
    .action(async (folder: string, key: string, size: string) => {
      async function* input() {
        let received = 0;
        for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
          received += chunk.length;
          yield chunk;
        }
        if (received !== Number(size)) throw new Error(`only ${received} of ${size} bytes arrived`);
      }
      await openDirectory(folder, "the PVC").put(key, input(), { metadata: {}, overwrite: false });
    });

/** Keeps a Pod running for `kubectl exec`. */
const waitCommand = () =>
  new Command("wait").action(async () => {
    process.once("SIGTERM", () => process.exit());
    await sleep(serveFor);
  });

const readBackupCommand = () =>
  new Command("read-backup").action(async () => {
    keepHeapSmall();
    await (await import("./backup-reader/in-pod.ts")).readBackup(await text(process.stdin));
  });

const readUsageCommand = () =>
  new Command("read-usage").action(async () => {
    await (await import("./backup-reader/in-pod.ts")).readUsage(await text(process.stdin));
  });

export const helperPodCommands = () =>
  [
    ...rebuildCommands,
    checkCommand,
    selectKeysCommand,
    serveVolumeCommand,
    storeFileCommand,
    waitCommand,
    readBackupCommand,
    readUsageCommand,
  ].map((command) => command());
