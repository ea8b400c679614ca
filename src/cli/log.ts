import { pino } from "pino";

/** Creates the logger. It writes one JSON object on each line, with the level by name and the time in ISO format. */
export const createLog = (level: string) =>
  pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
