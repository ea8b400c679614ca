/** Takes one step. Every write of the controller starts here. */
import type { Reason } from "../../../api/reasons.ts";
import { ApiError, isAlreadyExists, isConflict, isNotFound } from "../../../framework/index.ts";
import { createFirstAdmitted } from "../../shared/limit-ranges.ts";
import { type Result, retryRefusalAfter, type Step, stuck, type Subject, type Wait } from "../model/steps.ts";
import { changeAccess } from "./auth.ts";
import { issue } from "./certificates.ts";
import type { Hands } from "./clients.ts";
import { maintain } from "./maintenance.ts";
import { changeMembership } from "./membership.ts";
import { actOnRebuild } from "./rebuild.ts";

class Refusal extends Error {
  readonly wait: Wait;

  constructor(refusal: Wait) {
    super(refusal.message);
    this.wait = refusal;
  }
}

function refusalOf(error: unknown, { resource, object }: Subject): Refusal | undefined {
  if (!(error instanceof ApiError)) return undefined;
  const subject = `${resource.kind} ${object.metadata.name}`;
  const refuse = (reason: Reason, message: string) => new Refusal(stuck(reason, message, retryRefusalAfter));
  if (isAlreadyExists(error)) {
    return refuse("NameTaken", `${subject} exists and is not this cluster's; delete it or rename the cluster`);
  }
  const unadmitted = /failed calling webhook/.test(error.message);
  // A patch's UID that no longer matches is reported as an invalid field.
  if (!(unadmitted || [400, 403, 422].includes(error.code)) || /metadata\.uid/.test(error.message)) return undefined;
  const reason = /(exceeded|failed) quota: /.test(error.message) ? "QuotaExceeded" : "Refused";
  return refuse(reason, `the API server refused ${subject}: ${error.message}`);
}

/** Tries every subject, so that one refusal does not hold up its neighbours. */
async function each<S extends Subject>(subjects: S[], write: (subject: S) => Promise<unknown>) {
  const results = await Promise.allSettled(
    subjects.map((subject) =>
      write(subject).catch((error: unknown) => Promise.reject(refusalOf(error, subject) ?? error)),
    ),
  );
  const failures = results.flatMap((result) => (result.status === "rejected" ? [result.reason as unknown] : []));
  if (failures.length > 0) throw failures.find((failure) => !(failure instanceof Refusal)) ?? failures[0];
}

/** A Pod that the API server would refuse must not cost a running one. Its own name and quota are about to be freed. */
async function rehearse({ client }: Hands, { resource, object }: Subject) {
  await client.create(resource, object, { dryRun: true }).catch((error: unknown) => {
    if (!isAlreadyExists(error) && !/exceeded quota/.test(String(error))) throw error;
  });
}

async function perform(hands: Hands, step: Step): Promise<Result> {
  const { client, remember } = hands;
  switch (step.kind) {
    case "record":
      await hands.record(step.change);
      break;
    case "create":
      await each(step.subjects, async ({ resource, object, alternatives = [] }) =>
        remember(resource, await createFirstAdmitted(client, resource, [object, ...alternatives])),
      );
      break;
    case "patch":
      await each(step.edits, async ({ resource, object, patch, type, subresource }) =>
        remember(resource, await client.patch(resource, object.metadata, patch, { type, subresource })),
      );
      break;
    case "delete":
      if (step.successor) await each([step.successor], (successor) => rehearse(hands, successor));
      await each(step.subjects, ({ resource, object }) =>
        client.delete(resource, object, { gracePeriodSeconds: step.gracePeriodSeconds }),
      );
      break;
    case "newAuthority":
    case "issue":
      return perform(hands, { ...step, ...(await issue(step, hands.now())) });
    case "changeAccess": {
      const refused = await changeAccess(step);
      if (refused) return refused;
      if (step.afterwards) return perform(hands, { ...step, ...step.afterwards });
      break;
    }
    case "addMember":
    case "promote":
    case "removeMember":
    case "moveLeader":
      return changeMembership(hands.etcd, step);
    case "defragment":
    case "endTurn":
    case "lift":
      return maintain(hands, step);
    default:
      return actOnRebuild(hands, step);
  }
  return { outcome: "taken" };
}

export async function act(hands: Hands, step: Step): Promise<Result> {
  try {
    return await perform(hands, step);
  } catch (error) {
    if (error instanceof Refusal) return { outcome: "refused", wait: error.wait };
    if (isConflict(error) || isNotFound(error)) return { outcome: "outdated" };
    throw error;
  }
}
