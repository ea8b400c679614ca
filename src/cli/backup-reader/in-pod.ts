/** Answers the plugin's request in its Pod. The Pod has no access to the API server, and mounts the Secrets instead. */
import { readdir, readFile } from "node:fs/promises";
import { messageOf } from "../../framework/index.ts";
import { configFromSecrets, type ReadSecret } from "../../resources/storage/access.ts";
import { type Destination, destinationOf } from "../../resources/storage/destination.ts";
import { parseKeys } from "../../snapshots/formats/encryption-keys.ts";
import { openVolume } from "../../snapshots/transfer/volume-store.ts";
import { openStore } from "../../stores/open.ts";
import { answer } from "./answer.ts";
import { clusterUsage } from "./cluster-usage.ts";
import { flushed, write } from "./print-keys.ts";
import { type Emit, type PodLine, podPaths, type PodRequest, queryVersion } from "./query.ts";
import { receivedEndpoint, type SentEndpoint } from "./sent-endpoints.ts";

const readMounted: ReadSecret = async (name) => {
  const folder = podPaths.secret(name);
  // The kubelet's own entries start with two dots.
  const keys = (await readdir(folder)).filter((key) => !key.startsWith(".."));
  if (keys.length === 0) throw new Error(`Secret "${name}" does not exist in this namespace, or is empty`);
  return Object.fromEntries(
    await Promise.all(keys.map(async (key) => [key, await readFile(`${folder}/${key}`)] as const)),
  );
};

async function open(destination: Destination, { volume }: PodRequest) {
  const { host = "", secret = "" } = volume ?? {};
  const { signal } = new AbortController();
  if (destination.type === "Volume") {
    return openVolume(destination.bucket, async () => ({ host, key: (await readMounted(secret))["key"] }), signal);
  }
  const config = await configFromSecrets(destination, readMounted);
  if (!config) throw new Error("the store has no Secret");
  return openStore(config, signal);
}

const reviveBuffers = (_: string, value: { type?: string; data?: number[] } | null) =>
  value?.type === "Buffer" && value.data ? Buffer.from(value.data) : value;

async function respond(work: (emit: Emit) => Promise<void>): Promise<void> {
  const emit = (line: PodLine) => write(`${JSON.stringify(line)}\n`);
  try {
    await work(emit);
    await emit({ kind: "end", version: queryVersion });
  } catch (error) {
    await emit({ kind: "end", error: error instanceof SyntaxError ? "the request is cut short" : messageOf(error) });
  }
  await flushed();
}

export const readBackup = (input: string) =>
  respond(async (emit) => {
    const request = JSON.parse(input, reviveBuffers) as PodRequest;
    const { location, wanted, query } = request;
    const path = destinationOf(location.backupStorageType, location);
    const { secret } = location.encryption ?? {};
    const keys = secret ? parseKeys(`Secret "${secret}"`, await readMounted(secret)) : undefined;
    const backup = { store: await open(path, request), path, keys, wanted, skipHashCheck: location.skipHashCheck };
    await answer(backup, query, podPaths.scratch, emit);
  });

export const readUsage = (input: string) =>
  respond(async (emit) => {
    const endpoints = (JSON.parse(input, reviveBuffers) as SentEndpoint[]).map(receivedEndpoint);
    const progress = (text: string) => void emit({ kind: "progress", text });
    const usage = await clusterUsage(endpoints, podPaths.scratch, progress, new AbortController().signal);
    await emit({ kind: "usage", usage });
  });
