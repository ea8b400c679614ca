/** Loads the X.509 library. Import it only from here, so that its polyfill is always loaded first. */
import "reflect-metadata";
import { KeyObject } from "node:crypto";

// The import is dynamic because a split bundle does not keep static imports in order.
export const x509 = await import("@peculiar/x509");

export const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

export const generateKeys = () => crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);

export const pemOf = (key: Parameters<typeof KeyObject.from>[0]) =>
  KeyObject.from(key).export({ type: "pkcs8", format: "pem" }).toString();
