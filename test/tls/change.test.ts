import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { edit } from "../simulation/faults.ts";
import { randomFrom } from "../simulation/random.ts";
import { Simulation } from "../simulation/simulation.ts";
import { provideCertificates, tlsPolicies } from "../simulation/tls.ts";

test("during a long overlap, the certificates of the earlier TLS.auto are renewed with their lifetime and names", async () => {
  const simulation = new Simulation(randomFrom(1), {
    size: 1,
    version: "3.5.40",
    pod: {},
    TLS: { auto: { duration: "24h", extraSANs: ["etcd.example.com", "10.1.2.3"] } },
  });
  await provideCertificates(simulation);
  async function run(rounds: number, milliseconds: number) {
    for (let round = 0; round < rounds; round++) {
      await simulation.reconcile(false);
      simulation.advance(1, milliseconds);
    }
  }
  const server = () => new X509Certificate(atob(simulation.api.get("secrets", "db-server-tls").data["tls.crt"]));
  await run(30, 500);
  const first = server();

  edit(simulation, { TLS: { ...tlsPolicies.static, overlap: "100h" } });
  await run(100, 5000);
  await run(30, 3_600_000);

  expect(simulation.cluster.status.state).toBe("ClientOverlap");
  expect(server().validToDate.getTime() - simulation.now).toSatisfy((left) => left > 0 && left <= 24 * 3_600_000);
  expect(new Set(server().subjectAltName!.split(", "))).toEqual(new Set(first.subjectAltName!.split(", ")));
});
