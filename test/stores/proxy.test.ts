import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { proxyVariables } from "../../src/stores/http-agents.ts";

async function serverNamed(name) {
  const server = http.createServer((_, response) => response.end(name));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test.each([
  ["127.0.0.0/8", "127.0.0.1", "store"],
  ["10.0.0.0/8, 127.0.0.1/32", "127.0.0.1", "store"],
  ["10.0.0.0/8,127.0.0.0/99,fd00::/8", "127.0.0.1", "proxy"],
  ["Corp.Test", "minio.corp.test", "store"],
  ["other .corp.test", "minio.corp.test", "store"],
  ["corp.test", "notcorp.test", "proxy"],
  ["", "127.0.0.1", "proxy"],
])("with NO_PROXY=%j, a request to %s reaches the %s", async (NO_PROXY, host, reached) => {
  const [store, proxy] = [await serverNamed("store"), await serverNamed("proxy")];
  const url = `http://${host}:${store}`;
  const lookup = (_name, _options, found) => found(null, [{ address: "127.0.0.1", family: 4 }]);
  const agent = new http.Agent({
    lookup,
    proxyEnv: proxyVariables({ HTTP_PROXY: `127.0.0.1:${proxy}`, NO_PROXY }, url),
  });

  const [response] = await once(http.get(url, { agent }), "response");

  expect(await text(response)).toBe(reached);
});
