// S3 servers other than MinIO, and rclone. Only long scenarios use them, so they are installed on first use.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { cache, controlAddress } from "../lab/layout.ts";
import { minioAccount } from "../lab/stores.ts";
import { scratch } from "../restore/loopback.ts";
import { eventually, minio, outsideLab, run } from "../support/index.ts";

const prefix = `${cache}/stores`;
const { accessKeyId, secretAccessKey } = minioAccount;

async function install(): Promise<void> {
  const create = `[ -x "$0/bin/weed" ] || micromamba create -qy -p "$0" --override-channels -c conda-forge rclone seaweedfs`;
  await run(outsideLab(["flock", `${cache}/lock`, "sh", "-c", create, prefix]));
}

/** The remote `minio:` is the lab's MinIO. */
export async function rclone(...args: string[]): Promise<string> {
  await install();
  const remote = {
    TYPE: "s3",
    PROVIDER: "Minio",
    ENDPOINT: (await minio()).localEndpoint,
    ACCESS_KEY_ID: accessKeyId,
    SECRET_ACCESS_KEY: secretAccessKey,
  };
  const env = Object.fromEntries(Object.entries(remote).map(([name, value]) => [`RCLONE_CONFIG_MINIO_${name}`, value]));
  return run([`${prefix}/bin/rclone`, "--config=", ...args], { env });
}

const servers = {
  rclone: (folder: string, port: number) => [
    "rclone",
    "--config=",
    "serve",
    "s3",
    folder,
    `--addr=${controlAddress}:${port}`,
    `--auth-key=${accessKeyId},${secretAccessKey}`,
  ],
  SeaweedFS: (folder: string, port: number) => [
    "weed",
    "server",
    `-dir=${folder}`,
    `-ip=${controlAddress}`,
    "-master.volumeSizeLimitMB=64",
    "-volume.max=200",
    "-volume.minFreeSpace=0",
    `-master.port=${port + 1}`,
    `-volume.port=${port + 2}`,
    `-filer.port=${port + 3}`,
    "-s3",
    `-s3.port=${port}`,
    "-s3.port.iceberg=0",
  ],
};

/** Runs until the file's tests end. Resolves to what `s3Bucket` takes. */
export async function startOtherStore(name: keyof typeof servers) {
  await install();
  const [folder, port] = [scratch(), name === "rclone" ? 9100 : 9200];
  const [program, ...args] = servers[name](folder.path, port);
  const env = { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, HOME: folder.path };
  const server = spawn(`${prefix}/bin/${program}`, args, { env, cwd: folder.path, stdio: "ignore" });
  process.once("exit", () => {
    server.kill("SIGKILL");
    fs.rmSync(folder.path, { recursive: true, force: true });
  });
  const endpoint = `http://${controlAddress}:${port}`;
  await eventually(() => fetch(endpoint));
  return { ...(await minio()), endpoint, localEndpoint: endpoint, stop: () => server.kill("SIGKILL") };
}
