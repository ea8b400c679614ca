import path from "node:path";
import { build, type Metafile } from "esbuild";
import lock from "../package-lock.json" with { type: "json" };
import { inProject } from "./project.ts";

/** etcd3 reads its protocol files from beside its own code, and must share its gRPC and protobuf libraries with ours. */
const unbundled = ["etcd3", "@grpc/grpc-js", "protobufjs"];

/**
 * Bundles the commands and the framework. Splitting gives both one copy of the framework, and keeps the cloud SDKs
 * out of memory until a backup needs one. Resolves to the folders of the packages that have code in the bundle.
 */
export async function bundle(outdir: string): Promise<Set<string>> {
  const { metafile } = await build({
    absWorkingDir: inProject(),
    entryPoints: ["src/cli/main.ts", "src/cli/plugin/main.ts", "src/framework/index.ts"],
    chunkNames: "chunks/[name]-[hash]",
    outdir,
    bundle: true,
    metafile: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node24",
    external: unbundled,
    // V8 keeps all source text in memory, so whitespace is removed. Names are kept for stack traces.
    minifyWhitespace: true,
    lineLimit: 200,
    // CommonJS dependencies require Node's own modules.
    banner: {
      js: 'import { createRequire as __require_ } from "node:module"; const require = __require_(import.meta.url);',
    },
    logLevel: "error",
  });
  return bundledFolders(metafile);
}

/** Reads the outputs, because the metafile's own `inputs` also lists files that tree shaking removed. */
export function bundledFolders({ outputs }: Metafile): Set<string> {
  const files = Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs));
  return new Set(files.flatMap((file) => /^(?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
}

/** The folders of the packages that are not bundled and of all their dependencies, according to the lockfile. */
export function unbundledFolders(): Set<string> {
  const packages: Record<string, { dependencies?: object; version?: string }> = lock.packages;
  const folders = new Set<string>();
  const visit = (name: string, from: string): void => {
    const folder = path.posix.join(from, "node_modules", name);
    if (!(folder in packages)) return from === "." ? undefined : visit(name, path.posix.dirname(from));
    if (folders.has(folder) || name.startsWith("@types/")) return;
    folders.add(folder);
    for (const dependency of Object.keys(packages[folder]?.dependencies ?? {})) visit(dependency, folder);
  };
  for (const name of unbundled) visit(name, ".");
  return folders;
}
