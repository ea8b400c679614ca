/** Sends a seed that has restored a snapshot all that has happened since. The body's frames are the leases and then the segments. */
import { frame, framePieces, framesOf } from "../formats/frames.ts";
import { decodeLeases } from "../formats/lease-list.ts";
import { decodeSegment } from "../formats/segment.ts";
import { appendChanges } from "../replay/append.ts";
import type { Changes } from "../replay/chain.ts";
import { call, type Channel, type Handler, keepCallerWaiting } from "./channel.ts";

const untilHeader = "catch-up-until";

export async function sendCatchUp(to: Channel, { segments, until }: Changes, leases: Buffer, signal: AbortSignal) {
  async function* body() {
    yield frame(leases);
    for await (const { bytes } of segments) yield* framePieces(bytes);
  }
  (await call(to, "PUT", signal, body(), { [untilHeader]: String(until) })).resume();
}

export function catchUpReceiver(database: string, onDone: () => void): Handler {
  let isTaken = false;
  return async (request, response) => {
    const until = Number(request.headers[untilHeader]);
    if (!until) throw new Error("the seed has its snapshot already");
    // An operator that has lost its Lease may still be sending when its successor begins.
    if (isTaken) throw new Error("the seed is being sent the last writes already");
    isTaken = true;
    using _ = keepCallerWaiting(request, response);
    const frames = framesOf(request);
    async function* segments() {
      for await (const bytes of frames) yield decodeSegment(bytes, "a segment");
    }
    try {
      await appendChanges(
        database,
        { segments: segments(), until },
        decodeLeases((await frames.next()).value as Buffer),
      );
    } catch (error) {
      isTaken = false;
      throw error;
    }
    response.end(onDone);
  };
}
