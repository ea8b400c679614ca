/** Object stores as the controllers use them: named by a spec, and opened with its namespace's credentials. */
export { StorageError } from "../../stores/error.ts";
export { openDestination, type StorageAccess } from "./access.ts";
export { type Destination, destinationOf } from "./destination.ts";
export { type IdentityGrant, parseIdentityGrant } from "./cloud-identity.ts";
export { readSegments, readSnapshot } from "./read.ts";
export { type FoundSnapshot, locateSnapshot, soundUpTo } from "./locate.ts";
