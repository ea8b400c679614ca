import fs from "node:fs";
import { type Command, run } from "./programs.ts";

/**
 * Unpacks packages of another Debian release into `work`/files, without their dependencies. It uses separate apt lists,
 * so the host's sources are not changed. `online` wraps the commands that need the network.
 */
export async function unpackFromSuite(
  suite: string,
  packages: string[],
  work: string,
  online = (command: Command, _cwd: string) => command,
): Promise<void> {
  fs.rmSync(work, { recursive: true, force: true });
  fs.mkdirSync(`${work}/lists/partial`, { recursive: true });
  const mirrors = await run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian"]);
  const mirror = mirrors.split("\n").find((uri) => uri && !uri.includes("security")) ?? "http://deb.debian.org/debian";
  const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
  fs.writeFileSync(`${work}/sources.list`, `deb [signed-by=${keyring}] ${mirror} ${suite} main\n`);
  const options = [
    `Dir::Etc::SourceList=${work}/sources.list`,
    "Dir::Etc::SourceParts=-",
    `Dir::State::Lists=${work}/lists`,
    `Dir::Cache=${work}`,
    "Acquire::Languages=none",
    "APT::Sandbox::User=root",
  ].flatMap((option) => ["-o", option]);
  for (const args of [["update"], ["download", ...packages]])
    await run(online(["apt-get", ...options, ...args], work), { cwd: work });
  for (const deb of fs.globSync(`${work}/*.deb`)) await run(["dpkg-deb", "--extract", deb, `${work}/files`]);
}
