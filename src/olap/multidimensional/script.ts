// Finds the measures whose totals a cube's MDX script may change.
import { fold } from '../../common/text.ts';
import { child, descendants, type XmlElement } from '../../common/xml.ts';

const COMMENTS_NAMES_AND_STRINGS = /\/\*[^]*?\*\/|(?:\/\/|--).*|\[(?:[^\]]|\]\])*\]|"[^"]*"|'[^']*'/g;
const LEAVES_CELLS_ALONE =
  /^(CALCULATE$|DROP\b|CREATE\b(?!(\s+\w+)?\s+CELL\s+CALCULATION)|ALTER\s+CUBE\s+\S+\s+UPDATE\s+DIMENSION\s+Measures\s*,)/i;
/** One measure by name, and not the start of a range or of a function such as `.Siblings`. */
const MEASURE = /(?<![.:]\s*)\bMeasures\s*\.\s*(_\d+)\b(?!\s*[.:])/gi;

/** A statement that is not clearly limited to named measures is taken to change all of them. */
export function findScriptedMeasures(cube: XmlElement): (measure: string) => boolean {
  // Bracketed names become placeholders such as _0, so that a name is never mistaken for MDX.
  const names = new Map<string, string>();
  const blank = (found: string): string => {
    if (!found.startsWith('[')) return ' ';
    if (fold(found) === '[measures]') return 'Measures';
    names.set(`_${names.size}`, found.slice(1, -1).replaceAll(']]', ']'));
    return ` _${names.size - 1} `;
  };
  const measuresIn = (subcube: string): string[] | undefined => {
    const found = [...subcube.matchAll(MEASURE)].map(([, word]) => fold(names.get(word!) ?? word!));
    // A function or an operator could turn the named measures into others.
    const plain = !/\w\s*\(|[-+]/.test(subcube) && found.length === subcube.match(/\bMeasures\b/gi)?.length;
    return plain ? found : undefined;
  };

  const scripted = new Set<string>();
  const scopes: (string[] | undefined)[] = [];
  const statements = descendants(child(cube, 'MdxScripts'), 'Text')
    .flatMap(({ text }) => text.replace(COMMENTS_NAMES_AND_STRINGS, blank).split(';'))
    .map((statement) => statement.trim())
    .filter((statement) => statement !== '' && !LEAVES_CELLS_ALONE.test(statement));
  for (const statement of statements) {
    if (/^END\s+SCOPE$/i.test(statement)) scopes.pop();
    else if (/^SCOPE\b/i.test(statement)) scopes.push(measuresIn(statement.slice('SCOPE'.length)));
    else {
      const changed = measuresIn(statement.split('=')[0]!) ?? scopes.findLast((scope) => scope !== undefined);
      if (!changed) return () => true;
      for (const name of changed) scripted.add(name);
    }
  }
  return (measure) => scripted.has(fold(measure));
}
