/** Cuts a stream into parts through a few reused buffers, so that memory does not grow with the object. */

/** S3 allows 10,000 parts, so an object can be up to 78 GiB. */
export const partSize = 8 * 1024 * 1024;
const buffers = 3;

/**
 * Sends each full part while the next one fills, numbered from 1, and returns the bytes left over.
 * However it ends, no `send` is still running. `bytes` is valid only until its `send` settles.
 */
export async function sendFullParts(
  body: AsyncIterable<Buffer> | Buffer,
  send: (number: number, bytes: Buffer) => Promise<void>,
  size = partSize,
): Promise<{ sent: number; rest: Buffer }> {
  if (Buffer.isBuffer(body)) return { sent: 0, rest: body };
  const sending: Promise<Buffer>[] = [];
  let part: Buffer = Buffer.allocUnsafeSlow(size);
  let filled = 0;
  let sent = 0;

  async function rotate() {
    const full = part;
    const freed = send(++sent, full).then(() => full);
    // A failure is thrown later, when this promise is awaited, and must not count as an unhandled rejection until then.
    freed.catch(() => {});
    sending.push(freed);
    part = (sending.length === buffers && (await sending.shift())) || Buffer.allocUnsafeSlow(size);
    filled = 0;
  }

  try {
    for await (const chunk of body) {
      for (let offset = 0; offset < chunk.length;) {
        const copied = chunk.copy(part, filled, offset);
        offset += copied;
        filled += copied;
        if (filled === size) await rotate();
      }
    }
    await Promise.all(sending);
    return { sent, rest: part.subarray(0, filled) };
  } finally {
    await Promise.allSettled(sending);
  }
}
