import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '..');
const topOf = (path: string) => path.split(sep)[0]!;

/** Each folder's layer, from the table in the architecture page. */
function readLayers() {
  const layers = new Map<string, number>();
  let layer = 0;
  const page = readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8');
  for (const [, number, names] of page.slice(page.indexOf('| Layer |')).matchAll(/^\| (\d*) ?\| (`[^|]+)\|/gm)) {
    layer = Number(number || layer);
    for (const [name] of names!.matchAll(/[\w.]+/g)) layers.set(name, layer);
  }
  return layers;
}

test('a folder imports only from the layers below it', () => {
  const layers = readLayers();
  const files = readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' }).filter((f) => f.endsWith('.ts'));
  const upward = files.flatMap((file) =>
    [...readFileSync(join(ROOT, 'src', file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)]
      .map(([, path]) => join(dirname(file), path!))
      .filter((target) => topOf(target) !== topOf(file) && !(layers.get(topOf(target))! > layers.get(topOf(file))!))
      .map((target) => `${file} imports ${target}`),
  );
  expect(files.length).toBeGreaterThan(100);
  expect(upward).toEqual([]);
});
