/** Parses PEM leniently, and reports whether etcd, which is stricter and mounts the same bytes, could parse it too. */
import { decodeText } from "../../stores/credentials/secret-files.ts";

export interface PemBlock {
  label: string;
  der: Buffer;
}

export interface PemFile {
  blocks: PemBlock[];
  /** What would make etcd overlook a block. */
  flaw?: string;
}

function flawOf(text: string, start: number, block: string): string | undefined {
  if (text[start - 1] === "\uFEFF") return "a byte order mark";
  const onOwnLines = /^-----[^-]+-----[ \t]*\r?\n[\w+/= \t\r\n]*\n-----[^-]+-----$/.test(block);
  const alone = (text[start - 1] ?? "\n") === "\n" && /^[ \t]*(\r?\n|$)/.test(text.slice(start + block.length));
  return onOwnLines && alone ? undefined : "BEGIN or END lines that are indented or joined to other text";
}

export function readPem(bytes: Buffer): PemFile {
  const flaw = ["fffe", "feff"].includes(bytes.toString("hex", 0, 2)) ? "UTF-16 text" : undefined;
  const text = flaw ? decodeText(bytes) : bytes.toString();
  const found = [...text.matchAll(/-----BEGIN ([A-Z0-9 ]{1,40})-----([A-Za-z0-9+/=\s]*)-----END \1-----/g)];
  return {
    blocks: found.map(([, label = "", body = ""]) => ({ label, der: Buffer.from(body, "base64") })),
    flaw: flaw ?? found.map((match) => flawOf(text, match.index, match[0])).find(Boolean),
  };
}

export function writePem(blocks: PemBlock[]): Buffer {
  const lines = ({ label, der }: PemBlock) =>
    `-----BEGIN ${label}-----\n${der.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
  return Buffer.from(blocks.map(lines).join(""));
}

// OpenSSL's trust settings, in DER: a list of trusted purposes that holds serverAuth.
const trustedForServers = Buffer.from("300c300a06082b06010505070301", "hex");

/** etcd trusts any certificate in a CA file. OpenSSL trusts only roots, unless each says that it is an anchor. */
export const asTrustAnchor = ({ raw }: { raw: Buffer }): PemBlock => ({
  label: "TRUSTED CERTIFICATE",
  der: Buffer.concat([raw, trustedForServers]),
});
