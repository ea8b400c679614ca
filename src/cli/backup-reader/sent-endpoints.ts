/** A member's address and credentials, as they travel in JSON to the plugin's Pod. */
import type { Endpoint } from "../../etcd/connection.ts";
import { Login } from "../../etcd/login.ts";

export type SentEndpoint = Omit<Endpoint, "login"> & { login?: ReturnType<Login["credentials"]> };

export const sentEndpoint = (member: Endpoint): SentEndpoint => ({ ...member, login: member.login?.credentials() });

export const receivedEndpoint = ({ login, ...member }: SentEndpoint): Endpoint => ({
  ...member,
  login: login && new Login(...login),
});
