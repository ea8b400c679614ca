/** Keeps the cluster's peer and client Services. */
import { isDeepStrictEqual } from "node:util";
import { type Service, services } from "../../../../framework/index.ts";
import { replacing } from "../../manifests/secrets.ts";
import { servicesOf } from "../../manifests/services.ts";
import { controllerOf } from "../../model/ownership.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { mergeEdit } from "../common/edits.ts";

const routes = (actual: Service, wanted: Service) =>
  isDeepStrictEqual(actual.spec?.selector, wanted.spec?.selector) &&
  Boolean(actual.spec?.publishNotReadyAddresses) === wanted.spec?.publishNotReadyAddresses;

/**
 * Creates a missing Service, and repairs one that routes wrongly or has no owner. Other fields are left to the user.
 */
export function reconcileServices(state: ClusterState): Step[] {
  return servicesOf(state).flatMap((wanted): Step[] => {
    const { name, annotations, ownerReferences = [] } = wanted.metadata;
    const actual = state.services.find(({ metadata }) => metadata.name === name);
    const why = { reason: "Preparing" as const, routine: true };
    if (!actual) {
      return [
        {
          kind: "create",
          subjects: [{ resource: services, object: wanted }],
          ...why,
          message: `create Service ${name}`,
        },
      ];
    }
    if (routes(actual, wanted) && controllerOf(actual)) return [];
    const others = actual.metadata.ownerReferences?.filter((owner) => !owner.controller) ?? [];
    const patch = {
      metadata: { annotations, ownerReferences: [...others, ...ownerReferences] },
      spec: {
        selector: replacing(actual.spec?.selector, wanted.spec?.selector),
        publishNotReadyAddresses: wanted.spec?.publishNotReadyAddresses,
      },
    };
    return [{ kind: "patch", edits: [mergeEdit(services, actual, patch)], ...why, message: `repair Service ${name}` }];
  });
}
