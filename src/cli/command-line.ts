/** What every command needs of commander. It imports little, because the commands of a rebuild must start quickly. */
import { type Command, InvalidArgumentError } from "commander";
import { messageOf } from "../runtime/kube/errors.ts";

/** Exits even if sockets or timers are left, and reports a failure in one line. */
export async function runAndExit(program: Command, argv: string[]): Promise<never> {
  try {
    await program.parseAsync(argv, { from: "user" });
    process.exit();
  } catch (error) {
    console.error(`${program.name()}: ${messageOf(error)}`);
    process.exit(1);
  }
}

/** Reports what `parse` throws as a fault in the flag that it reads. */
export const checked =
  <T>(parse: (text: string, before: T) => T) =>
  (text: string, before: T) => {
    try {
      return parse(text, before);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };

export const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^-?\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Use a whole number from ${least} to ${most}.`);
};

/** Reads a flag that may be repeated. */
export const collect = (text: string, all: string[] = []) => [...all, text];
