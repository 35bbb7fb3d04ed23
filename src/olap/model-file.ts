import { readFileSync } from 'node:fs';
import { classify } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import { child, descendants, parseXml, type XmlElement } from '../common/xml.ts';
import { databaseOf } from './assl/model.ts';
import type { Model } from './olap.ts';

/** An .asdatabase, or an .xmla script that creates a database. A file does not tell the server's edition. */
export function readModelFile(file: string): Model {
  const root = readXml(file);
  const scripted = descendants(root, 'ObjectDefinition').flatMap((each) => child(each, 'Database') ?? []);
  const [database] = root.name === 'Database' ? [root] : scripted;
  if (database) return databaseOf(database, '').model;
  throw badInput(
    `${file} defines no database. Take the .asdatabase that a build makes, or script the database in SSMS.`,
  );
}

function readXml(file: string): XmlElement {
  try {
    const bytes = readFileSync(file);
    // SSMS may save a script as UTF-16.
    return parseXml(new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw badInput(`The model ${file} cannot be read as an .asdatabase or .xmla file: ${classify(error).message}`);
  }
}
