// Runs the scenarios that depend on the platform in each kind of lab, one lab at a time. Arguments name the labs to use.
import { runInForeground } from "../lab/programs.ts";

const platform = ["e2e/platforms/platforms.long.test.ts", "--testNamePattern=in this lab"];
const labs = {
  ipv6: { settings: { LAB_IP_FAMILY: "ipv6" }, selection: platform },
  "dual-stack": { settings: { LAB_IP_FAMILY: "dual" }, selection: platform },
  oldest: { settings: { LAB_KUBERNETES: "1.30", LAB_HELM: "3" }, selection: platform },
  zones: {
    settings: { LAB_NODES: "4" },
    selection: ["e2e/cluster/spread.alone.test.ts", "--testNamePattern=with four nodes"],
  },
};

const asked = process.argv.slice(2);
const failed: string[] = [];
for (const [name, { settings, selection }] of Object.entries(labs).filter(
  ([each]) => asked.length === 0 || asked.includes(each),
)) {
  const status = await runInForeground(["npm", "run", "test:long", "--", ...selection], {
    LAB_NAME: name,
    ...settings,
  });
  if (status !== 0) failed.push(name);
}
console.log(failed.length > 0 ? `These labs failed: ${failed.join(", ")}` : "Every lab passed.");
process.exit(failed.length > 0 ? 1 : 0);
