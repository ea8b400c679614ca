/** An EtcdCluster's `spec.service`. Its fields mean what they mean in a Service. */
import * as z from "zod";
import { userLabels } from "./pod-policy.ts";
import { optional } from "./kind.ts";

const strings = z.record(z.string(), z.string());

export const servicePolicy = z
  .object({
    type: z
      .enum(["ClusterIP", "NodePort", "LoadBalancer"])
      .optional()
      .describe(
        "The Service's type. With NodePort or LoadBalancer, the members restart one at a time to advertise its address. Default: ClusterIP.",
      ),
    perMember: optional.boolean(
      "Adds the Services `<name>-client-0`, `-1` and so on, each of which leads to one voter and outlasts its replacement. Only `false` removes them again.",
    ),
    labels: userLabels("Labels for the Service."),
    annotations: strings.optional().describe("Annotations for the Service."),
    nodePort: z
      .int()
      .min(1)
      .max(65_535)
      .optional()
      .describe("The port on each node. Default: one that Kubernetes chooses."),
    loadBalancerClass: optional.string("The load balancer's implementation."),
    loadBalancerIP: optional.string("The load balancer's address, where its provider reads this field."),
    loadBalancerSourceRanges: z
      .array(z.string())
      .max(100)
      .optional()
      .describe("The address ranges that may connect to the load balancer."),
    externalTrafficPolicy: z
      .enum(["Cluster", "Local"])
      .optional()
      .describe("Whether outside traffic goes only to members on the node that it reaches."),
    ipFamilyPolicy: z
      .enum(["SingleStack", "PreferDualStack", "RequireDualStack"])
      .optional()
      .describe("Default: PreferDualStack."),
    ipFamilies: z
      .array(z.enum(["IPv4", "IPv6"]))
      .max(2)
      .optional()
      .describe("The Service's address families."),
  })
  .describe("The Service `<name>-client`. A field that was never set here keeps any value that was set by hand.");
