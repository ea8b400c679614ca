/** What an EtcdBackup's status says about the copies that it holds of a cluster's data. */
export interface KnownBackup {
  name: string;
  /** It stores changes between its snapshots, and its status reports them only every few seconds. */
  continuous: boolean;
  /** The newest revision that it reports, which may be from before a rebuild. Absent if it reports none of this data. */
  revision?: number;
  /** The lineage under which it stores this data. A backup of `etcdEndpoints` uses the cluster ID. */
  lineage?: string;
}
