import { classify } from '../../../common/classify.ts';
import type { Db } from '../../db.ts';
import { raw } from '../../sql.ts';
import type { MovedColumn } from '../../staging.ts';
import type { TableColumn } from '../../tables.ts';

const TEXT = 'CAST(v AS nvarchar(max))';
/** These types cannot be compared or cast to most others, and hold what their successors hold. */
const SUCCESSORS: Record<string, string> = { text: 'varchar(max)', ntext: 'nvarchar(max)', image: 'varbinary(max)' };
const COMPARED_AS_TEXT = ['xml', 'json', 'geography', 'geometry'];

const castTo = (value: string, { declared }: TableColumn, cast = 'CAST'): string =>
  `${cast}(${value} AS ${SUCCESSORS[declared] ?? declared})`;

/** With every digit. A plain cast rounds floats, money and times. */
function print(value: string, { kind, type }: TableColumn): string {
  if (kind === 'float') return `LTRIM(RTRIM(CONVERT(varchar(40), CAST(${value} AS float), 3)))`;
  if (kind === 'binary') return `CONVERT(varchar(max), CAST(${value} AS varbinary(max)), 1)`;
  if (type === 'datetime') return `CONVERT(varchar(40), ${value}, 121)`;
  return `CAST(${type.endsWith('money') ? `CAST(${value} AS decimal(19, 4))` : value} AS nvarchar(max))`;
}

/** As bytes, since a collation may ignore case and accents. The full stop makes trailing spaces count. */
const compareText = (a: string, b: string): string =>
  [a, b].map((text) => `CAST(${text} + N'.' AS varbinary(max))`).join(' <> ');

/** A number's digits without its sign, point, exponent and outer zeros. Any rounding changes them. */
function extractDigits(text: string): string {
  const mantissa = `LEFT(${text}, CHARINDEX('e', LOWER(${text}) + 'e') - 1)`;
  const digits = ['.', '-', '+', '$', ' '].reduce((rest, mark) => `REPLACE(${rest}, '${mark}', '')`, mantissa);
  return `REPLACE(LTRIM(RTRIM(REPLACE(${digits}, '0', ' '))), ' ', '0')`;
}

/** The condition that a float, rounded to as many digits as the text has, is another number. */
function buildFloatTest(kept: string, stored: TableColumn): string {
  const written = extractDigits(TEXT);
  const padTo17 = (digits: string): string => `CAST(LEFT(${digits} + REPLICATE('0', 17), 17) AS bigint)`;
  const error = `ABS(${padTo17(written)} - ${padTo17(extractDigits(print(kept, stored)))})`;
  const alwaysHeld = stored.type === 'real' ? 6 : 15;
  return (
    `CASE WHEN ${kept} = 0 THEN LEN(${written}) WHEN LEN(${written}) <= ${alwaysHeld} THEN 0 ` +
    `WHEN LEN(${written}) > 17 THEN 1 WHEN 2 * ${error} > POWER(CAST(10 AS bigint), 17 - LEN(${written})) THEN 1 ELSE 0 END > 0`
  );
}

/** The condition that a date or time lacks some of what the text says: its day, time, fraction or offset. */
function buildTimeTest(kept: string, stored: TableColumn): string {
  // A datetime's .997 is really .99666.
  const shown = stored.type === 'datetime' ? `CAST(${kept} AS datetime2(3))` : kept;
  const widest = `TRY_CAST(${TEXT} AS datetimeoffset)`;
  const beyondWidest = ['[1-9]', '0[1-9]'].map((more) => `${TEXT} LIKE '%.${'[0-9]'.repeat(7)}${more}%'`);
  return [`${widest} IS NULL`, `${widest} <> CAST(${shown} AS datetimeoffset)`, ...beyondWidest].join(' OR ');
}

/** The condition that what is parsed from the text `v` says something else. */
function buildParseTest(stored: TableColumn): string {
  const kept = castTo(TEXT, stored);
  // SQL Server reads a blank as 0, or as the year 1900.
  const noDigit = `${TEXT} NOT LIKE '%[0-9]%'`;
  if (stored.kind === 'float') return `${noDigit} OR ${buildFloatTest(kept, stored)}`;
  if (stored.kind === 'integer' || stored.kind === 'decimal') {
    return `${noDigit} OR ${extractDigits(TEXT)} <> ${extractDigits(print(kept, stored))}`;
  }
  if (stored.kind.startsWith('date') || stored.type === 'time') return `${noDigit} OR ${buildTimeTest(kept, stored)}`;
  if (stored.kind === 'boolean') return `LOWER(LTRIM(${TEXT})) NOT IN ('0', '1', 'true', 'false')`;
  // Whatever follows a GUID is ignored.
  if (stored.type === 'uniqueidentifier')
    return `LEN(REPLACE(REPLACE(${TEXT}, '{', ''), '}', '')) > 36 OR ${kept} IS NULL`;
  return `${kept} IS NULL`;
}

function buildTextTest({ staged, stored }: MovedColumn): string {
  // A cast to varchar uses the code page of its input's collation.
  const kept = print(castTo(stored.collation ? `${TEXT} COLLATE ${stored.collation}` : TEXT, stored), stored);
  const padded = [staged, stored].some(({ type }) => type === 'char' || type === 'nchar');
  return padded ? compareText(`RTRIM(${kept})`, `RTRIM(${TEXT})`) : compareText(kept, TEXT);
}

/** The condition that history would not keep the value `v`. It fails where a cast does. */
function buildChangeTest({ staged, stored }: MovedColumn): string {
  if (staged.kind === 'text')
    return stored.kind === 'text' ? buildTextTest({ staged, stored }) : buildParseTest(stored);
  const original = castTo('v', staged);
  const back = castTo(castTo(original, stored), staged);
  if (COMPARED_AS_TEXT.includes(staged.type)) return compareText(print(back, staged), TEXT);
  // Comparing binary values ignores trailing zeros.
  return `${back} <> ${original}` + (staged.kind === 'binary' ? ` OR DATALENGTH(${back}) <> DATALENGTH(v)` : '');
}

export async function findChangedInSqlServer(tx: Db, values: string, column: MovedColumn): Promise<string | undefined> {
  const { staged, stored } = column;
  const findWhere = async (condition: string): Promise<string | undefined> => {
    const query = `SELECT TOP (1) ${print('v', staged)} AS value FROM ${values} WHERE ${condition}`;
    return (await tx.query<{ value: string }>(raw(query)))[0]?.value;
  };
  // A failed cast ends the transaction, and its error may omit the value, so that is looked for beforehand.
  // TRY_CAST only names it: on Babelfish it does not convert as an insert does.
  const tried = castTo(staged.kind === 'text' ? TEXT : castTo('v', staged), stored, 'TRY_CAST');
  const suspect = await findWhere(`${staged.kind === 'text' ? tried : castTo(tried, staged, 'TRY_CAST')} IS NULL`);
  try {
    return await findWhere(buildChangeTest(column));
  } catch (error) {
    if (suspect === undefined || classify(error).transient) throw error;
    return suspect;
  }
}
