import type { Command } from "commander";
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
