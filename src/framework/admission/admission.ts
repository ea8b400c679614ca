/** Serves the validate and mutate handlers over TLS, and keeps their certificates and configurations in place. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import { json } from "node:stream/consumers";
import { close, listen } from "../../runtime/http-endpoints.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import { messageOf } from "../../runtime/kube/errors.ts";
import { InterruptibleSleep, sleep } from "../../runtime/time.ts";
import { isWebhook } from "../handlers/declaration.ts";
import { domainOf } from "../handlers/essence.ts";
import type { Host } from "../handlers/host.ts";
import type { HandlerRegistry } from "../handlers/registry.ts";
import { issue, loadOrCreateCA } from "./certificates.ts";
import { type AdmissionRequest, review } from "./review.ts";
import {
  type AdmissionOptions,
  configurations,
  hostOf,
  type Webhook,
  webhookManifest,
  webhooksOf,
} from "./webhooks.ts";

const recheckInterval = 30_000;
/** A review holds the old and the new object, of up to 3 MiB each. */
const largestReview = 8 * 1024 * 1024;

export class Admission {
  readonly #host: Host;
  readonly #handlerRegistry: HandlerRegistry;
  readonly #options: AdmissionOptions;
  readonly #webhooks: Webhook[];
  readonly #server: Server;
  readonly #changed = new InterruptibleSleep();
  #ca = "";
  /**
   * Whether the webhook configurations point to this process. Only the process that may run handlers registers them.
   */
  #registered = false;

  constructor(host: Host, handlerRegistry: HandlerRegistry, options: AdmissionOptions) {
    this.#host = host;
    this.#handlerRegistry = handlerRegistry;
    this.#options = options;
    this.#webhooks = webhooksOf(handlerRegistry.handlers.filter(isWebhook));
    this.#server = createServer({ requestTimeout: 30_000 }, (request, response) => {
      this.#answer(request, response).catch((error) => response.writeHead(400).end(`${messageOf(error)}\n`));
    });
    handlerRegistry.onDiscovery(this.#changed.wake);
  }

  async start(signal: AbortSignal): Promise<void> {
    const client = this.#host.client.withSignal(signal);
    await this.#refreshCertificate(client);
    await listen(this.#server, this.#options);
    if (signal.aborted) return close(this.#server);
    this.#host.leadership.assign(this.#host.lease, (term) => this.#register(term, signal));
    void this.#keepCertificateCurrent(client, signal);
  }

  /** Removes the webhooks that must not outlive this process, and stops serving. */
  async stop(): Promise<void> {
    const persistent = this.#webhooks.filter(
      ({ handlers }) => handlers[0].persistent ?? Boolean(this.#options.service),
    );
    if (this.#registered && persistent.length < this.#webhooks.length) {
      await this.#configure(this.#host.client.withSignal(AbortSignal.timeout(2000)), persistent).catch((error) =>
        this.#host.log.warn(`cannot remove the webhook configurations: ${messageOf(error)}`),
      );
    }
    close(this.#server);
  }

  async #refreshCertificate(client: KubeClient): Promise<void> {
    const { name, namespace } = this.#host;
    const hostname = hostOf(this.#options, namespace);
    const ca = await loadOrCreateCA(client, { name: `${name}-admission-ca`, namespace });
    if (ca.cert === this.#ca) return;
    this.#server.setSecureContext(await issue(ca, hostname));
    this.#ca = ca.cert;
    this.#changed.wake();
  }

  async #keepCertificateCurrent(client: KubeClient, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await sleep(recheckInterval, signal);
      await this.#refreshCertificate(client).catch((error) => {
        if (!signal.aborted) this.#host.log.warn(`cannot check the admission CA: ${messageOf(error)}`);
      });
    }
  }

  async #register(term: AbortSignal, stopping: AbortSignal): Promise<void> {
    const client = this.#host.client.withSignal(term);
    this.#registered = true;
    while (!term.aborted) {
      try {
        await this.#configure(client, this.#webhooks);
        await this.#changed.sleep(recheckInterval, term);
      } catch (error) {
        if (!term.aborted) this.#host.log.error(`cannot register the webhooks: ${messageOf(error)}`);
        await sleep(recheckInterval / 6, term);
      }
    }
    this.#registered = stopping.aborted;
  }

  async #configure(client: KubeClient, webhooks: Webhook[]): Promise<void> {
    const { name, namespace } = this.#host;
    const metadata = { name: `${namespace}.${domainOf(name)}` };
    const setting = { host: this.#host, options: this.#options, ca: this.#ca, served: this.#handlerRegistry.served };
    for (const [kind, resource] of Object.entries(configurations)) {
      const ofKind = webhooks.filter(({ handlers }) => handlers[0].kind === kind);
      const manifests = ofKind.map((webhook) => webhookManifest(webhook, setting));
      if (manifests.length === 0) await client.delete(resource, { metadata });
      else await client.patch(resource, metadata, { metadata, webhooks: manifests }, { type: "apply" });
    }
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const name = request.url?.split("?")[0]?.split("/").at(-1);
    const webhook = this.#webhooks.find((one) => one.name === name);
    if (!webhook || request.method !== "POST") return void response.writeHead(404).end("no such webhook\n");
    if (!(Number(request.headers["content-length"]) <= largestReview)) {
      return void response
        .writeHead(413, { connection: "close" })
        .end("a review needs a Content-Length of 8 MiB at most\n");
    }
    const { request: asked } = (await json(request)) as { request?: AdmissionRequest };
    if (!asked?.uid) throw new Error("the body is not an AdmissionReview");
    const abandoned = new AbortController();
    response.on("close", () => abandoned.abort());
    const answer = await review(this.#host, webhook.handlers, asked, abandoned.signal);
    const body = JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: answer });
    response.writeHead(200, { "content-type": "application/json" }).end(body);
  }
}
