// Boots a node. This runs in the node's own Linux namespaces, so what it mounts is not visible on the host.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { joinCgroups, remountSys } from "./cgroups.ts";
import { eventually } from "./eventually.ts";
import { copyImageStore, sandboxImage } from "./images.ts";
import { controlAddress, labNamed, families, nodeNamed, readPlan } from "./layout.ts";
import { flags, locate, run, script, type Command } from "./programs.ts";

const [name = "", stage] = process.argv.slice(2);
const lab = labNamed();
const node = nodeNamed(lab, name);
const disk = (...parts: string[]) => lab.file("nodes", name, ...parts);

/**
 * The kubelet would change these sysctls for the whole host, so files with the values it wants are mounted over them.
 */
const kernelSettings = {
  "vm/overcommit_memory": 1,
  "vm/panic_on_oom": 0,
  "kernel/panic": 10,
  "kernel/panic_on_oops": 1,
  "kernel/keys/root_maxkeys": 1_000_000,
  "kernel/keys/root_maxbytes": 25_000_000,
};

// Root in a container may lack CAP_SYS_RESOURCE, so nothing here lowers an OOM score or raises a limit.
const containerdConfig = `version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/containerd-opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${sandboxImage}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "/run/cni-config" }
`;

/** Before 1.32, the kubelet cannot be told to restart a crashing container sooner. */
const limitsBackOff = !/v1\.3[01]\./.test(await run(["kubelet", "--version"]));

const kubeletConfig = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  featureGates: { KubeletInUserNamespace: true, ...(limitsBackOff && { KubeletCrashLoopBackOffMax: true }) },
  oomScoreAdj: 0,
  failSwapOn: false,
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  clusterDNS: [controlAddress],
  clusterDomain: "cluster.local",
  resolvConf: "",
  volumePluginDir: "/run/flex-volumes",
  maxPods: 250,
  kubeAPIQPS: 500,
  kubeAPIBurst: 1000,
  nodeLeaseDurationSeconds: 12,
  ...(limitsBackOff && { crashLoopBackOff: { maxContainerRestartPeriod: "10s" } }),
  // Nodes share the host's disk, and a deleted image cannot be pulled again, so image GC and disk eviction are off.
  imageGCHighThresholdPercent: 100,
  evictionHard: { "nodefs.available": "0%", "imagefs.available": "0%" },
};

const bridge = { type: "bridge", bridge: "pods0", isDefaultGateway: true, hairpinMode: true };
const ranges = node.ranges.map(({ podRange }) => [{ subnet: podRange }]);
const ipam = { type: "host-local", ranges, dataDir: disk("addresses") };
const cniConfig = { cniVersion: "1.0.0", name: "lab", plugins: [{ ...bridge, ipam }] };

function write(file: string, content: string | object): string {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
  return file;
}

async function mountFilesystems(): Promise<void> {
  await remountSys();
  await run(["mount", "--bind", lab.file("resolv.conf"), "/etc/resolv.conf"]);
  await run(["mount", "-t", "tmpfs", "run", "/run"]);
  if (!fs.existsSync(disk("var/lib/containerd"))) await copyImageStore(disk("var/lib/containerd"));
  for (const folder of ["/var/lib/containerd", "/var/lib/kubelet", "/var/lib/cni", "/var/log"]) {
    for (const end of [disk(folder), folder]) fs.mkdirSync(end, { recursive: true });
    await run(["mount", "--bind", disk(folder), folder]);
  }
  for (const [setting, value] of Object.entries(kernelSettings)) {
    const real = `/proc/sys/${setting}`;
    if (fs.existsSync(real)) await run(["mount", "--bind", write(`/run/sysctl/${setting}`, `${value}\n`), real]);
  }
  await run(["mount", "--make-rshared", "/"]);
}

/** If any daemon exits, the whole node stops, so that tests never run on a partly working node. */
function daemon([program, ...args]: Command): void {
  const log = fs.openSync(lab.file("log", `${name}-${program}`), "a");
  spawn(program, args, { stdio: ["ignore", log, log] }).on("exit", (code) => {
    console.error(`${program} ended with ${code}`);
    process.exit(1);
  });
}

async function boot(): Promise<void> {
  await run(["hostname", name]);
  await mountFilesystems();
  write("/run/cni-config/lab.conflist", cniConfig);
  daemon(["containerd", `--config=${write("/run/containerd.toml", containerdConfig)}`]);
  await eventually(() => run(["ctr", "version"]));

  const kubeconfig = lab.file("kubeconfig");
  daemon([
    "kubelet",
    ...flags({
      kubeconfig,
      config: write("/run/kubelet.json", kubeletConfig),
      "node-ip": node.ranges.map(({ address }) => address).join(),
      "node-labels": `topology.kubernetes.io/zone=zone-${name}`,
      "housekeeping-interval": "60s",
    }),
  ]);
  daemon([
    "kube-proxy",
    ...flags({
      kubeconfig,
      "cluster-cidr": families.map(({ podRange }) => podRange).join(),
      "oom-score-adj": 0,
      "conntrack-max-per-core": 0,
      "conntrack-tcp-timeout-established": 0,
      "conntrack-tcp-timeout-close-wait": 0,
    }),
  ]);
}

if (stage === "in-cgroup") {
  await boot();
} else {
  // A new cgroup namespace has its creator's cgroup as its root, so join the node's cgroup before creating it.
  joinCgroups(readPlan(lab).cgroups, name);
  process.execve?.(
    locate("unshare") ?? "unshare",
    ["unshare", "--cgroup", ...script("boot.ts", name, "in-cgroup")],
    process.env,
  );
}
