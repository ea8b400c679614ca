/** The commands that the operator's image runs inside Pods during a rebuild or a rehearsal. */
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { summarizeDatabase } from "../snapshots/formats/database.ts";
import { channelPort, listenOn } from "../snapshots/transfer/channel.ts";
import { serveDatabase, receiver } from "../snapshots/transfer/pod-transfer.ts";

const serveFor = 3_600_000;

function channel(port = channelPort) {
  const key = process.env["CHANNEL_KEY"];
  if (!key) throw new Error("CHANNEL_KEY is not set; only the operator starts this command");
  return { port, key: Buffer.from(key) };
}

export const receiveCommand = () =>
  new Command("receive-snapshot").arguments("<file> <etcd-version>").action(async (file: string, version: string) => {
    // Init containers run again when their node restarts.
    if (process.env["RESTORED"] === "true" || existsSync(file)) return;
    process.once("SIGTERM", () => process.exit(143));
    const received = Promise.withResolvers<void>();
    await listenOn(channel(), receiver(file, version, received.resolve));
    await received.promise;
  });

/** Reports through the container's termination message, so that the member needs no port that others could reach. */
export const checkCommand = () =>
  new Command("check-member").arguments("<snapshot> <address>").action(async (snapshot: string, address: string) => {
    process.once("SIGTERM", () => process.exit(143));
    const { contentsAt } = await import("../etcd/inspect.ts");
    const { revision } = summarizeDatabase(snapshot);
    for (const { signal } = new AbortController(); ; await sleep(250)) {
      const contents = await contentsAt(address, revision, signal);
      if (contents) return writeFileSync("/dev/termination-log", JSON.stringify(contents));
    }
  });

export const serveDatabaseCommand = () =>
  new Command("lend-snapshot").arguments("<database> <port>").action(async (database: string, port: string) => {
    process.once("SIGTERM", () => process.exit());
    await listenOn(channel(Number(port)), serveDatabase(database));
    await sleep(serveFor);
  });
