import { createInterface } from "node:readline/promises";
import { note } from "../../output.ts";

/** Asks the user to type the cluster's name. Unlike "y", that is not typed by habit in the wrong terminal. */
export async function confirm(cluster: string, consequence: string[], yes: boolean | undefined): Promise<void> {
  for (const line of consequence) note(line);
  if (yes) return;
  if (!process.stdin.isTTY)
    throw new Error("there is no terminal to ask on, so nothing was done; pass --yes to go ahead");
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.on("close", () => resolve("")));
  const asked = terminal.question(`Type "${cluster}" to go ahead: `).catch(() => "");
  if ((await Promise.race([asked, closed])).trim() !== cluster) throw new Error("not confirmed, so nothing was done");
}
