// These tests send nothing even if the guard is broken: they wrap stubs, and never call the real functions.
import { execFileSync } from "node:child_process";
import dgram from "node:dgram";
import dns from "node:dns";
import net from "node:net";
import { expect, test, vi } from "vitest";
import { guardedConnect, guardedLookup, refusals } from "./guard.ts";

test.each([
  [[{ host: "192.0.2.1", port: 80 }]],
  [[[{ host: "2001:db8::1", port: 80 }, null]]],
  [[{ host: "192.0.2.1", port: 80, lookup() {} }]],
  [[80, "store.example"]],
  [[80, "127.0.0.1.example"]],
])("connect(...%j) is refused before it begins", (given) => {
  const connect = vi.fn();

  expect(() => guardedConnect(connect)(...given)).toThrow("only loopback");
  expect(connect).not.toHaveBeenCalled();
  expect(refusals.splice(0)).toHaveLength(1);
});

test.each([[[80]], [[80, "127.1.2.3"]], [[{ host: "::1", port: 80 }]], [[{ host: "localhost" }]], [[{ path: "x" }]]])(
  "connect(...%j) goes through",
  (given) => {
    const connect = vi.fn();
    guardedConnect(connect)(...given);
    expect(connect).toHaveBeenCalledWith(...given);
  },
);

test("a name is not looked up", () => {
  const lookup = vi.fn();

  expect(() => guardedLookup(lookup)("store.example")).toThrow("only loopback");
  expect(lookup).not.toHaveBeenCalled();
  expect(refusals.splice(0)).toEqual(["to look up store.example"]);
});

test("a caller's own resolver cannot lead outside", () => {
  const done = vi.fn();
  const lookup = (_name, _options, found) => found(null, [{ address: "127.0.0.1" }, { address: "192.0.2.1" }]);

  guardedConnect((options) => options.lookup(options.host, {}, done))({ host: "store.example", lookup });

  expect(done.mock.calls[0][0].message).toContain("only loopback");
  expect(refusals.splice(0)).toHaveLength(1);
});

test("the guard is in place in this process and in those that it starts", () => {
  const guarded = [Reflect.get(net.Socket.prototype, "connect"), Reflect.get(dgram.Socket.prototype, "send")];
  const resolvers = [dns.lookup, dns.promises.lookup, dns.resolve4, new dns.promises.Resolver().resolveTxt];
  const inChild = execFileSync(process.execPath, ["-p", "String(net.Socket.prototype.connect)"], { encoding: "utf8" });

  for (const source of [...guarded, ...resolvers, inChild]) expect(String(source)).toContain("refusal(");
});
