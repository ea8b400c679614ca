// The commits that earlier releases were built from.
export const releasedCommits = { "1.0.0": "32859e5", "1.1.0": "645247c" };
