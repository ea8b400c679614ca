/** An EtcdCluster's `spec.tuning`: the settings of etcd that are changed most often. */
import * as z from "zod";
import { rules } from "./kind.ts";
import { durationBetween, bytesOf } from "./units.ts";

const timeoutAdvice = "electionTimeout (default 1s) must be at least five times heartbeatInterval (default 100ms)";
const sizeAdvice = "must be a size from 1Ki to 32Mi, such as 4Mi";

const maxRequestSize = z
  .string()
  .max(32)
  .refine((size) => bytesOf(size) >= bytesOf("1Ki") && bytesOf(size) <= bytesOf("32Mi"), sizeAdvice)
  .optional()
  .meta({
    description: "The largest request that etcd accepts. Default: 1.5Mi.",
    ...rules({
      rule: "isQuantity(self) && !quantity(self).isLessThan(quantity('1Ki')) && !quantity(self).isGreaterThan(quantity('32Mi'))",
      message: sizeAdvice,
    }),
  });

export const tuningPolicy = z
  .object({
    heartbeatInterval: durationBetween("1ms", "10s", "How often the leader sends heartbeats. Default: 100ms."),
    electionTimeout: durationBetween(
      "5ms",
      "50s",
      "How long a follower waits for a heartbeat before it calls an election. Default: 1s.",
    ),
    maxRequestSize,
    logLevel: z.enum(["debug", "info", "warn", "error"]).optional().describe("What etcd logs. Default: info."),
  })
  .meta({
    description: "Settings of etcd. A change restarts the members one at a time, and `pod.etcdEnv` overrides them.",
    // The operator checks this together with `pod.etcdEnv`, so there is no `refine`.
    ...rules({
      rule: "[duration(self.?heartbeatInterval.orValue('100ms'))].all(beat, duration(self.?electionTimeout.orValue('1s')) >= beat + beat + beat + beat + beat)",
      message: timeoutAdvice,
    }),
  });
