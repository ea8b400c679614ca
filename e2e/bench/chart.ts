export interface Bar {
  label: string;
  seconds: number;
}

const [width, left, right, row] = [720, 170, 70, 24];

/** Draws an SVG with one bar for each operation. */
export function chart(bars: Bar[]): string {
  const longest = Math.max(...bars.map(({ seconds }) => seconds));
  const x = (seconds: number) => Math.round(left + (seconds / longest) * (width - left - right));
  const rows = bars.flatMap(({ label, seconds }, index) => {
    const y = 36 + index * row;
    return [
      `<text x="${left - 8}" y="${y + 13}" text-anchor="end">${label}</text>`,
      `<rect x="${left}" y="${y}" width="${x(seconds) - left}" height="17" fill="#419eda"/>`,

      `<text x="${width - 12}" y="${y + 13}" text-anchor="end">${seconds.toFixed(1)} s</text>`,
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${44 + bars.length * row}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="${left}" y="20">Median time of each operation. </text>`,
    ...rows,
    "</svg>\n",
  ].join("\n");
}
