/** Loads the file that is given to `etcd-operator run`, from any folder and with or without installed dependencies. */
import { readFileSync, statSync } from "node:fs";
import { registerHooks, stripTypeScriptTypes } from "node:module";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { pino } from "pino";
import * as framework from "../../framework/index.ts";

export interface OperatorFile {
  declare: (operator: framework.Operator) => unknown;
  options: Partial<framework.OperatorOptions> & { name: string };
}

export async function loadOperatorFile(file: string): Promise<OperatorFile> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Error(`there is no file ${resolve(file)}`);
  provideModules();
  readTypeScriptAsModules();
  let exported: { default?: unknown; options?: Partial<framework.OperatorOptions> };
  try {
    exported = await import(pathToFileURL(resolve(file)).href);
  } catch (error) {
    throw new Error(`cannot load ${file}:\n${userStackTrace(error)}`);
  }
  if (typeof exported.default !== "function") {
    throw new Error(`${file} must export a function that declares its handlers: export default (operator) => { ... }`);
  }
  const words = basename(file)
    .replace(/\.\w+$/, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["operator"];
  return {
    declare: exported.default as OperatorFile["declare"],
    options: { name: words.join("-"), ...exported.options },
  };
}

/** The CRDs of the kinds that the file defines and handles. Its operator is never started. */
export async function definitionsIn(file: string): Promise<framework.CustomResourceDefinition[]> {
  const { declare, options } = await loadOperatorFile(file);
  const operator = new framework.Operator({ ...options, log: pino({ enabled: false }) });
  await declare(operator);
  if (operator.customResources.length > 0) return operator.customResources.map(({ definition }) => definition);
  throw new Error(`${file} defines no kind; pass operator.on() the result of customResource({ group, kind, schema })`);
}

/** Returns the error's stack trace without the frames of Node itself. */
function userStackTrace(error: unknown): string {
  const text = (error instanceof Error && error.stack) || framework.messageOf(error);
  return text.replaceAll(/\n +at .*\bnode:.*/g, "");
}

/**
 * Makes the file import this process's copy of the framework, because errors and filters are compared by identity. It
 * gets our copy of zod only if it has none of its own.
 */
function provideModules(): void {
  const frameworkModule = "etcd-operator/framework";
  Reflect.set(globalThis, Symbol.for(frameworkModule), framework);
  const source = `export const { ${Object.keys(framework).join(", ")} } = globalThis[Symbol.for("${frameworkModule}")];`;
  registerHooks({
    resolve(specifier, context, next) {
      if (specifier === frameworkModule)
        return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
      try {
        return next(specifier, context);
      } catch (error) {
        if (!/^zod(\/|$)/.test(specifier)) throw error;
        return next(specifier, { ...context, parentURL: import.meta.url });
      }
    },
  });
}

/** Node would refuse TypeScript modules under node_modules, or beside the `"type": "commonjs"` that npm init writes. */
function readTypeScriptAsModules(): void {
  registerHooks({
    load(url, context, next) {
      if (!/^file:.*\.m?ts$/.test(url)) return next(url, context);
      const source = readFileSync(new URL(url), "utf8");
      return url.includes("/node_modules/")
        ? { format: "module", source: stripTypeScriptTypes(source), shortCircuit: true }
        : { format: "module-typescript", source, shortCircuit: true };
    },
  });
}
