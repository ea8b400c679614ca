// Keeps a ConfigMap for each Greeting:
//   kubectl apply -f examples/greeting-crd.yaml && etcd-operator run examples/greeter.ts
import { adopt, type ChangeContext, configMaps, type KubeObject, type Operator } from "etcd-operator/framework";
import { z } from "zod";

const Greeting = z.object({
  spec: z.object({ name: z.string().min(1), salutation: z.string().default("Hello") }),
});

async function greet({ body, client, log }: ChangeContext<z.infer<typeof Greeting> & KubeObject>) {
  const message = `${body.spec.salutation}, ${body.spec.name}!`;
  const configMap = adopt(body, { data: { message } });
  await client.patch(configMaps, configMap.metadata, configMap, { type: "apply" });
  log.info(`Greeted ${body.spec.name}`);
  return { message }; // The result is stored in status.greet.
}

export default (operator: Operator) => {
  const greetings = operator.on("greetings.example.com", Greeting);
  greetings.create(greet);
  greetings.update(greet);
  greetings.delete(({ body, log }) => log.info(`Goodbye, ${body.spec.name}`));
};
