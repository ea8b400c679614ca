// npm run image [-- --unpacked FOLDER [--require-licences]]
import { parseArgs } from "node:util";
import { inProject, manifest } from "../project.ts";
import { buildImage, fillProduct, fillRuntime } from "./operator.ts";

const { unpacked, "require-licences": requireLicences } = parseArgs({
  options: { unpacked: { type: "string" }, "require-licences": { type: "boolean" } },
}).values;
if (unpacked) {
  fillRuntime(unpacked);
  const { withoutText } = await fillProduct(unpacked);
  if (requireLicences && withoutText.length > 0) {
    console.error(
      `The image's notices are incomplete: this machine has no licence text for ${withoutText.join("; ")}.`,
    );
    process.exit(1);
  }
} else {
  const tag = await buildImage(inProject("dist/etcd-operator.tar"), manifest.version);
  console.log(`dist/etcd-operator.tar holds ${tag}`);
}
