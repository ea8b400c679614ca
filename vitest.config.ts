import { defineConfig } from "vitest/config";

const hasLab = !process.env.E2E_CONTEXT;

const scenario = {
  setupFiles: ["e2e/support/setup.ts"],
  testTimeout: 480_000,
  hookTimeout: 480_000,
};

export default defineConfig({
  test: {
    tags: [
      { name: "lab", description: "Needs control of nodes, so it is left out under E2E_CONTEXT" },
      { name: "long", description: "Left to npm run test:long" },
    ],
    projects: [
      // The simulations take a quarter of a minute alone, and many times that beside two labs.
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          setupFiles: ["test/network-guard/setup.ts"],
          testTimeout: 300_000,
        },
      },
      {
        test: {
          ...scenario,
          name: "scenarios",
          include: ["e2e/**/*.test.ts"],
          exclude: ["**/*.{alone,long}.test.ts"],
          // Scenarios mostly wait, so two cores carry about nine of them.
          maxWorkers: 3,
          maxConcurrency: 3,
          sequence: { groupOrder: 1, concurrent: true },
        },
      },
      {
        test: {
          ...scenario,
          name: "alone",
          include: hasLab ? ["e2e/**/*.alone.test.ts"] : [],
          maxWorkers: 1,
          sequence: { groupOrder: 2 },
        },
      },
      {
        test: {
          ...scenario,
          name: "long",
          include: process.env.E2E_LONG ? ["e2e/**/*.long.test.ts"] : [],
          maxWorkers: 2,
          maxConcurrency: 2,
          sequence: { groupOrder: 3, concurrent: true },
        },
      },
    ],
  },
});
