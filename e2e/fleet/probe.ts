// Preloaded into the operator under measurement. On SIGUSR2 it runs garbage collection and prints what is still in use.
process.on("SIGUSR2", () => {
  gc!();
  const timers = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
  console.log(`probe ${JSON.stringify({ heapMiB: +(process.memoryUsage().heapUsed / 2 ** 20).toFixed(1), timers })}`);
});

// The benchmark may be killed before it can stop this process.
process.stdin.on("end", () => process.exit()).resume();
