// Runs the scenarios that depend on the platform in each kind of lab, one lab at a time. Arguments name the labs to use.
import { runInForeground } from "../lab/programs.ts";

const labs = {
  ipv6: { LAB_IP_FAMILY: "ipv6" },
  "dual-stack": { LAB_IP_FAMILY: "dual" },
  oldest: { LAB_KUBERNETES: "1.30", LAB_HELM: "3" },
};

const asked = process.argv.slice(2);
const failed: string[] = [];
for (const [name, settings] of Object.entries(labs).filter(([each]) => asked.length === 0 || asked.includes(each))) {
  const selection = ["e2e/platforms/platforms.long.test.ts", "--testNamePattern=in this lab"];
  const status = await runInForeground(["npm", "run", "test:long", "--", ...selection], {
    LAB_NAME: name,
    ...settings,
  });
  if (status !== 0) failed.push(name);
}
console.log(failed.length > 0 ? `These labs failed: ${failed.join(", ")}` : "Every lab passed.");
process.exit(failed.length > 0 ? 1 : 0);
