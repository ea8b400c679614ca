// Checked by tsc, and never run: what handlers infer, and the declarations that must not compile.
import { expectTypeOf } from "vitest";
import { z } from "zod";
import {
  absent,
  customResource,
  type Index,
  type Operator,
  type Pod,
  pods,
  present,
} from "../../src/framework/index.ts";

export default (operator: Operator) => {
  const widgets = operator.on("widgets", z.object({ spec: z.object({ size: z.number().default(1) }) }));
  const nothing = () => undefined;

  widgets.create(({ body }) => expectTypeOf(body.spec.size).toEqualTypeOf<number>());
  widgets.create(({ body }) => expectTypeOf(body.metadata.name).toEqualTypeOf<string>());
  widgets.create({ param: { a: 1 } }, ({ param }) => expectTypeOf(param).toEqualTypeOf<{ a: number }>());
  widgets.field({ field: "spec.size", new: (size) => size !== undefined && size > 3 }, ({ old }) =>
    expectTypeOf(old).toEqualTypeOf<number | undefined>(),
  );
  widgets.update({ field: ["metadata", "labels", "a.b/c"], old: absent, new: "x" }, nothing);
  widgets.timer(
    { interval: 1000, sharp: true, labels: { a: present }, when: ({ body }) => body.spec.size > 1 },
    nothing,
  );
  operator.on(pods).event(({ body }) => expectTypeOf(body).toEqualTypeOf<Pod>());
  expectTypeOf(widgets.index(({ body }) => ({ [body.metadata.name]: body.spec.size }))).toEqualTypeOf<Index<number>>();

  widgets.child({ resource: pods }, ({ children }) => expectTypeOf(children).toEqualTypeOf<Pod[]>());
  const gadgets = customResource({ group: "a.b", kind: "Gadget", schema: z.object({ spec: z.string() }) });
  operator.on(gadgets).create(({ body }) => expectTypeOf(body.spec).toEqualTypeOf<string>());

  // @ts-expect-error a child handler names its children
  widgets.child({}, nothing);
  // @ts-expect-error value needs a field
  widgets.create({ value: 1 }, nothing);
  // @ts-expect-error value goes with neither old nor new
  widgets.update({ field: "spec.size", value: 1, new: 2 }, nothing);
  // @ts-expect-error only a change has two sides
  widgets.create({ field: "spec.size", old: 1 }, nothing);
  // @ts-expect-error the value has the field's type
  widgets.field({ field: "spec.size", new: "three" }, nothing);
  // @ts-expect-error a field handler names its field
  widgets.field({}, nothing);
  // @ts-expect-error null is no filter
  widgets.create({ labels: { a: null } }, nothing);
  // @ts-expect-error event handlers are not retried
  widgets.event({ retries: 3 }, nothing);
  // @ts-expect-error sharp needs an interval
  widgets.timer({ sharp: true }, nothing);
  // @ts-expect-error a webhook needs an operation
  widgets.validate({ operations: [] }, nothing);
  // @ts-expect-error only change handlers have subhandlers
  widgets.timer(({ subhandler }) => subhandler);
  // @ts-expect-error only mutate handlers patch
  widgets.validate(({ patch }) => patch);
};
