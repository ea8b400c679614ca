/** What the command line may use of this controller. */
export { userController } from "./controller.ts";
