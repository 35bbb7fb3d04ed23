import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { noteOutcome } from '../../src/ledger/groups.ts';
import { EVERYTHING } from '../../src/planning/ranges.ts';
import { changeSet, days, filled, HOSTILE } from '../dashboard/tables.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
});
afterAll(() => browser.close());

async function open(url: string, width: number, height: number) {
  const page = await browser.newPage({ viewport: { width, height } });
  onTestFinished(() => page.close());
  const complaints: string[] = [];
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('request', (request) => request.url().startsWith(url) || complaints.push(request.url()));
  await page.goto(url);
  return { page, complaints };
}

const overflows = (page: Page) => page.evaluate('document.documentElement.scrollWidth > innerWidth');
const photograph = (page: Page, name: string) => page.screenshot({ path: join(tmpdir(), `cubekeeper-${name}.png`) });

it('shows hostile names as text, on a desk and on a phone', async () => {
  const records = ['East', HOSTILE, 'West'].map((name, i) => ({ ...EVERYTHING, name, rows: 100 + i * 300 }));
  const { serve, logPass } = await filled([
    { name: HOSTILE, cube: HOSTILE, kind: 'listed', records, error: HOSTILE, warnings: ['W'.repeat(400)] },
    { name: 'N'.repeat(200), records: days(30) },
  ]);
  await logPass('"><b>/../?#', HOSTILE);
  const { page, complaints } = await open((await serve()).url, 1280, 720);
  expect(await page.locator('h3').first().textContent()).toContain('<img src=x onerror=');
  expect(await page.locator('main img, main script, main b').count()).toBe(0);
  expect(await page.locator('aside a').getAttribute('href')).toBe(
    'http://127.0.0.1:8233/namespaces/default/workflows/%22%3E%3Cb%3E%2F..%2F%3F%23/run-1/history',
  );
  expect(await overflows(page)).toBe(false);
  await photograph(page, 'hostile');
  await page.setViewportSize({ width: 390, height: 800 });
  expect(await overflows(page)).toBe(false);
  expect(complaints).toEqual([]);
});

it('puts the failing ones of 200 groups first, and shows one failed partition in 5,000', async () => {
  const records = days(5000);
  const error = 'The attribute key cannot be found when processing: Table: orders, Column: product_id, Value: 9041.';
  const { serve, logPass } = await filled([
    ...Array.from({ length: 198 }, (_, i) => ({ name: `Group ${i + 100}`, records: days(5 + (i % 60)) })),
    {
      name: 'Warned',
      records: days(40),
      changeSets: [changeSet(days(41)[40]!)],
      warnings: ['One partition is very large.'],
    },
    { name: 'Zulu', records, changeSets: [changeSet(records[3000]!, error)], error },
  ]);
  await logPass('pass-1', error);
  const { page, complaints } = await open((await serve()).url, 1920, 1080);
  expect(await page.locator('h1').textContent()).toBe('1 of 200 measure groups failing');
  expect(await page.locator('.group').count()).toBe(200);
  expect(await page.locator('.group h3').first().textContent()).toBe('Zulu');
  expect((await page.locator('rect.failed').boundingBox())!.width).toBeGreaterThan(4);
  expect(await overflows(page)).toBe(false);
  expect(complaints).toEqual([]);
  await photograph(page, 'crowded');
});

it('refreshes itself, says when the worker is lost, and recovers', async () => {
  const { serve, warehouse, keys } = await filled([{ name: 'Orders', records: days(30) }]);
  const first = await serve();
  const { page } = await open(first.url, 1280, 720);
  expect(await page.getByRole('alert').isVisible()).toBe(false);
  await first.close();
  await page.getByText('No answer from the worker since').waitFor();
  await photograph(page, 'lost');
  await noteOutcome(warehouse, keys, 'A new error');
  await serve(Number(new URL(first.url).port));
  await page.getByText('A new error').waitFor();
  expect(await page.getByRole('alert').isVisible()).toBe(false);
});
