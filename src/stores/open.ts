/** Opens a store. Each SDK costs some 25 MiB, so it is loaded only when a spec asks for it. */
import type { Store, StoreConfig } from "./store.ts";

export async function openStore(config: StoreConfig, signal: AbortSignal): Promise<Store> {
  if (config.type === "S3") return (await import("./s3.ts")).openS3(config, signal);
  if (config.type === "GCS") return (await import("./gcs.ts")).openGcs(config, signal);
  return (await import("./azure.ts")).openAzure(config, signal);
}
