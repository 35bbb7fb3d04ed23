import { readFileSync } from 'node:fs';
import { classify } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { child, descendants, parseXml, type XmlElement } from '../common/xml.ts';
import { readDatabase } from './multidimensional/model.ts';
import type { Model } from './olap.ts';
import { readBim } from './tabular/bim.ts';
import { buildModel } from './tabular/model.ts';

/** An .asdatabase, a .bim, or an .xmla script that creates a database. A file does not tell the server's edition. */
export function readModelFile(file: string): Model {
  const content = parse(file);
  if ('json' in content) return buildModel(readBim(content.json, file), '');
  const root = content.xml;
  const scripted = descendants(root, 'ObjectDefinition').flatMap((each) => child(each, 'Database') ?? []);
  const [database] = root.name === 'Database' ? [root] : scripted;
  if (database) return readDatabase(database, '').model;
  throw badInput(
    `${file} defines no database. Take the .asdatabase that a build makes, or script the database in SSMS.`,
  );
}

/** Goes by content and not by extension: an old .bim is XML, and a Tabular database's .xmla script is JSON. */
function parse(file: string): { xml: XmlElement } | { json: object } {
  try {
    const bytes = readFileSync(file);
    // SSMS may save a script as UTF-16.
    const text = new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes);
    return text.trimStart().startsWith('{') ? { json: JSON.parse(text) as object } : { xml: parseXml(text) };
  } catch (error) {
    throw badInput(
      `The model ${file} cannot be read as an .asdatabase, .bim or .xmla file: ${classify(error).message}`,
    );
  }
}
