/** One operator: its connection, caches, controllers and handlers, and the order in which they start and stop. */
import { randomBytes } from "node:crypto";
import type { Server } from "node:http";
import { hostname } from "node:os";
import { type Logger, pino } from "pino";
import { Registry } from "prom-client";
import type { Cache } from "../runtime/cache.ts";
import { type Controller, type ControllerOptions, ReconcileLoop } from "../runtime/controller.ts";
import { type Occurrence, Recorder } from "../runtime/events.ts";
import { type Address, close, healthServer, listen } from "../runtime/http-endpoints.ts";
import { clientOf, type KubeClient } from "../runtime/kube/client.ts";
import {
  type Credentials,
  defaultNamespace,
  type KubeConfig,
  loadKubeConfig,
  loginWith,
} from "../runtime/kube/config.ts";
import { checkNamespaces } from "../runtime/kube/namespaces.ts";
import type { KubeObject } from "../runtime/kube/objects.ts";
import type { Resource } from "../runtime/kube/resources.ts";
import { ApiServer } from "../runtime/kube/server.ts";
import { Leadership } from "../runtime/leadership.ts";
import { createMetrics, type Metrics } from "../runtime/metrics.ts";
import type { PeeringOptions } from "../runtime/peering.ts";
import { type ScopedWatch, scopedWatch } from "../runtime/scoped-watch.ts";
import type { Shares } from "../runtime/shares.ts";
import { aborted, settlesWithin } from "../runtime/time.ts";
import type { CacheOptions } from "../runtime/watch.ts";
import type { Admission } from "./admission/admission.ts";
import type { AdmissionOptions } from "./admission/webhooks.ts";
import { type CustomResource, isCustomResource } from "./custom-resource.ts";
import { isWebhook } from "./handlers/declaration.ts";
import type { Schema } from "./handlers/filters.ts";
import type { HandlerSettings, Host } from "./handlers/host.ts";
import type { AnyObject, Handlers } from "./handlers/options.ts";
import { HandlerRegistry } from "./handlers/registry.ts";
import type { Selector } from "./handlers/selectors.ts";
import { type RetryOptions, runHook } from "./retry.ts";

export interface OperatorOptions extends HandlerSettings {
  /** Goes into metrics, Events, annotations and the finalizer. Changing it makes every object new to its handlers. */
  name: string;
  /** By default, what `loadKubeConfig()` finds. */
  kubeConfig?: KubeConfig;
  log?: Logger;
  /** Identifies this process in Leases and peering, and must be unique. The Pod's name is a good choice. */
  identity?: string;
  /** Where Leases live and handlers look; by default that of the kubeconfig's context. */
  namespace?: string;
  /** Milliseconds that a call to the API server may take; 30 s by default. */
  requestTimeout?: number;
  /** Milliseconds after which a standby takes over from a holder that was killed; 15 s by default. */
  leaseDuration?: number;
  registry?: Registry;
  peering?: PeeringOptions;
  admission?: AdmissionOptions;
}

type LoginHook = () => Credentials | undefined | Promise<Credentials | undefined>;

export class Operator {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly registry: Registry;
  /** For paths that belong to no resource, such as `/version`. */
  readonly server: ApiServer;
  readonly #options: OperatorOptions;
  readonly #identity: string;
  readonly #metrics: Metrics;
  readonly #recorder: Recorder;
  readonly #leadership: Leadership;
  readonly #handlerRegistry = new HandlerRegistry();
  readonly #customResources = new Set<CustomResource>();
  readonly #watches: Pick<ScopedWatch<KubeObject>, "run" | "synced">[] = [];
  readonly #startup: (() => Promise<void>)[] = [];
  readonly #cleanup: (() => Promise<void>)[] = [];
  readonly #logins: LoginHook[] = [];
  readonly #probes = new Map<string, () => unknown>();
  readonly #stopping = new AbortController();
  #phase: "declaring" | "hooks" | "syncing" | "ready" = "declaring";
  #kubeConfig?: KubeConfig;
  #endpoints?: { address: Address; server: Server };
  #admission?: Admission;
  #stopped?: Promise<void>;

  constructor(options: OperatorOptions) {
    const { name, requestTimeout, namespaces, clusterWide } = options;
    if (namespaces) checkNamespaces(namespaces);
    if (namespaces && clusterWide)
      throw new Error("an operator is either cluster-wide or has a list of namespaces; choose one");
    this.#options = options;
    this.#kubeConfig = options.kubeConfig;
    this.#identity = options.identity || `${hostname()}-${randomBytes(3).toString("hex")}`;
    this.log = options.log ?? pino();
    this.registry = options.registry ?? new Registry();
    this.#metrics = createMetrics(name, this.registry);
    this.server = new ApiServer(() => this.#login(), {
      name,
      timeout: requestTimeout,
      onResponse: (method, code) => this.#metrics.requests.inc({ method, code }),
    });
    this.client = clientOf(this.server);
    this.#recorder = new Recorder(this.client, this.log, { component: name, host: this.#identity });
    this.#leadership = new Leadership(this, this.#metrics);
  }

  /** Declares handlers for the resources that `selector` means. The schema checks each object, and types its body. */
  on<Body>(selector: Selector, schema: Schema<Body>): Handlers<Omit<Body, "metadata"> & KubeObject>;
  on<Body extends KubeObject>(resource: Resource<Body>): Handlers<Body>;
  on(selector: Selector): Handlers<AnyObject>;
  on(selector: Selector, schema?: Schema): unknown {
    if (!isCustomResource(selector)) return this.#handlerRegistry.on(selector, schema);
    const { group, version, plural } = selector;
    this.#customResources.add(selector);
    return this.#handlerRegistry.on({ group, version, plural }, schema ?? selector.schema);
  }

  /** The kinds that `on` was given and that this operator defines, each with its CRD. */
  get customResources(): CustomResource[] {
    return [...this.#customResources];
  }

  /** The served resources that the handlers select. It is empty until the operator has started. */
  get handledResources(): Resource[] {
    return this.#handlerRegistry.resources;
  }

  cache<T extends KubeObject>(resource: Resource<T>, options: CacheOptions<NoInfer<T>> = {}): Cache<T> {
    this.#checkNotStarted(`the cache of ${resource.plural}`);
    const watch = scopedWatch(this, resource, options);
    this.#watches.push(watch);
    return watch.store;
  }

  /** The controller runs once every cache is filled, while its Lease is held and no peer pauses this process. */
  controller<T extends KubeObject>(options: ControllerOptions<T>): Controller {
    this.#checkNotStarted(`the controller "${options.name}"`);
    const loop = new ReconcileLoop(options, this.log, this.#metrics);
    const { lease } = options;
    this.#leadership.assign(typeof lease === "object" ? lease.lease : lease, (term) => loop.run(term));
    return loop;
  }

  /**
   * A Lease that replicas hold together, each for a part of the objects. A process with another `scope` would see
   * other objects, so it waits until the Lease is free.
   */
  shares(lease: string, scope = ""): Shares {
    return this.#leadership.share(lease, scope);
  }

  /** Posts an Event in the background. Repeats are merged, and a flood is dropped. */
  record(object: KubeObject, occurrence: Occurrence): void {
    this.#recorder.record(object, occurrence);
  }

  /** Runs before anything is watched. Its final failure stops the operator. */
  onStartup(hook: (signal: AbortSignal) => unknown, options: RetryOptions = {}): void {
    const { signal } = this.#stopping;
    this.#startup.push(() => runHook(() => hook(signal), options, this.log, signal));
  }

  /** Runs when work has stopped and the Leases are released. */
  onCleanup(hook: () => unknown, options: RetryOptions = {}): void {
    this.#cleanup.push(() => runHook(hook, options, this.log));
  }

  /** Its result shows in `/healthz`, which fails if it throws. */
  onProbe(id: string, probe: () => unknown): void {
    this.#probes.set(id, probe);
  }

  /** Replaces the kubeconfig. It runs again when its credentials expire or are rejected. */
  onLogin(hook: LoginHook): void {
    this.#logins.push(hook);
  }

  /** Serves `/healthz`, `/readyz` and `/metrics` from the start. */
  serve(address: Address): void {
    const ready = () => this.#phase === "ready" && !this.#stopping.signal.aborted;
    this.#endpoints = { address, server: healthServer({ ready, probes: this.#probes, registry: this.registry }) };
  }

  /** Works until SIGTERM, SIGINT or `stop()`. The same signal again ends the process at once. */
  async run(): Promise<void> {
    const stop = () => void this.stop();
    process.once("SIGTERM", stop).once("SIGINT", stop);
    try {
      await Promise.race([this.#start(this.#stopping.signal), aborted(this.#stopping.signal)]);
      await aborted(this.#stopping.signal);
    } finally {
      await this.stop();
      process.off("SIGTERM", stop).off("SIGINT", stop);
    }
  }

  /** Resolves when the startup hooks are done and the caches are filled, or the operator is stopped. */
  async start(): Promise<void> {
    try {
      await this.#start(this.#stopping.signal);
    } catch (error) {
      if (this.#stopping.signal.aborted) return;
      await this.stop();
      throw error;
    }
  }

  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  async #start(signal: AbortSignal): Promise<void> {
    if (this.#phase !== "declaring") throw new Error("an operator starts only once; make a new one");
    this.#phase = "hooks";
    if (this.#endpoints) await listen(this.#endpoints.server, this.#endpoints.address);
    for (const hook of this.#startup) await hook();
    this.#phase = "syncing";
    const kubeConfig = this.#logins.length > 0 ? this.#kubeConfig : await this.#loadKubeConfig();
    const namespace = this.#options.namespace ?? (kubeConfig ? defaultNamespace(kubeConfig) : "default");
    const { server, log, client } = this;
    const record = this.record.bind(this);
    const host: Host = {
      ...this.#options,
      namespace,
      server,
      log,
      client,
      record,
      metrics: this.#metrics,
      leadership: this.#leadership,
    };

    for (const watch of this.#watches) void watch.run(signal);
    await this.#handlerRegistry.start(host, signal);
    await settlesWithin(Infinity, Promise.all(this.#watches.map(({ synced }) => synced)), signal);
    signal.throwIfAborted();
    await this.#startAdmission(host, signal);
    signal.throwIfAborted();

    const { name, leaseDuration, clusterWide } = this.#options;
    const peering = this.#options.peering && {
      ...this.#options.peering,
      clusterWide: this.#options.peering.clusterWide ?? clusterWide,
    };
    this.#leadership.start({ name, namespace, identity: this.#identity, leaseDuration, peering }, signal);
    this.#phase = "ready";
  }

  async #startAdmission(host: Host, signal: AbortSignal): Promise<void> {
    const webhook = this.#handlerRegistry.handlers.find(isWebhook);
    if (!webhook) return;
    if (!this.#options.admission) {
      throw new Error(
        `the API server must be able to reach the ${webhook.kind} handler "${webhook.id}": ` +
          "pass --webhook-service or --webhook-url, or set the operator's admission option",
      );
    }
    // The certificate library is loaded only by an operator that has webhooks.
    const { Admission } = await import("./admission/admission.ts");
    this.#admission = new Admission(host, this.#handlerRegistry, this.#options.admission);
    await this.#admission.start(signal);
  }

  async #stop(): Promise<void> {
    this.#stopping.abort();
    // Remove our webhooks before releasing the Lease, since the next leader registers its own under the same name.
    await this.#admission?.stop();
    await this.#leadership.resign();
    for (const hook of this.#cleanup) await hook().catch((err) => this.log.error({ err }, "a cleanup hook failed"));
    await settlesWithin(1000, this.#recorder.flushed());
    if (this.#endpoints) close(this.#endpoints.server);
    this.server.closeIdleConnections();
  }

  async #login(): Promise<Credentials> {
    if (this.#logins.length === 0) return loginWith(await this.#loadKubeConfig());
    for (const login of this.#logins) {
      const credentials = await login();
      if (credentials) return credentials;
    }
    throw new Error("no login hook gave credentials");
  }

  async #loadKubeConfig(): Promise<KubeConfig> {
    return (this.#kubeConfig ??= await loadKubeConfig());
  }

  #checkNotStarted(what: string): void {
    if (this.#phase === "syncing" || this.#phase === "ready")
      throw new Error(`declare ${what} before the operator starts`);
  }
}
