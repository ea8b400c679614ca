import { Readable } from "node:stream";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { sendFullParts } from "../../src/stores/parts.ts";

test("the parts and the remainder add up to the stream and use at most three buffers, whatever order sends finish in", async () => {
  const sendDelays = fc.array(fc.nat(4), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.uint8Array({ maxLength: 40 })),
      fc.integer({ min: 1, max: 16 }),
      sendDelays,
      async (arrays, size, delays) => {
        const chunks = arrays.map((array) => Buffer.from(array));
        const parts = [];
        const buffers = new Set();
        const send = async (number, bytes) => {
          for (let i = 0; i < delays[number % delays.length]; i++) await yieldToEventLoop();
          buffers.add(bytes);
          parts[number - 1] = Buffer.from(bytes);
        };
        const { sent, rest } = await sendFullParts(Readable.from(chunks), send, size);
        expect(parts).toHaveLength(sent);
        expect(Buffer.concat([...parts, rest])).toEqual(Buffer.concat(chunks));
        expect(buffers.size).toBeLessThanOrEqual(3);
      },
    ),
  );
});

test("a failed send stops the reading, and is thrown only once the other sends have ended", async () => {
  let closed = false;
  let running = 0;
  async function* endless() {
    try {
      for (;;) yield Buffer.alloc(4);
    } finally {
      closed = true;
    }
  }
  async function send(number) {
    if (number === 2) throw new Error("refused");
    running++;
    await yieldToEventLoop();
    running--;
  }
  await expect(sendFullParts(endless(), send, 4)).rejects.toThrow("refused");
  expect({ closed, running }).toEqual({ closed: true, running: 0 });
});
