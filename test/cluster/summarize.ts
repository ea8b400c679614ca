// Turns a step into one line that tests can compare. It uses the step's reason and typed fields, never its message.
import { servingCondition } from "../../src/resources/cluster/annotations.ts";

/** Generated names are random, so they all read as `new`. */
const nameOf = (name: string) => name.replace(/^db-\w{10}$/, "new");
const namesOf = (entries) => entries.map(({ name }) => nameOf(name)).join(", ") || "none";

function summarizeRecord({ rebuild, founding, roster, maintenance }) {
  if (rebuild) return `rebuild ${rebuild.phase}`;
  if (founding) return founding.started ? "bootstrap started" : `bootstrap of ${namesOf(roster)}`;
  if (roster) return `joiners ${namesOf(roster.filter(({ role }) => role === "joiner"))}`;
  if (maintenance?.defragmenting) return `defragmenting ${maintenance.defragmenting.member}`;
  return maintenance?.reclaiming ? `reclaiming round ${maintenance.reclaiming.round}` : "other";
}

function summarizeEdit({ object, patch, type, subresource }) {
  const { name } = object.metadata;
  if (type === "json") return `${name} image=${patch.find(({ path }) => path.endsWith("/image"))?.value}`;
  if (subresource === "status")
    return `${name} serving=${patch.status.conditions.find((each) => each.type === servingCondition).status}`;
  const gate = patch.metadata.annotations?.["etcd.database.coreos.com/gate"];
  return `${name} ${gate ? `gate=${gate}` : (subresource ?? Object.keys(patch.metadata).find((key) => key !== "uid"))}`;
}

const summarizeSubject = ({ resource, object }) => `${resource.kind} ${object.metadata.name}`;

function detailsOf(step) {
  switch (step.kind) {
    case "record":
      return summarizeRecord(step.change);
    case "create":
    case "delete":
      return step.subjects.map(summarizeSubject).join(", ") + (step.successor ? " for a successor" : "");
    case "patch":
      return step.edits.map(summarizeEdit).join(", ");
    case "addMember":
      return `${new URL(step.peerURL).hostname.split(".")[0]} as ${step.role}`;
    case "promote":
    case "removeMember":
      return `db-${step.id}`;
    case "moveLeader":
      return `${step.via.name} to db-${step.id}`;
    case "defragment":
      return step.order.member;
    default:
      return "";
  }
}

/** For example, `Scaling: addMember db-b as learner`. */
export const summarize = (step) => `${step.reason}: ${step.kind} ${detailsOf(step)}`.trim();

/** The steps among a plan's decisions, without its waits. */
export const summarizeSteps = (decisions) => decisions.filter(({ kind }) => kind !== "wait").map(summarize);
