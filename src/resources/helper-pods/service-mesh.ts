/** Labels and annotations that Istio and Linkerd read. Neither is needed where a Pod works beside their sidecar. */

/** For a Pod that uses no network. A sidecar would only delay it, and use up its namespace's quota. */
export const withoutSidecar = {
  labels: { "sidecar.istio.io/inject": "false" },
  annotations: { "linkerd.io/inject": "disabled" },
};

const inboundExclusions = ["traffic.sidecar.istio.io/excludeInboundPorts", "config.linkerd.io/skip-inbound-ports"];

/** An init container runs before the mesh's proxy does, so traffic to its port must not be redirected to the proxy. */
export const bypassMesh = (port: number, annotations: Record<string, string> = {}) => ({
  ...annotations,
  ...Object.fromEntries(inboundExclusions.map((key) => [key, [annotations[key], port].filter(Boolean).join(",")])),
});
