/** Kubernetes quantities, as sizes in bytes. */
const powers = "kMGTPE";

/** Returns NaN for anything that is not a quantity. */
export function bytesOf(quantity: string | number | undefined): number {
  const [, amount, unit = "", binary] = /^([+]?[\d.]+(?:[eE][+-]?\d+)?)([kKMGTPEm]?)(i?)$/.exec(String(quantity)) ?? [];
  if (unit === "m") return Number(amount) / 1000;
  return Number(amount) * (binary ? 1024 : 1000) ** (unit ? powers.indexOf(unit.replace("K", "k")) + 1 : 0);
}

/** Formats a size as a quantity, rounded up to whole mebibytes. */
export function quantityOf(bytes: number): string {
  const mebibytes = Math.ceil(bytes / 1024 ** 2);
  return mebibytes % 1024 === 0 ? `${mebibytes / 1024}Gi` : `${mebibytes}Mi`;
}
