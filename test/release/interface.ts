// Lists what users can depend on, one line each, from the code as it is now.
import fs from "node:fs";
import { kinds, schemaOf } from "../../src/api/crd.ts";
import { programOf as operatorProgram } from "../../src/cli/main.ts";
import { programOf as pluginProgram } from "../../src/cli/plugin/main.ts";
import { backupController } from "../../src/controllers/backup/controller.ts";
import { clusterController } from "../../src/controllers/cluster/controller.ts";
import { rehearsalController } from "../../src/controllers/rehearsal/controller.ts";
import { restoreController } from "../../src/controllers/restore/controller.ts";
import * as framework from "../../src/framework/index.ts";

const read = (file) => fs.readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");

function fieldsOf(schema, path) {
  const values = (schema.enum ?? []).map((value) => `${path} = ${value}`);
  const fields = Object.entries(schema.properties ?? {}).flatMap(([name, field]) => fieldsOf(field, `${path}.${name}`));
  const items = schema.items ? fieldsOf(schema.items, `${path}[]`) : [];
  return [`${path}: ${schema.type ?? "any"}`, ...values, ...fields, ...items];
}

function commandsOf(command, parents = []) {
  const words = [...parents, command.name()];
  const flags = command.options.flatMap(({ short, long }) => [short, long].filter(Boolean));
  return [
    words.join(" "),
    ...flags.map((flag) => `${words.join(" ")} ${flag}`),
    ...command.commands.flatMap((inner) => commandsOf(inner, words)),
  ];
}

async function metrics() {
  const operator = new framework.Operator({
    name: "etcd-operator",
    kubeConfig: () => ({ server: "http://127.0.0.1:1" }),
  });
  const options = { scope: { namespace: "ns", clusterWide: false }, workers: 1, identityGrants: [] };
  for (const start of [clusterController, backupController, rehearsalController, restoreController])
    start(operator, options);
  return operator.registry
    .getMetricsAsArray()
    .filter(({ name }) => name.startsWith("etcd_operator_"))
    .flatMap(({ name, type, labelNames }) => [`${name}: ${type}`, ...labelNames.map((label) => `${name}{${label}}`)]);
}

function exportsOfFramework() {
  const lists = [...read("src/framework/index.ts").matchAll(/export (?:type )?\{([^}]*)\}/g)];
  const names = lists.flatMap(([, list]) => list.split(",").flatMap((entry) => /\w+(?=\s*$)/.exec(entry) ?? []));
  const methods = Object.getOwnPropertyNames(framework.Operator.prototype).map((name) => `Operator.${name}`);
  return [...names, ...methods];
}

export async function currentInterface() {
  const parts = {
    field: kinds.flatMap((kind) => fieldsOf(schemaOf(kind), kind.kind)),
    command: [operatorProgram("etcd-operator"), pluginProgram()].flatMap((program) => commandsOf(program)),
    program: Object.keys(JSON.parse(read("package.json")).bin),
    value: fieldsOf(JSON.parse(read("deploy/helm/etcd-operator/values.schema.json")), "Values"),
    metric: await metrics(),
    export: exportsOfFramework(),
  };
  return Object.entries(parts).flatMap(([kind, lines]) => lines.map((line) => `${kind} ${line}`));
}
