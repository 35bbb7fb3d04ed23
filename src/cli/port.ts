import { InvalidArgumentError } from 'commander';

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError('Write a number from 0 to 65535.');
}
