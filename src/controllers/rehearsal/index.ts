/** What the command line may use of this controller. */
export { rehearsalController } from "./controller.ts";
