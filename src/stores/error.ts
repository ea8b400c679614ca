/** Why a snapshot could not be stored or read, and whether trying again can help. */

const permanence = {
  InvalidSpec: true,
  IdentityNotAllowed: true,
  NotAllowed: true,
  SecretInvalid: true,
  WrongCredentials: true,
  AccessDenied: true,
  BucketNotFound: true,
  ObjectNotFound: true,
  ObjectExists: true,
  ObjectLocked: true,
  ObjectArchived: true,
  PathInUse: true,
  TooManyObjects: true,
  UntrustedCertificate: true,
  RequestRefused: true,
  CorruptSnapshot: true,
  SeveralLineages: true,
  SeveralClusters: true,
  KeyNeeded: true,
  WrongKey: true,
  CorruptSegment: true,
  MissingSegment: true,
  OutsideWindow: true,
  // These two are temporary because objects that are applied together can be created in any order.
  SecretMissing: false,
  BackupNotFound: false,
  BackupVolumeFull: false,
  StoreUnreachable: false,
  StoreFailed: false,
};

export type StorageReason = keyof typeof permanence;

export const isStorageReason = (text: unknown): text is StorageReason => Object.hasOwn(permanence, String(text));

export class StorageError extends Error {
  override readonly name = "StorageError";
  readonly reason: StorageReason;
  /** True when nothing will change until a person acts. */
  readonly permanent: boolean;

  constructor(reason: StorageReason, message: string) {
    super(message);
    this.reason = reason;
    this.permanent = permanence[reason];
  }
}

export const failedWith = (error: unknown, ...reasons: StorageReason[]) =>
  error instanceof StorageError && reasons.includes(error.reason);

/** For `.catch()`: turns the given failures into `undefined`. */
export const ignoring =
  (...reasons: StorageReason[]) =>
  (error: unknown): undefined => {
    if (!failedWith(error, ...reasons)) throw error;
  };
