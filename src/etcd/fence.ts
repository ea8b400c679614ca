/**
 * Makes a whole etcd cluster refuse writes, with a CORRUPT alarm for a member that does not exist. The alarm goes through
 * Raft, so it holds for every member and every open connection from the same instant, and it outlasts restarts. Unlike
 * NOSPACE, it also refuses deletes, and so keeps leases from expiring.
 */

interface Alarm {
  memberID: string;
  type: string;
}

/** The member ID begins with this, which spells "site", and ends in a number of the caller's choice. */
const mark = "73697465";

export const fenceAlarm = (number: number) => ({
  memberID: mark + number.toString(16).padStart(8, "0"),
  type: "Corrupt" as const,
});

export const isFence = ({ memberID, type }: Alarm) =>
  type === "Corrupt" && memberID.length === 16 && memberID.startsWith(mark);

export const fencesAmong = (alarms: Alarm[] = []) =>
  alarms.filter(isFence).map(({ memberID }) => parseInt(memberID.slice(mark.length), 16));
