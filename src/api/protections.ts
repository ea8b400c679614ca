/**
 * The CEL rules that keep an edit from removing a protection by accident. The API server has no old object when one is
 * created again, so the cluster controller checks what the members run with too.
 */
import type { Rule } from "./kind.ts";

/** How to give up each protection on purpose. */
const howToDrop = {
  "pod.persistentVolumeClaimSpec": "add pod.emptyDir: {} to move the data off the PVCs and delete them",
  TLS: "set TLS.enabled: false to turn it off",
  auth: "set auth.enabled: false to turn it off",
  networkPolicy: "set networkPolicy.enabled: false to delete the policy",
  retainClaims: "set it to false to have the PVCs deleted with the cluster",
  deletionProtection: "set it to false to allow the cluster's deletion",
};
export type Protection = keyof typeof howToDrop;

export const droppedAdvice = (field: Protection) => `spec.${field} was left out; put it back, or ${howToDrop[field]}`;

const isSet = (spec: string, path: string) => `${spec}.?${path.replaceAll(".", ".?")}.hasValue()`;
const valueOf = (spec: string, path: string, otherwise: string) =>
  `${spec}.?${path.replaceAll(".", ".?")}.orValue(${otherwise})`;

const hasClientTls = (spec: string) =>
  `(${isSet(spec, "TLS.auto")} || ${valueOf(spec, "TLS.static.operatorSecret", "''")} != '')`;
const hasPeerSecret = (spec: string) => `${valueOf(spec, "TLS.static.member.peerSecret", "''")} != ''`;
const hasAuth = (spec: string) => `(has(${spec}.auth) && ${valueOf(spec, "auth.enabled", "true")})`;

/** The CoreOS operator's CRD stored values of any type, and `in` is the only operator that detects a wrong one. */
const wasMalformed = (field: string) => `!(oldSelf.?${field} in [oldSelf.?${field}])`;

const keeps = (field: Protection, isKept: string, wasOn: string): Rule => ({
  rule: `${isKept} || !(${wasOn}) || ${wasMalformed(field.split(".")[0] ?? "")}`,
  message: droppedAdvice(field),
});

const keepsSwitch = (field: "retainClaims" | "deletionProtection") =>
  keeps(field, `has(self.${field})`, valueOf("oldSelf", field, "false"));

const claims = "pod.persistentVolumeClaimSpec";

const rangesAnnotation = "service.beta.kubernetes.io/load-balancer-source-ranges";

/** Whether a Service, or the `spec.service` that it is made from, is a load balancer that anyone may connect to. */
export const isOpenLoadBalancer = (
  settings: { type?: string; loadBalancerSourceRanges?: string[] } | undefined,
  annotations: Record<string, string> | undefined,
) =>
  settings?.type === "LoadBalancer" && !settings.loadBalancerSourceRanges?.length && !annotations?.[rangesAnnotation];

const exposureAdvice =
  "set auth, require client certificates with TLS, or list who may connect in service.loadBalancerSourceRanges";

const isExposed = (spec: string) =>
  [
    `${valueOf(spec, "service.type", "''")} == 'LoadBalancer'`,
    `size(${valueOf(spec, "service.loadBalancerSourceRanges", "[]")}) == 0`,
    `${spec}.?service.?annotations[?'${rangesAnnotation}'].orValue('') == ''`,
    `!(${hasClientTls(spec)} && ${valueOf(spec, "TLS.clientCertAuth", "true")})`,
    `!${hasAuth(spec)}`,
  ].join(" && ");

export const protectionRules: Rule[] = [
  keeps(claims, `${isSet("self", claims)} || ${isSet("self", "pod.emptyDir")}`, isSet("oldSelf", claims)),
  {
    rule: `${isSet("self", claims)} || !(${isSet("oldSelf", claims)} && ${isSet("oldSelf", "pod.emptyDir")}) || ${wasMalformed("pod")}`,
    message: `spec.${claims} was left out, and pod.emptyDir is not new; put it back or, to move the data off the PVCs and delete them, first remove pod.emptyDir and then exchange the two in one edit`,
  },
  keeps(
    "TLS",
    `${hasClientTls("self")} || !${valueOf("self", "TLS.enabled", "true")}`,
    `${hasClientTls("oldSelf")} || ${hasPeerSecret("oldSelf")} && !(${hasPeerSecret("self")})`,
  ),
  keeps("auth", "has(self.auth)", hasAuth("oldSelf")),
  keeps("networkPolicy", "has(self.networkPolicy)", valueOf("oldSelf", "networkPolicy.enabled", "false")),
  keepsSwitch("retainClaims"),
  keepsSwitch("deletionProtection"),
  {
    rule: `!(${isExposed("self")}) || oldSelf.hasValue() && (oldSelf.value() == self || ${isExposed("oldSelf.value()")})`,
    message: `a LoadBalancer would let anyone read and write the data; ${exposureAdvice}`,
    optionalOldSelf: true,
  },
];
