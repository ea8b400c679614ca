/** The one way to the X.509 library. */
import "reflect-metadata";
import { KeyObject } from "node:crypto";

// It needs the polyfill first, and a split bundle does not keep static imports in order.
export const x509 = await import("@peculiar/x509");

export const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

export const generateKeys = () => crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);

export const pemOf = (key: Parameters<typeof KeyObject.from>[0]) =>
  KeyObject.from(key).export({ type: "pkcs8", format: "pem" }).toString();
