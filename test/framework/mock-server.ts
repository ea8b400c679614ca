// A loopback stand-in for the API server, for the faults that a real one cannot be made to show.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { pino } from "pino";
import { onTestFinished, vi } from "vitest";
import { merged } from "../../src/framework/handlers/json.ts";
import { Operator } from "../../src/framework/index.ts";

export const silent = pino({ level: "silent" });
export const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });
export const pod = (name, resourceVersion, more = {}) => ({
  metadata: { namespace: "ns", name, uid: name, resourceVersion: String(resourceVersion), ...more },
});

/** `answer` gets each call, with `json(code, body, headers)` and `send(type, object)` to reply by. */
export async function mockServer(answer, tls?) {
  const calls = [];
  const sockets = new Set();
  const receive = async (request, response) => {
    const url = new URL(request.url, "http://mock");
    const call = {
      request,
      response,
      method: request.method,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      body: JSON.parse((await text(request).catch(() => "")) || "null"),
      json: (code, body, headers = {}) => response.writeHead(code, headers).end(JSON.stringify(body)),
      list: (items, resourceVersion, more = {}) =>
        call.json(200, { items, metadata: { resourceVersion: String(resourceVersion), ...more } }),
      send: (type, object) => response.write(`${JSON.stringify({ type, object })}\n`),
    };
    sockets.add(request.socket);
    calls.push(call);
    answer(call, calls.length);
  };
  const listener = (request, response) => void receive(request, response);
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  return {
    url,
    calls,
    sockets,
    operator(options = {}) {
      const operator = new Operator({ name: "tester", namespace: "ns", log: silent, ...options });
      if (!options.kubeConfig) operator.onLogin(() => ({ server: url }));
      onTestFinished(() => operator.stop());
      return operator;
    },
  };
}

/**
 * Stores objects by plural, with watches and compare-and-swap. It ignores the clients whose user agent is in `cutOff`,
 * sends those in `lagging` only the changes of Leases, and refuses to write the names in `refusals`.
 */
export async function storingServer(initial = {}) {
  const [cutOff, lagging] = [new Set(), new Set()];
  const changes = [];
  const watchers = [];
  const agentOf = ({ request }) => request.headers["user-agent"];
  const get = (plural, name) =>
    changes.findLast((change) => change.plural === plural && change.object.metadata.name === name)?.object;

  const isSelected = ({ query }, { metadata }) =>
    [undefined, `metadata.name=${metadata.name}`].includes(query.fieldSelector);

  function catchUp() {
    for (const watcher of watchers) {
      if (cutOff.has(agentOf(watcher.call)) || (lagging.has(agentOf(watcher.call)) && watcher.plural !== "leases"))
        continue;
      for (const { plural, object } of changes.slice(watcher.position))
        if (plural === watcher.plural && isSelected(watcher.call, object)) watcher.call.send("MODIFIED", object);
      watcher.position = changes.length;
    }
  }

  function put(plural, { metadata, ...rest }) {
    const object = { ...rest, metadata: { ...metadata, resourceVersion: String(changes.length + 1) } };
    changes.push({ plural, object });
    catchUp();
    return object;
  }

  for (const [plural, objects] of Object.entries(initial)) for (const object of objects) put(plural, object);
  const refusals = new Set();
  const server = await mockServer((call) => {
    const { method, path, query, body, json, list } = call;
    if (cutOff.has(agentOf(call))) return;
    const [, plural, name = body?.metadata?.name] = /\/v1\w*\/(?:namespaces\/ns\/)?(\w+)(?:\/(.+))?$/.exec(path);
    if (query.watch) return watchers.push({ call, plural, position: Number(query.resourceVersion) }) && catchUp();
    const names = new Set(
      changes.filter((change) => change.plural === plural).map(({ object }) => object.metadata.name),
    );
    if (!name)
      return list(
        [...names].map((each) => get(plural, each)).filter((object) => isSelected(call, object)),
        changes.length,
      );
    const stored = get(plural, name);
    if (method === "GET") return stored ? json(200, stored) : json(404, { reason: "NotFound" });
    if (body.metadata.resourceVersion !== stored?.metadata.resourceVersion) return json(409, { reason: "Conflict" });
    if (refusals.has(name)) return json(403, { reason: "Forbidden", message: "denied by policy" });
    json(200, put(plural, method === "PATCH" ? merged(stored, body) : body));
  });
  return { ...server, cutOff, lagging, refusals, catchUp, get, put };
}
