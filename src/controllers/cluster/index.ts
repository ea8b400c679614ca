/** What the command line may use of this controller. */
export { clusterController } from "./controller.ts";
export { preview } from "./dry-run.ts";
export { type Forecast, forecast } from "./forecast.ts";
