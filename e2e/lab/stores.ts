// Object stores, started on first use. They listen on the control plane's address, which Pods reach.
import fs from "node:fs";
import path from "node:path";
import { eventually } from "./eventually.ts";
import { controlAddress, controlHost, ipFamily, type Lab } from "./layout.ts";
import { flags, run, type Command } from "./programs.ts";
import { startUnit } from "./units.ts";

export const minioAccount = { accessKeyId: "lab-access-key", secretAccessKey: "lab-secret-key", region: "us-east-1" };
export const azuriteAccount = { account: "lab", key: Buffer.from("lab-storage-key").toString("base64") };

const azuriteProgram = path.join(import.meta.dirname, "../../node_modules/.bin/azurite-blob");

export const stores = {
  minio: {
    port: 9000,
    readyPath: "/minio/health/cluster",
    args: (folder: string) => ["server", "--quiet", folder],
    env: {
      MINIO_ROOT_USER: minioAccount.accessKeyId,
      MINIO_ROOT_PASSWORD: minioAccount.secretAccessKey,
      MINIO_KMS_SECRET_KEY: `lab-key:${Buffer.alloc(32, "lab").toString("base64")}`,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    },
  },
  azurite: {
    port: 10000,
    readyPath: undefined,
    // The Azure SDK sends a newer API version than Azurite accepts by default.
    args: (folder: string) => [
      ...flags({ blobHost: ipFamily === "ipv6" ? "::" : "0.0.0.0", location: folder }),
      "--skipApiVersionCheck",
      "--disableProductStyleUrl",
      "--disableTelemetry",
      "--silent",
    ],
    env: { AZURITE_ACCOUNTS: `${azuriteAccount.account}:${azuriteAccount.key}` },
  },
};

export type StoreName = keyof typeof stores;

/** Does nothing if the store is running. A store that was killed restarts with its data. */
export function launchStore(lab: Lab, name: StoreName): void {
  const { args, env } = stores[name];
  const program: Command = name === "minio" ? ["minio"] : [process.execPath, azuriteProgram];
  startUnit(lab, name, [...program, ...args(lab.file("stores", name))], { env: { ...env, HOME: lab.file() } });
}

/** Resolves to the store's URL once it answers. Safe to call from several processes at once. */
export async function startStore(lab: Lab, name: StoreName): Promise<string> {
  const isFirst = fs.mkdirSync(lab.file("stores", name), { recursive: true }) !== undefined;
  if (isFirst) launchStore(lab, name);

  const { port, readyPath } = stores[name];
  const url = `http://${controlHost}:${port}`;
  const probe = readyPath ? ["wget", "-qO-", url + readyPath] : ["nc", controlAddress, String(port)];
  await eventually(() => run(["nsenter", `--net=/run/netns/${lab.network}`, "busybox", ...probe]));
  return url;
}
