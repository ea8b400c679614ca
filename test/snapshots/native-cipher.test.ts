import { randomBytes } from "node:crypto";
import { chacha20poly1305 as original } from "@noble/ciphers/chacha.js";
import { expect, test } from "vitest";
import { chacha20poly1305 } from "../../src/snapshots/formats/native-cipher.ts";

const [key, nonce] = [randomBytes(32), randomBytes(12)];

test.each([0, 1, 16, 65_536])("%i bytes are sealed and opened as by the cipher that this one replaces", (size) => {
  const plaintext = randomBytes(size);
  const sealed = original(key, nonce).encrypt(plaintext);
  expect(Buffer.compare(chacha20poly1305(key, nonce).encrypt(plaintext), sealed)).toBe(0);
  expect(Buffer.compare(chacha20poly1305(key, nonce).decrypt(sealed), plaintext)).toBe(0);
});

test("a changed byte, a short tag and a wrong key or nonce are all refused", () => {
  const sealed = chacha20poly1305(key, nonce).encrypt(randomBytes(20));
  const empty = chacha20poly1305(key, nonce).encrypt(new Uint8Array());
  const changed = [...sealed.keys()].map((at) => sealed.with(at, sealed[at] ^ 1));
  for (const damaged of [...changed, sealed.subarray(1), empty.subarray(0, 12), new Uint8Array()])
    expect(() => chacha20poly1305(key, nonce).decrypt(damaged)).toThrow(/authenticat/);
  expect(() => chacha20poly1305(randomBytes(32), nonce).decrypt(sealed)).toThrow(/authenticat/);
  expect(() => chacha20poly1305(key, randomBytes(12)).decrypt(sealed)).toThrow(/authenticat/);
});
