import { defineConfig } from "oxlint";

/** The folders of src, each with the folders that it may import. docs/design.md explains them. */
const sourceLayers = {
  api: ["runtime"],
  etcd: ["runtime"],
  stores: [],
  runtime: [],
  framework: ["runtime"],
  snapshots: ["api", "etcd", "stores", "runtime"],
  resources: ["api", "etcd", "stores", "runtime", "framework", "snapshots"],
  controllers: ["api", "etcd", "stores", "runtime", "framework", "snapshots", "resources"],
  cli: ["api", "etcd", "stores", "runtime", "framework", "snapshots", "resources", "controllers"],
};

/** The same for the folders of src/controllers. */
const controllerLayers = {
  shared: [],
  cluster: ["shared"],
  backup: ["shared", "cluster"],
  restore: ["shared", "cluster"],
  user: ["shared", "cluster"],
  rehearsal: ["shared", "cluster", "backup"],
};

/** The same for the folders of src/controllers/cluster. */
const clusterLayers = {
  model: [],
  observe: ["model"],
  manifests: ["model"],
  rules: ["model", "manifests"],
  execute: ["model", "manifests"],
  procedures: ["model", "observe", "manifests", "rules"],
  status: ["model", "manifests", "rules"],
  metrics: ["model", "observe", "rules"],
  vitals: ["model", "rules"],
};

type Layers = Record<string, string[]>;

function forbiddenImports(layers: Layers, layer: string) {
  const allowed = [layer, ...(layers[layer] ?? [])];
  const forbidden = Object.keys(layers).filter((other) => !allowed.includes(other));
  if (forbidden.length === 0) return [];
  const message = `${layer}/ may not import ${forbidden.join(", ")}. See docs/design.md.`;
  return [{ regex: `^(\\.\\./)+(${forbidden.join("|")})/`, message }];
}

type Pattern = { regex: string; message: string };

/** A later override replaces an earlier one, so an inner folder repeats the patterns of the folders around it. */
function layerOverrides(folder: string, layers: Layers, inherited: Pattern[] = []) {
  return Object.keys(layers).map((layer) => ({
    files: [`${folder}/${layer}/**`],
    rules: {
      "no-restricted-imports": ["error", { patterns: [...inherited, ...forbiddenImports(layers, layer)] }] as never,
    },
  }));
}

const aroundControllers = forbiddenImports(sourceLayers, "controllers");
const aroundCluster = [...aroundControllers, ...forbiddenImports(controllerLayers, "cluster")];

const insideControllers = {
  group: ["**/controllers/**", "!**/controllers/*/index.ts"],
  message: "cli/ may import only a controller's index.ts. Put what both need in resources/.",
};

export default defineConfig({
  plugins: ["typescript", "import", "oxc", "unicorn"],
  categories: { correctness: "error" },
  ignorePatterns: ["dist"],
  rules: {
    "import/no-cycle": ["error", { ignoreTypes: false }],
    "max-depth": ["error", 4],
    eqeqeq: ["error", "smart"],
    "typescript/no-explicit-any": "error",
    "typescript/no-floating-promises": "error",
    "typescript/no-misused-promises": "error",
    "typescript/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
  },
  overrides: [
    ...layerOverrides("src", sourceLayers),
    { files: ["src/cli/**"], rules: { "no-restricted-imports": ["error", { patterns: [insideControllers] }] } },
    ...layerOverrides("src/controllers", controllerLayers, aroundControllers),
    ...layerOverrides("src/controllers/cluster", clusterLayers, aroundCluster),
  ],
});
