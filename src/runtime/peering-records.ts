/** Reads the records in a Kopf peering object's status, and decides from them whether an operator must pause. */

/** Kopf writes the first three fields, and ignores the rest. */
export interface PeerRecord {
  priority?: number;
  /** Seconds from `lastseen` for which the record counts. */
  lifetime?: number;
  lastseen?: string;
  /** True once the peer has stopped working. */
  paused?: boolean;
  /** Shared by replicas that divide their work by Leases, and so need not pause each other. */
  deployment?: string | null;
}

export interface Peer extends PeerRecord {
  identity: string;
  priority: number;
  expires: number;
}

/** A record that cannot be read has expired. */
export function readPeers(status: Record<string, PeerRecord | null> | undefined): Peer[] {
  return Object.entries(status ?? {}).map(([identity, record]) => {
    const lastseen = String(record?.lastseen);
    // Older Kopf releases write UTC without saying so.
    const seen = Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(lastseen) ? lastseen : `${lastseen}Z`);
    const expires = seen + Number(record?.lifetime ?? 60) * 1000 || 0;
    return { ...record, identity, priority: Number(record?.priority) || 0, expires };
  });
}

/** Why an operator must pause among these live peers, if it must. */
export function reasonToPause(peers: Peer[], { priority, deployment }: Pick<Peer, "priority" | "deployment">) {
  const higher = peers.find((peer) => peer.priority > priority);
  if (higher) return { level: "info", text: `${higher.identity} has the higher priority ${higher.priority}` } as const;
  const equal = peers.find((peer) => peer.priority === priority && !(deployment && peer.deployment === deployment));
  if (!equal) return undefined;
  const text = `${equal.identity} has the same priority, ${priority}; stop one of the two, or give it another --priority`;
  return { level: "warn", text } as const;
}
