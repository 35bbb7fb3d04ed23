import { element, type XmlElement } from '../../common/xml.ts';
import { identifyGroup, oncePerGroup, unsafe } from '../changes.ts';
import type { Changes, Model } from '../olap.ts';
import { ENGINE } from '../xmla/envelope.ts';
import { processCommand } from './commands.ts';
import { groupCommands, type GroupCommands } from './group-commands.ts';

const MAX_PARALLEL = 8;
const XSI = 'http://www.w3.org/2001/XMLSchema-instance';

/** All the changes as one transaction, or `undefined` if there are none. */
export function buildBatch(model: Model, changes: Changes): XmlElement | undefined {
  const reloaded = changes.dimensions.filter(({ type }) => type === 'Full');
  const unprocessed = new Set(reloaded.flatMap(({ dimension }) => dimension.usedBy.map(identifyGroup)));
  const groups = oncePerGroup(changes.groups).map((each) => {
    const commands = groupCommands(model, each, changes.schemaOrder);
    if (commands.bindings.length > 0 && unprocessed.has(identifyGroup(each.group))) {
      unsafe(each.group, 'a ProcessFull of its dimension would empty the partitions that it appends to');
    }
    return commands;
  });
  const all = (place: keyof GroupCommands): XmlElement[] => groups.flatMap((each) => each[place] ?? []);
  const dimensions = changes.dimensions.map(({ dimension, type }) =>
    processCommand({ DatabaseID: model.id, DimensionID: dimension.id }, type),
  );
  const processing = [all('loads'), all('indexes')];

  const commands = changes.schemaOrder
    ? [
        all('creates'),
        all('alters'),
        all('deletes'),
        all('lastDelete'),
        dimensions,
        // In this order an append runs before its merge. If the Alter had emptied the partition, the append would leave
        // only the new rows. Each probe is a ProcessIndexes, which fails in that case.
        all('probes'),
        ...processing,
        all('merges'),
      ]
    : [
        // Deletes come before creates, to stay within the edition's limit on partitions.
        all('deletes'),
        all('alters'),
        all('merges'),
        ...groups.map(({ creates, lastDelete }) => (lastDelete ? creates.toSpliced(1, 0, lastDelete) : creates)),
        ...[dimensions, ...processing].map((stage) =>
          wrapped('Parallel', stage, { MaxParallel: String(MAX_PARALLEL) }),
        ),
      ];
  const content = [...wrapped('Bindings', all('bindings')), ...commands.flat()];
  return wrapped('Batch', content, { xmlns: ENGINE, 'xmlns:xsi': XSI, Transaction: 'true' })[0];
}

function wrapped(tag: string, content: XmlElement[], attributes?: Record<string, string>): XmlElement[] {
  return content.length > 0 ? [element(tag, content, attributes)] : [];
}
