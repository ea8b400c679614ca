/** The reasons that concern an import. */

export const imports = {
  Importing: ["The cluster's members are joining the source."],
  AwaitingCutover: [
    "The client Service serves the source's data. Move the clients to it, and set spec.import.cutover.",
  ],
  CuttingOver: ["The source's members are being removed."],
  BackingOut: ["The EtcdCluster is being deleted, so its members are leaving the source."],
  Imported: ["The import has finished, and the source's old members can be stopped."],
  SourceUnreachable: [
    "The operator cannot reach a member of the source.",
    "correct spec.import.endpoints and clientTLSSecret, and let the operator's Pod reach them",
  ],
  SourceUnhealthy: ["The source lacks quorum or a member, or has an alarm.", "repair the source"],
  SourceUnsuitable: [
    "The source cannot be joined with this spec.",
    "change the field that the message names, or set spec.import.method to Copy",
  ],
  SourceTaken: [
    "Two EtcdClusters import the same source.",
    "delete one of the two, or remove the members of one that no longer exists with etcdctl member remove",
  ],
  MixedTokens: [
    "The source's members and the new ones issue different kinds of token, so logins leave tokens that can be guessed.",
    "cut over, or delete the EtcdCluster and import again with the source's kind in spec.auth.tokens",
  ],
  HandingOver: ["Another EtcdCluster is importing this one, whose members are left as they are meanwhile."],
  HandedOver: [
    "Another EtcdCluster was importing this one, and no member of this one serves any more.",
    "delete this EtcdCluster once the other's import has finished",
  ],
  PeerUnreachable: [
    "The source's members and the new ones cannot connect to each other's peer ports.",
    "give each side a route to the other, DNS for its names and trust in its CA, or set spec.import.method to Copy",
  ],
  MemberReturned: ["An old member has added itself back after it was removed.", "stop its Pod"],
  BackOutFailed: [
    "A deleted cluster's members could not be removed from the source.",
    "remove them with etcdctl member remove",
  ],
} as const;
