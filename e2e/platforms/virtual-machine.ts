// npm run test:cgroup2: runs the demo on one node under cgroup v2, in QEMU with Debian's kernel and no network.
// It emulates the processor, so that it works on any machine, and is therefore slow.
import fs from "node:fs";
import path from "node:path";
import { inProject } from "../../scripts/project.ts";
import { cache } from "../lab/layout.ts";
import { locate, run, runInForeground } from "../lab/programs.ts";
import { debianPackages, ensureTools } from "../lab/tools.ts";

const folder = `${cache}-vm`;
const [root, disk, verdict] = [`${folder}/root`, `${folder}/disk`, `${folder}/verdict`];
const checkout = "/srv/etcd-operator";

// The second serial port carries the exit status to the host.
const init = `#!/bin/sh
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LAB_NODES=1 LAB_CACHE=${cache} E2E_PATIENCE=10
mount -t tmpfs run /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir -p /dev/shm && mount -t tmpfs shm /dev/shm
ip link set lo up
echo "Linux $(uname -r), with $(stat -f -c %T /sys/fs/cgroup)"
cd ${checkout} && node e2e/demo/main.ts
echo $? > /dev/ttyS1
echo o > /proc/sysrq-trigger
sleep 60
`;

async function installDebian(): Promise<void> {
  if (fs.existsSync(`${folder}/complete`)) return;
  console.error("Installing Debian for the virtual machine.");
  const suite = /^VERSION_CODENAME=(.*)/m.exec(fs.readFileSync("/etc/os-release", "utf8"))?.[1] ?? "stable";
  const packages = [...debianPackages, "ca-certificates", "e2fsprogs", "git", "linux-image-amd64", "procps"];
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  await run(["unshare", "--mount", "debootstrap", "--variant=minbase", `--include=${packages.join()}`, suite, root]);
  fs.writeFileSync(`${folder}/complete`, "");
}

async function buildDisk(): Promise<void> {
  console.error("Building its disk.");
  const copies = { [process.execPath]: "/usr/local/bin/node", [cache]: cache, [inProject()]: checkout };
  for (const [from, to] of Object.entries(copies)) {
    fs.rmSync(root + to, { recursive: true, force: true });
    fs.mkdirSync(path.dirname(root + to), { recursive: true });
    await run(["cp", "--archive", from, root + to]);
  }
  fs.writeFileSync(`${root}/start`, init, { mode: 0o755 });
  fs.rmSync(disk, { force: true });
  await run(["mke2fs", "-q", "-t", "ext4", "-d", root, disk, "24G"]);
}

if (process.arch !== "x64" || !locate("qemu-system-x86_64") || !locate("debootstrap")) {
  console.error("This needs an x86-64 machine and: apt-get install qemu-system-x86 debootstrap");
  process.exit(1);
}
await ensureTools();
await installDebian();
await buildDisk();
fs.rmSync(verdict, { force: true });
const options = [
  "-accel tcg,thread=multi -cpu max -smp 2 -m 6G -nic none -display none -no-reboot -serial stdio".split(" "),
  ["-serial", `file:${verdict}`, "-drive", `file=${disk},format=raw,if=virtio,cache=unsafe`],
  ["-kernel", `${root}/vmlinuz`, "-initrd", `${root}/initrd.img`],
  ["-append", "root=/dev/vda rw init=/start console=ttyS0 quiet panic=-1 mitigations=off"],
];
await runInForeground(["qemu-system-x86_64", ...options.flat()]);
fs.rmSync(disk);
process.exit(fs.readFileSync(verdict, "utf8").trim() === "0" ? 0 : 1);
