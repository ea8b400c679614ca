/** An error response from the API server, with its status code, reason and message. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly code: number;
  readonly reason: string;

  constructor(code: number, reason: string, message: string) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

const hasCode = (error: unknown, code: number): error is ApiError => error instanceof ApiError && error.code === code;

export const isNotFound = (error: unknown): boolean => hasCode(error, 404);
export const isForbidden = (error: unknown): boolean => hasCode(error, 403);
export const isGone = (error: unknown): boolean => hasCode(error, 410);
export const isAlreadyExists = (error: unknown): boolean => hasCode(error, 409) && error.reason === "AlreadyExists";
export const isConflict = (error: unknown): boolean => hasCode(error, 409) && error.reason !== "AlreadyExists";

export function messageOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** The API server has understood the request and will not do it, so sending it again would not help. */
export const isRefusal = (error: unknown) =>
  error instanceof ApiError && error.code < 500 && ![401, 429].includes(error.code);
