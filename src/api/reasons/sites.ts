/** The reasons that concern `spec.site`. */

export const sites = {
  PrimarySite: ["This site is the primary."],
  Standby: ["Another site is the primary, so this one runs no members and its backups store nothing."],
  JoiningSites: ["The operator is finding out from the store which site is the primary."],
  StandbyAble: ["A standby site has what it needs to take over."],
  AwaitingOtherSite: ["This site's spec asks for a switchover, which begins once the other site's does too."],
  BothPrimary: [
    "Two sites each name themselves as the primary. The one that is the primary goes on serving.",
    "set spec.site.primary to the same name at both sites",
  ],
  SwitchingOver: ["The primary is handing over to another site, or this site is taking over."],
  Replaced: ["Another site has become the primary, so this one refuses clients and stops its members."],
  NoStandby: [
    "No other site has reported lately, so none could take over.",
    "apply the EtcdCluster and its EtcdBackup at the other site, and see the status there",
  ],
  StandbyUnable: ["The standby site cannot take over.", "run kubectl etcd doctor at that site"],
  PrimarySilent: [
    "The primary site has stopped reporting.",
    "check that site and its way to the store; if it is gone, run kubectl etcd promote",
  ],
  PrimaryLost: [
    "The store names this site as the primary, but the site has no data.",
    "bring its PVCs back or, to start from the newest backup, run kubectl etcd promote",
  ],
  NothingStored: [
    "The store does not yet hold the primary's data and Secrets.",
    "run kubectl etcd doctor at the primary site",
  ],
  SiteBackupUnfit: [
    "The EtcdBackup in spec.site.backupName cannot connect the sites.",
    "give it this etcdCluster, continuous, encryption and includeCluster, and an object store that both sites reach",
  ],
  SiteNameTaken: ["Another site has this site's name.", "give each site its own spec.site.name"],
  SiteConflict: [
    "The backup's path belongs to a cluster that this one is no site of.",
    "give the backup a path of its own or, to make this site a standby, delete this EtcdCluster with its PVCs and create it again",
  ],
  SiteDiffers: [
    "The standby's spec or Secrets differ from the primary's in a way that clients would notice.",
    "apply the same manifests at both sites",
  ],
  UsersDiffer: [
    "The primary has EtcdUsers that the standby lacks, so their logins would end.",
    "apply them at the standby site, or delete them at the primary",
  ],
  ReleaseDiffers: [
    "The standby would run a newer minor version of etcd than the primary, so there would be no way back.",
    "give both sites the same spec.version, and let the primary finish its upgrade",
  ],
  TakeoverFailed: [
    "A site could not restore the primary's data, and keeps trying.",
    "mend the cause or, if no site serves, run kubectl etcd promote --force at either site to start from the newest data that can be read",
  ],
  SiteLeftOut: [
    "spec.site is gone, but this is not the only site, so the operator goes on as before.",
    "put spec.site back, or delete the EtcdCluster at the standby site",
  ],
} as const;
