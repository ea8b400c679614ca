import { randomFrom } from "../random.ts";
import { World } from "./world.ts";

export const secured = { TLS: { auto: {} }, auth: {} };

export async function twoSites(spec = {}, bulk?) {
  const world = new World(randomFrom(1), { size: 1, ...spec });
  world.bulk = bulk;
  const [paris, lyon] = world.sites;
  await world.settlesAt(paris);
  const want = (name) => world.sites.forEach((site) => site.wantPrimary(name));
  const says = (site, type, reason) => world.until(() => site.condition(type)?.reason === reason, reason);
  return { world, paris, lyon, want, says };
}

export async function rounds(world, count = 20, milliseconds = 500) {
  for (let left = count; left > 0; left--) await world.round(false, milliseconds);
}
