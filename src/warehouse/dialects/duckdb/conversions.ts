import type { Db } from '../../db.ts';
import { raw } from '../../sql.ts';
import type { MovedColumn } from '../../staging.ts';
import type { TableColumn } from '../../tables.ts';

/** A number's digits without its sign, point, exponent and outer zeros. Any rounding changes them. */
const extractDigits = (text: string): string => `trim(regexp_replace(${text}, '[eE][-+]?[0-9]+|[^0-9]', '', 'g'), '0')`;
const extractFraction = (time: string): string => `regexp_extract(${time}, ':[0-9]+[.]([0-9]*[1-9])', 1)`;

/** The condition that `kept`, which was parsed from the text `v`, says something else. */
function buildParseTest(stored: TableColumn, kept: string): string {
  const printed = `CAST(${kept} AS text)`;
  const cutsFraction = `${extractFraction('v')} <> ${extractFraction(printed)}`;
  if (stored.kind === 'float') {
    // A float is written with as few digits as tell it from the next, or with all 17.
    return `${extractDigits('v')} NOT IN (${extractDigits(printed)}, ${extractDigits(`printf('%.17g', ${kept})`)})`;
  }
  if (stored.kind === 'integer' || stored.kind === 'decimal')
    return `${extractDigits('v')} <> ${extractDigits(printed)}`;
  if (stored.kind.startsWith('date')) {
    return `${cutsFraction} OR TRY_CAST(v AS timestamptz) IS DISTINCT FROM TRY_CAST(${printed} AS timestamptz)`;
  }
  if (/^time(_ns| with time zone)?$/.test(stored.type)) {
    const hasDate = 'TRY_CAST(v AS date) IS NOT NULL';
    return `${cutsFraction} OR ${hasDate} OR TRY_CAST(v AS timetz) IS DISTINCT FROM TRY_CAST(${printed} AS timetz)`;
  }
  // The numbers in a list, struct or map may be rounded too.
  const stripToNonzeroDigits = (text: string): string => `regexp_replace(${text}, '[^1-9]', '', 'g')`;
  return /[[(]/.test(stored.type) ? `${stripToNonzeroDigits('v')} <> ${stripToNonzeroDigits(printed)}` : 'FALSE';
}

export async function findChangedInDuckDb(
  tx: Db,
  values: string,
  { staged, stored }: MovedColumn,
): Promise<string | undefined> {
  const kept = `TRY_CAST(v AS ${stored.declared})`;
  const changed =
    staged.kind === 'text'
      ? buildParseTest(stored, kept)
      : `TRY_CAST(${kept} AS ${staged.declared}) IS DISTINCT FROM v`;
  const [row] = await tx.query<{ value: string }>(
    raw(`SELECT CAST(v AS text) AS value FROM ${values} WHERE ${kept} IS NULL OR ${changed} LIMIT 1`),
  );
  return row?.value;
}
