import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

const inCorpus = (...path: string[]): string => resolve(process.env.CUBEKEEPER_CORPUS!, ...path);

export const filesIn = (folder: string): string[] => readdirSync(inCorpus(folder)).sort();

export const read = (...path: string[]): string => readFileSync(inCorpus(...path), 'utf8');

/**
 * What xmllint finds wrong with some files, or with one command given as text. The schema checks names, case,
 * enumerations and cardinality. It takes a Batch's children in any order, where Microsoft's own lists them in a fixed
 * one, so a pass says nothing of whether a server accepts our order.
 */
export function schemaErrors(what: string[] | string): string[] {
  const [files, input] = Array.isArray(what) ? [what] : [['-'], what];
  const schema = resolve(import.meta.dirname, 'commands.xsd');
  const options = ['--nonet', '--noout', '--path', inCorpus('schema/assl'), '--schema', schema];
  const { status, stderr, error } = spawnSync('xmllint', [...options, ...files], { input, encoding: 'utf8' });
  if (error) throw new Error(`Could not run xmllint, which comes with libxml2: ${error.message}`);
  if (status === 0) return [];
  return [
    `xmllint exited with ${status}`,
    ...stderr.split('\n').filter((line) => line && !line.endsWith(' validates')),
  ];
}
