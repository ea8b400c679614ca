// Waits for the process that started a lab to end, and removes the lab unless that process wrote "keep" to stdin.
import { text } from "node:stream/consumers";
import { hasPlan, labNamed, readPlan } from "./layout.ts";
import { down } from "./lifetime.ts";

const [name, id] = process.argv.slice(2);
const lab = labNamed(name);
const instruction = await text(process.stdin);
if (instruction !== "keep" && hasPlan(lab) && readPlan(lab).id === id) await down(lab);
