import path from "node:path";
import manifest from "../package.json" with { type: "json" };

export { manifest };

export const inProject = (...parts: string[]) => path.join(import.meta.dirname, "..", ...parts);

export const chart = inProject("deploy/helm/etcd-operator");
export const clusterChart = inProject("deploy/helm/etcd-cluster");

/** The chart's default image, spelled out as container runtimes store it. */
export const imageRepository = "docker.io/library/etcd-operator";
