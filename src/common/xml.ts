import { createRequire } from 'node:module';
import { SaxesParser } from 'saxes';
import type * as XmlBuilder from 'xmlbuilder2';
import { badInput } from './failure.ts';

export interface XmlElement {
  /** As written, with any prefix. */
  tag: string;
  name: string;
  attributes: Record<string, string>;
  children: XmlElement[];
  text: string;
  /** The `xmlns` declarations in force, so that a copy keeps its meaning in another document. */
  scope: Record<string, string>;
}

const MAX_DEPTH = 100;
const localName = (tag: string): string => tag.slice(tag.indexOf(':') + 1);

/** A strict streaming parser: truncated or mismatched XML throws, and no entity is ever fetched. */
export function xmlReader(): { write(text: string): void; end(): XmlElement } {
  const parser = new SaxesParser();
  const open = [element('document')];
  parser.on('opentag', ({ name: tag, attributes }) => {
    if (open.length > MAX_DEPTH) throw new Error(`elements nest deeper than ${MAX_DEPTH}`);
    const parent = open.at(-1)!;
    let scope = parent.scope;
    for (const key in attributes) if (key.startsWith('xmlns')) scope = { ...scope, [key]: attributes[key]! };
    const node = { tag, name: localName(tag), attributes, children: [], text: '', scope };
    parent.children.push(node);
    open.push(node);
  });
  parser.on('closetag', () => open.pop());
  for (const event of ['text', 'cdata'] as const) parser.on(event, (text) => (open.at(-1)!.text += text));
  return {
    write: (text) => void parser.write(text),
    end() {
      parser.close();
      return open[0]!.children[0]!;
    },
  };
}

export function parseXml(text: string): XmlElement {
  const reader = xmlReader();
  reader.write(text);
  return reader.end();
}

type Content = string | number | (XmlElement | false | undefined)[];

export function element(tag: string, content: Content = [], attributes: Record<string, string> = {}): XmlElement {
  const nested = Array.isArray(content);
  const children = nested ? content.filter((node): node is XmlElement => Boolean(node)) : [];
  return { tag, name: localName(tag), attributes, children, text: nested ? '' : String(content), scope: {} };
}

/** One text element for each defined value, in order. */
export function fields(values: Record<string, string | number | undefined>): XmlElement[] {
  return Object.entries(values).flatMap(([tag, value]) => (value === undefined ? [] : [element(tag, value)]));
}

export function child(node: XmlElement | undefined, ...path: string[]): XmlElement | undefined {
  return path.reduce((parent, name) => parent?.children.find((each) => each.name === name), node);
}

export function childElements(node: XmlElement | undefined, ...path: string[]): XmlElement[] {
  return child(node, ...path)?.children ?? [];
}

export function readText(node: XmlElement | undefined, ...path: string[]): string | undefined {
  return child(node, ...path)?.text;
}

export function attribute(node: XmlElement | undefined, name: string): string | undefined {
  return Object.entries(node?.attributes ?? {}).find(([key]) => localName(key) === name)?.[1];
}

export function descendants(node: XmlElement | undefined, name: string, found: XmlElement[] = []): XmlElement[] {
  for (const each of node?.children ?? []) {
    if (each.name === name) found.push(each);
    descendants(each, name, found);
  }
  return found;
}

/** Loaded at first use: it takes over 100 ms, and many commands write no XML. */
let library: typeof XmlBuilder | undefined;

/**
 * The only place where text becomes XML, so it is escaped exactly once. With `indent`, each element gets a line of its
 * own, and every line after the first starts with that margin.
 */
export function writeXml(node: XmlElement, indent?: string): string {
  library ??= createRequire(import.meta.url)('xmlbuilder2') as typeof XmlBuilder;
  const builder = library.create();
  // The builder's `ele` and `att` resolve namespaces, and drop declarations that they think redundant. Its DOM writes
  // names as they are given.
  const document = builder.node as NonNullable<typeof builder.node.ownerDocument>;
  const toDom = ({ tag, attributes, children, text }: XmlElement): typeof builder.node => {
    const made = document.createElement(tag);
    for (const key in attributes) made.setAttribute(key, literal(attributes[key]!));
    for (const each of children) made.appendChild(toDom(each));
    if (text && children.length === 0) made.appendChild(document.createTextNode(literal(text)));
    return made;
  };
  document.appendChild(toDom(node));
  // An `xmlns` attribute sets this private flag, which selects a slower serializer with the same output.
  Object.assign(document, { _hasNamespaces: false });
  return builder.end({ headless: true, prettyPrint: indent !== undefined, newline: `\n${indent ?? ''}` });
}

/** xmlbuilder2 escapes all but what already looks like an entity, so "&lt;" would be read back as "<". */
function literal(text: string): string {
  const control = /[^\t\n\r -\ufffd]/.exec(text);
  if (control) throw badInput(`XML cannot carry the control character ${JSON.stringify(control[0])}. Remove it.`);
  return text.replaceAll('&', '&amp;');
}
