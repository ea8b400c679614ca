// Helpers for scenarios in which an application connects with the Secret of an EtcdUser.
import assert from "node:assert/strict";
import type { Json } from "../lab/api.ts";
import { apiVersion, conditionOf, dial, eventually } from "../support/index.ts";
import { Objects } from "../support/objects.ts";

/** The contents of an EtcdUser's Secret. */
export type Files = Record<string, string>;

export const readwrite = (prefix: string) => [{ prefix, access: "readwrite" }];

export const applyUser = (ns: Objects, name: string, spec: object, metadata: object = {}) =>
  ns.apply({ apiVersion, kind: "EtcdUser", metadata: { name, ...metadata }, spec });

/** Waits for the reason of the condition `Ready`, as of the last edit. */
export function userIs(ns: Objects, name: string, reason = "Granted", interval?: number): Promise<Json> {
  async function check() {
    const user = await ns.get("etcdusers", name);
    const isCurrent = user.status?.observedGeneration === user.metadata.generation;
    assert.ok(isCurrent && conditionOf(user, "Ready").reason === reason, `${name}: ${JSON.stringify(user.status)}`);
    return user;
  }
  return eventually(check, { interval });
}

export async function filesOf(ns: Objects, secret: string): Promise<Files> {
  const { data } = (await ns.get("secrets", secret)) ?? assert.fail(`there is no Secret ${secret}`);
  return Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, atob(value)]));
}

export async function createUser(ns: Objects, name: string, spec: object, metadata?: object): Promise<Files> {
  await applyUser(ns, name, spec, metadata);
  await userIs(ns, name);
  return filesOf(ns, name);
}

export interface Endpoint {
  url: URL;
  /** The Service's host:port, because tests do not use the cluster's DNS. */
  address: string;
}

export function endpointsIn({ endpoints = "" }: Files): Promise<Endpoint[]> {
  async function resolve(url: URL): Promise<Endpoint> {
    const [name = "", namespace = ""] = url.hostname.split(".");
    const { address } = await dial(await new Objects(namespace).get("services", name), Number(url.port));
    return { url, address };
  }
  return Promise.all(endpoints.split(",").map((url) => resolve(new URL(url))));
}
