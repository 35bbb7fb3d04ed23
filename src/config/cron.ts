import { badInput } from '../common/failure.ts';
import { fold } from '../common/text.ts';

interface Field {
  name: string;
  least: number;
  most: number;
  words?: string[];
}

const FIELDS: Field[] = [
  { name: 'minute', least: 0, most: 59 },
  { name: 'hour', least: 0, most: 23 },
  { name: 'day of the month', least: 1, most: 31 },
  { name: 'month', least: 1, most: 12, words: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { name: 'day of the week', least: 0, most: 7, words: 'sun mon tue wed thu fri sat'.split(' ') },
];
const SHORTHAND = /^@(hourly|daily|weekly|monthly|yearly|every [1-9]\d{0,5}[smh])$/;

/** Checked here because Temporal would refuse it only after `apply` has changed the control tables. */
export function parseCron(text: string): string {
  const cron = fold(text).replace(/\s+/g, ' ');
  if (SHORTHAND.test(cron)) return cron;
  const parts = cron.split(' ');
  if (parts.length !== FIELDS.length) {
    throw badInput('Expected five cron fields, such as "*/15 * * * *", or @hourly, @daily or "@every 30s".');
  }
  for (const [i, field] of FIELDS.entries()) {
    if (!parts[i]!.split(',').every((item) => fits(item, field))) {
      throw badInput(`The ${field.name} takes ${field.least} to ${field.most}, with * , - and /, not ${parts[i]}.`);
    }
  }
  return cron;
}

function fits(item: string, { least, most, words = [] }: Field): boolean {
  const match = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/[1-9]\d?)?$/.exec(item);
  if (!match) return false;
  const valueOf = (word: string): number => (/^\d+$/.test(word) ? Number(word) : least + words.indexOf(word));
  const [, first = String(least), last = first] = match;
  return least <= valueOf(first) && valueOf(first) <= valueOf(last) && valueOf(last) <= most;
}
