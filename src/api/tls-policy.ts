/** An EtcdCluster's `spec.TLS`. */
import { isIP } from "node:net";
import * as z from "zod";
import { optional, rules } from "./kind.ts";
import { durationBetween } from "./units.ts";

const secret = (purpose: string, stem: string) =>
  optional.string(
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

const lifetime = (least: string, description: string) => durationBetween(least, "87600h", description);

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
    duration: lifetime(
      "1m",
      `How long a certificate lasts. It is renewed after two thirds of that time. Default: ${defaultDuration}.`,
    ),
    extraSANs: z
      .array(alternativeName)
      .max(100)
      .optional()
      .describe("More DNS names and IP addresses under which clients reach the members."),
    signer: optional.boolean(
      "Keeps the Secret `<name>-signer`, with the client CA's key and root's certificate, for a program such as Kamaji that issues its own client certificates. Whoever reads it is root.",
    ),
    caDuration: lifetime("5m", `How long a CA is used before it is rotated. Default: ${defaultCaDuration}.`),
    caOverlap: lifetime(
      "1s",
      "How long clients have to load the new certificates after each of the two steps of a CA rotation. Default: a third of `duration`, and at least 2m.",
    ),
  })
  .describe("Certificates that the operator issues and renews. Clients mount the Secret `<name>-client-tls`.");

const oneAdvice = "set either TLS.auto or TLS.static, not both";

const enabledAdvice =
  "TLS.enabled: true needs TLS.auto or operatorSecret, and TLS.enabled: false allows only static.member.peerSecret";

export const tlsPolicy = z
  .object({
    enabled: optional.boolean(
      "False turns off TLS that the cluster had. Traffic between members stays encrypted if `auth` or `static.member.peerSecret` is set.",
    ),
    static: staticTls.optional(),
    auto: autoTls.optional(),
    clientCertAuth: optional.boolean(
      "Whether clients must present a certificate. With false, they only verify the server's, and need `auth` to be told apart. Default: true. A change restarts the members one at a time.",
    ),
    overlap: durationBetween(
      "0s",
      "8760h",
      "When client TLS is turned on or off, or changes between `static` and `auto`: how long clients may connect in both the old and the new way. Default: 0s.",
    ),
  })
  .refine((tls) => !(tls.auto && tls.static), oneAdvice)
  .refine((tls) => tls.enabled !== !(tls.auto ?? tls.static?.operatorSecret), enabledAdvice)
  .meta({
    description:
      "Encrypts and authenticates traffic. It can be turned on or off, or changed between `auto` and `static`, while the cluster serves.",
    ...rules(
      { rule: "!(has(self.auto) && has(self.static))", message: oneAdvice },
      {
        rule: "!has(self.enabled) || self.enabled == (has(self.auto) || self.?static.?operatorSecret.orValue('') != '')",
        message: enabledAdvice,
      },
    ),
  });

export type TlsPolicy = z.infer<typeof tlsPolicy> & {
  /** The operator issues only the peer certificates. It decides that itself, so no manifest has this field. */
  autoPeers?: true;
};

/** The Secrets that `TLS.auto` makes. All but `ca` have `tls.crt`, `tls.key` and `ca.crt`. */
const issuedSecrets = (cluster: string) => ({
  ca: `${cluster}-ca`,
  peer: `${cluster}-peer-tls`,
  server: `${cluster}-server-tls`,
  operator: `${cluster}-operator-tls`,
  client: `${cluster}-client-tls`,
});

export const signerSecret = (cluster: string) => `${cluster}-signer`;

export type SecretNames = Partial<ReturnType<typeof issuedSecrets>>;

/** The Secrets that the operator makes. Users with their own certificates often have a Secret named `<cluster>-ca`. */
export const secretsIssuedFor = (cluster: string, tls: TlsPolicy = {}): (SecretNames & { ca: string }) | undefined =>
  tls.auto ? issuedSecrets(cluster) : tls.autoPeers && { ca: `${cluster}-peers-ca`, peer: `${cluster}-peers-tls` };

/** The Secrets that hold a cluster's certificates, whoever provides them. */
export function tlsSecrets(cluster: string, tls: TlsPolicy = {}): SecretNames {
  const { member, operatorSecret } = tls.static ?? {};
  return {
    peer: member?.peerSecret || undefined,
    server: member?.serverSecret || undefined,
    operator: operatorSecret || undefined,
    ...secretsIssuedFor(cluster, tls),
  };
}

export const tlsChangeRecord = z
  .object({
    to: z.string().describe("The kinds of peer and client TLS that the members are moving to, such as `auto/auto`."),
    stage: z
      .enum(["PreparingTLS", "AcceptingBoth", "SwitchingTLS", "ClientOverlap", "EndingOverlap"])
      .describe("The stage of the change."),
    since: z.string().describe("When that stage began."),
  })
  .describe("The progress of a change of `spec.TLS`.");

export type TlsChangeRecord = z.infer<typeof tlsChangeRecord>;
