// Readers for single values. Every YAML scalar arrives as text, and each message says what is accepted.
import { IANAZone } from 'luxon';
import { z } from 'zod';
import { badInput, Failure } from '../common/failure.ts';
import { fold, sameName } from '../common/text.ts';
import { type Grain, GRAINS } from '../planning/calendar.ts';
import type { Span } from '../planning/layout.ts';

/** `read` refuses a value by returning nothing, or by throwing a more exact message than `expected`. */
export function scalar<T>(expected: string, read: (text: string) => T | undefined): z.ZodType<T> {
  const reader = z.unknown().transform((input, context) => {
    let message = `Expected ${expected}.`;
    try {
      const value = typeof input === 'string' && input.trim() ? read(input.trim()) : undefined;
      if (value !== undefined) return value;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      message = error.message;
    }
    context.issues.push({ code: 'custom', input, message });
    return z.NEVER;
  });
  // For editors, which read 36 as a number and true as a boolean.
  return reader.meta({ description: `Expected ${expected}.`, type: ['string', 'number', 'boolean'] });
}

export function text(expected: string): z.ZodType<string> {
  return scalar(expected, (value) => value);
}

export function word<const T extends string>(words: readonly T[], expected?: string): z.ZodType<T> {
  const reader = scalar(expected ?? `one of ${words.join(', ')}`, (value) =>
    words.find((each) => sameName(each, value)),
  );
  // Editors offer the words, and leave other letter cases and ${NAME} to the loader.
  return reader.meta({ anyOf: [{ enum: words }, { type: 'string' }] });
}

export const flag = scalar('true or false', (value) => {
  if (/^(true|yes|on|1)$/i.test(value)) return true;
  return /^(false|no|off|0)$/i.test(value) ? false : undefined;
});

export function whole(least: number, most: number): z.ZodType<number> {
  return scalar(`a whole number from ${least} to ${most}, in digits only`, (value) =>
    /^\d+$/.test(value) && least <= Number(value) && Number(value) <= most ? Number(value) : undefined,
  );
}

export const span = scalar<Span>(`a number and a unit, such as "36 months". Units: ${GRAINS.join(', ')}`, (value) => {
  const [, amount, name] = /^([1-9]\d{0,3})\s*([a-z-]+?)s?$/.exec(fold(value)) ?? [];
  const unit = GRAINS.find((grain) => grain === name);
  return unit && { amount: Number(amount), unit };
});

export const zone = scalar('an IANA time zone, such as Europe/Madrid or UTC', (value) => {
  if (!/^[a-z]/i.test(value) || !IANAZone.isValidZone(value)) return undefined;
  // Temporal wants the right letter case. A well-spelled alias stays, since Node versions resolve it differently.
  const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: value }).resolvedOptions();
  return sameName(timeZone, value) || !/^[A-Z][a-z]+\/[A-Z]/.test(value) ? timeZone : value;
});

export const filteredQuery = scalar('a SELECT with {{filter}}', (value) => {
  const query = value.replace(/\{\{\s*(table|filter)\s*\}\}/gi, (_, name: string) => `{{${fold(name)}}}`);
  if (query.includes('{{filter}}')) return query;
  throw badInput('It needs {{filter}} in its WHERE clause, or every partition would read every row.');
});

/** The message of an unknown key is the known ones, from which `Source` suggests the nearest. */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const keys = Object.keys(shape);
  return z.strictObject(shape, {
    error: ({ code }) => (code === 'unrecognized_keys' ? keys.join(' ') : `Expected a mapping of ${keys.join(', ')}.`),
  });
}

export function byGrain<T>(value: z.ZodType<T>): z.ZodType<Partial<Record<Grain, T>>> {
  const shape = Object.fromEntries(GRAINS.map((grain) => [grain, value.optional()]));
  const spelled = ([key, each]: [string, unknown]): unknown[] => [fold(key).replace(/s$/, ''), each];
  return z.preprocess((input) => {
    const entries = listEntries(input);
    const grains = Object.fromEntries(entries.map(spelled));
    // Two spellings of one grain are left as they are, so that one is refused.
    return entries.length > 0 && Object.keys(grains).length === entries.length ? grains : input;
  }, mapping(shape));
}

export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess(asList, z.array(item)).default([]);
}

export function asList(value: unknown): unknown[] {
  return value === undefined ? [] : [value].flat();
}

export function listEntries(value: unknown): [string, unknown][] {
  return value instanceof Object && !Array.isArray(value) ? Object.entries(value) : [];
}
