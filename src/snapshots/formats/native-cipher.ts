/**
 * ChaCha20-Poly1305 from OpenSSL. The bundle gives this to age-encryption in place of its own cipher, which is written
 * in JavaScript and takes about ten times as long.
 */
import { createCipheriv, createDecipheriv, createSecretKey, type KeyObject } from "node:crypto";

const algorithm = "chacha20-poly1305";
const authTagLength = 16;

/** age asks for a new cipher for every 64 KiB, and importing the key each time would cost more than a tenth of the work. */
const imported = new WeakMap<Uint8Array, KeyObject>();

function keyObjectOf(key: Uint8Array): KeyObject {
  const object = imported.get(key) ?? createSecretKey(key);
  imported.set(key, object);
  return object;
}

export const chacha20poly1305 = (key: Uint8Array, nonce: Uint8Array) => ({
  encrypt(plaintext: Uint8Array): Uint8Array {
    const cipher = createCipheriv(algorithm, keyObjectOf(key), nonce, { authTagLength });
    return Buffer.concat([cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
  },

  /** Throws, and returns nothing, if the ciphertext fails authentication. */
  decrypt(sealed: Uint8Array): Uint8Array {
    const decipher = createDecipheriv(algorithm, keyObjectOf(key), nonce, { authTagLength });
    const plaintext = decipher.setAuthTag(sealed.subarray(-authTagLength)).update(sealed.subarray(0, -authTagLength));
    decipher.final();
    return plaintext;
  },
});
