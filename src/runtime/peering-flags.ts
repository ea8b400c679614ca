import type { PeeringOptions } from "./peering.ts";

export interface PeeringFlags {
  peering?: string;
  priority?: number;
  dev?: boolean;
  standalone?: boolean;
}

/** Reads Kopf's four flags. With `optIn`, peering is off unless one of the first three is given. */
export function peeringFromFlags(
  { peering: name, priority, dev, standalone }: PeeringFlags,
  { clusterWide, optIn }: { clusterWide?: boolean; optIn?: boolean } = {},
): PeeringOptions | undefined {
  const asked = name !== undefined || priority !== undefined || dev;
  if (standalone && asked) {
    throw new Error("--standalone turns peering off, so it cannot go with --peering, --priority or --dev");
  }
  if (priority !== undefined && !Number.isInteger(priority)) throw new Error("--priority must be a whole number");
  if (name === "") throw new Error("--peering needs the name of a peering object, such as default");
  return standalone || (optIn && !asked) ? undefined : { name, priority, dev, clusterWide };
}
