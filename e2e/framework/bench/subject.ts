// The operator that is measured: one create handler with a result, which costs two writes for each object.
import type { Operator } from "etcd-operator/framework";

export default (operator: Operator) => {
  operator.on("widgets").create(() => ({ handled: true }));
  operator.onCleanup(() => console.log(JSON.stringify(process.resourceUsage())));
};
