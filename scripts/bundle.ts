import fs from "node:fs";
import path from "node:path";
import { build, type Metafile, type Plugin } from "esbuild";
import lock from "../package-lock.json" with { type: "json" };
import { inProject } from "./project.ts";

/** etcd3 reads its protocol files from beside its own code, and must share its gRPC and protobuf libraries with ours. */
const unbundled = ["etcd3", "@grpc/grpc-js", "protobufjs"];

/** Importing node:http evaluates its WebSocket, and so loads all of undici. Requiring it does not. */
const requireHttp: Plugin = {
  name: "require-http",
  setup(bundler) {
    const namespace = "required";
    bundler.onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === "import-statement" ? { path: "node:http", namespace } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace }, () => ({ contents: 'module.exports = require("node:http");' }));
  },
};

/**
 * Bundles the commands and the framework. Splitting gives both one copy of the framework, and keeps the cloud SDKs
 * out of memory until a backup needs one. Resolves to the folders of the packages that have code in the bundle.
 */
export async function bundle(outdir: string): Promise<Set<string>> {
  const { metafile } = await build({
    absWorkingDir: inProject(),
    entryPoints: [
      "src/cli/main.ts",
      "src/cli/rebuild-commands.ts",
      "src/cli/plugin/main.ts",
      "src/framework/index.ts",
      "src/framework/testing.ts",
    ],
    chunkNames: "chunks/[name]-[hash]",
    outdir,
    bundle: true,
    metafile: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node24",
    external: unbundled,
    plugins: [requireHttp],
    alias: { "@noble/ciphers/chacha.js": "./src/snapshots/formats/native-cipher.ts" },
    // V8 keeps all source text in memory, so whitespace is removed. Names are kept for stack traces.
    minifyWhitespace: true,
    lineLimit: 200,
    // CommonJS dependencies require Node's own modules.
    banner: {
      js: 'import { createRequire as __require_ } from "node:module"; const require = __require_(import.meta.url);',
    },
    logLevel: "error",
  });
  const [fault] = namedImportsOfCommonJS(metafile, (file) => fs.readFileSync(inProject(file), "utf8"));
  if (fault) throw new Error(`${fault} on demand; in the bundle that has only a default export, so use .default`);
  return bundledFolders(metafile);
}

/** Such an import works under Node.js itself, so no test of the source would notice it. */
export function namedImportsOfCommonJS({ inputs }: Metafile, read: (file: string) => string): string[] {
  return Object.entries(inputs)
    .filter(([file]) => file.startsWith("src/"))
    .flatMap(([file, { imports }]) =>
      imports
        .filter(({ kind, path: target }) => kind === "dynamic-import" && inputs[target]?.format === "cjs")
        .filter(({ original }) => !read(file).includes(`import("${original}")).default`))
        .map(({ original }) => `${file} loads the CommonJS package ${original}`),
    );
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
