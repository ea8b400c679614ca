// Keeps a ConfigMap for each Greeting:
//   etcd-operator crds examples/greeter.ts | kubectl apply -f - && etcd-operator run examples/greeter.ts
import {
  adopt,
  configMaps,
  type Context,
  customResource,
  type KubeObject,
  type Operator,
} from "etcd-operator/framework";
import { z } from "zod";

const schema = z.object({
  spec: z.object({ name: z.string().min(1), salutation: z.string().default("Hello") }),
});

export const greetings = customResource({
  group: "example.com",
  kind: "Greeting",
  schema,
  columns: [{ name: "Message", type: "string", jsonPath: ".status.greet.message" }],
});

async function greet({ body, client }: Context<z.infer<typeof schema> & KubeObject>) {
  const message = `${body.spec.salutation}, ${body.spec.name}!`;
  const configMap = adopt(body, { data: { message } });
  await client.patch(configMaps, configMap.metadata, configMap, { type: "apply" });
  return { message }; // The result is stored in status.greet.
}

export default (operator: Operator) => {
  const on = operator.on(greetings);
  on.create(greet);
  on.update(greet);
  on.child({ resource: configMaps }, greet); // Puts the ConfigMap back if it is edited or deleted.
  on.delete(({ body, log }) => log.info(`Goodbye, ${body.spec.name}`));
};
