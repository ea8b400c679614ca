/**
 * The commands that run in Pods during a rebuild. They have an entry point of their own, because loading the whole
 * operator would double the time that each takes to start.
 */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { catchUpReceiver } from "../snapshots/transfer/catch-up-transfer.ts";
import { channelPort, type Handler, listenOn } from "../snapshots/transfer/channel.ts";
import { receiver, serveDatabase } from "../snapshots/transfer/pod-transfer.ts";
import { runAndExit } from "./command-line.ts";

export const serveFor = 3_600_000;

export function channel(port = channelPort) {
  const key = process.env["CHANNEL_KEY"];
  if (!key) throw new Error("CHANNEL_KEY is not set; only the operator starts this command");
  return { port, key: Buffer.from(key) };
}

/** Does nothing in a Pod that has been restored, because init containers run again when their node restarts. */
async function receiveOnce(handler: (onReceived: () => void) => Handler) {
  if (process.env["RESTORED"] === "true") return;
  process.once("SIGTERM", () => process.exit(143));
  const received = Promise.withResolvers<void>();
  await listenOn(channel(), handler(received.resolve));
  await received.promise;
}

const receiveCommand = () =>
  new Command("receive-snapshot")
    .arguments("<file> <etcd-version> [hosts-file]")
    .action(async (file: string, version: string, hostsFile?: string) => {
      if (existsSync(file)) return;
      if (hostsFile) writeFileSync(hostsFile, readFileSync("/etc/hosts"));
      await receiveOnce((onReceived) => receiver(file, version, onReceived, hostsFile));
    });

const catchUpCommand = () =>
  new Command("catch-up")
    .arguments("<database>")
    .action((database: string) => receiveOnce((onReceived) => catchUpReceiver(database, onReceived)));

const serveDatabaseCommand = () =>
  new Command("lend-snapshot").arguments("<database> <port>").action(async (database: string, port: string) => {
    process.once("SIGTERM", () => process.exit());
    await listenOn(channel(Number(port)), serveDatabase(database));
    await sleep(serveFor);
  });

export const rebuildCommands = [receiveCommand, catchUpCommand, serveDatabaseCommand];

export async function main(argv: string[], name: string): Promise<void> {
  const program = new Command(name);
  for (const command of rebuildCommands) program.addCommand(command());
  await runAndExit(program, argv);
}
