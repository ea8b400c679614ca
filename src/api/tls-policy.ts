/** An EtcdCluster's `spec.TLS`. */
import { isIP } from "node:net";
import { z } from "zod";
import { duration, milliseconds } from "./duration.ts";
import { type Rule, rules } from "./kind.ts";

const secret = (purpose: string, stem: string) =>
  z
    .string()
    .optional()
    .describe(
      `A Secret for ${purpose}: \`${stem}.crt\`, \`${stem}.key\` and \`${stem}-ca.crt\`, or \`tls.crt\`, \`tls.key\` and \`ca.crt\`.`,
    );

const bothAdvice = "client TLS needs both member.serverSecret and operatorSecret; set both or neither";

const staticTls = z
  .object({
    member: z
      .object({
        peerSecret: secret("traffic between members", "peer"),
        serverSecret: secret("members to serve clients", "server"),
      })
      .optional()
      .describe("The members' certificates."),
    operatorSecret: secret("the operator to reach members", "etcd-client"),
  })
  .refine((tls) => !tls.member?.serverSecret === !tls.operatorSecret, bothAdvice)
  .meta({
    description: "Certificates that you provide.",
    ...rules({
      rule: "(self.?member.?serverSecret.orValue('') == '') == (self.?operatorSecret.orValue('') == '')",
      message: bothAdvice,
    }),
  });

export const defaultDuration = "2160h";
export const defaultCaDuration = "43800h";

/** CEL knows no days, so a length in days is checked only by the operator. */
function span(least: string, description: string) {
  const most = "87600h";
  const advice = `must be from ${least} to ${most}`;
  const fits = (text: string) => milliseconds(text) >= milliseconds(least) && milliseconds(text) <= milliseconds(most);
  const rule = `self.contains('d') || duration(self) >= duration('${least}') && duration(self) <= duration('${most}')`;
  return duration
    .refine((text) => !duration.safeParse(text).success || fits(text), advice)
    .optional()
    .meta({ description, ...rules({ rule, message: advice }) });
}

const hostPattern = "^([*][.])?[A-Za-z0-9_][-A-Za-z0-9_]*([.][A-Za-z0-9_][-A-Za-z0-9_]*)*$";
// CEL has `isIP` only from Kubernetes 1.31.
const ipv6Pattern = "^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$";
const nameAdvice = "must be a DNS name or an IP address, with no scheme or port";

const alternativeName = z
  .string()
  .max(253)
  .refine((name) => (isIP(name) ? !name.includes("%") : new RegExp(hostPattern).test(name)), nameAdvice)
  .meta(rules({ rule: `self.matches('${hostPattern}') || self.matches('${ipv6Pattern}')`, message: nameAdvice }));

const autoTls = z
  .object({
    duration: span("1m", `How long a certificate lasts. It is renewed after two thirds. Default: ${defaultDuration}.`),
    extraSANs: z
      .array(alternativeName)
      .max(100)
      .optional()
      .describe("More DNS names and IP addresses under which clients reach the members."),
    caDuration: span("5m", `How long a CA is used before it is rotated. Default: ${defaultCaDuration}.`),
    caOverlap: span(
      "1s",
      "How long clients get to pick up each of a CA rotation's two changes. Default: a third of `duration`, and at least 2m.",
    ),
  })
  .describe("Certificates that the operator issues and renews. Clients mount the Secret `<name>-client-tls`.");

const oneAdvice = "set either TLS.auto or TLS.static, not both";

export const tlsPolicy = z
  .object({ static: staticTls.optional(), auto: autoTls.optional() })
  .refine((tls) => !(tls.auto && tls.static), oneAdvice)
  .meta({
    description:
      "Encrypts and authenticates traffic. Once the cluster has formed it cannot be turned on or off, or changed between `auto` and `static`.",
    ...rules({ rule: "!(has(self.auto) && has(self.static))", message: oneAdvice }),
  });
export type TlsPolicy = z.infer<typeof tlsPolicy>;

/** How `status.reason` starts where TLS was switched by re-creating the object. The way back must be open. */

const mayChange = `!oldSelf.?status.?clusterID.hasValue() || has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, has(c.reason) && c.reason == 'TLSMismatch')`;

const staysRule = (what: string, test: (object: string) => string): Rule => ({
  rule: `${mayChange} || ${test("self")} == ${test("oldSelf")}`,
  message: `TLS (${what}) cannot be turned on or off on a formed cluster; restore a backup into a new cluster instead`,
});

export const tlsStaysRules: Rule[] = [
  ...["peerSecret", "serverSecret"].map((field) =>
    staysRule(field, (object) => `(${object}.?spec.?TLS.?static.?member.?${field}.orValue('') == '')`),
  ),
  staysRule("auto", (object) => `${object}.?spec.?TLS.?auto.hasValue()`),
];

/** The Secrets that `TLS.auto` makes. All but `ca` have `tls.crt`, `tls.key` and `ca.crt`. */
export const issuedSecrets = (cluster: string) => ({
  ca: `${cluster}-ca`,
  peer: `${cluster}-peer-tls`,
  server: `${cluster}-server-tls`,
  operator: `${cluster}-operator-tls`,
  client: `${cluster}-client-tls`,
});

/** The Secrets that hold a cluster's certificates, whoever provides them. */
export function tlsSecrets(cluster: string, tls: TlsPolicy = {}): Partial<ReturnType<typeof issuedSecrets>> {
  if (tls.auto) return issuedSecrets(cluster);
  const { member, operatorSecret } = tls.static ?? {};
  return {
    peer: member?.peerSecret || undefined,
    server: member?.serverSecret || undefined,
    operator: operatorSecret || undefined,
  };
}
