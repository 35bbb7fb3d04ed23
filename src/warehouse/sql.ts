export type Value = string | number | boolean | Date | null | undefined;

/** SQL text with its values kept apart, so that they reach the server as parameters. */
export class Sql {
  constructor(readonly parts: (string | { value: Value })[]) {}

  render(placeholder: (position: number) => string): { text: string; values: Value[] } {
    const values: Value[] = [];
    const text = this.parts.map((part) => (typeof part === 'string' ? part : placeholder(values.push(part.value))));
    return { text: text.join(''), values };
  }
}

const toParts = (item: Sql | Value): Sql['parts'] => {
  if (item instanceof Sql) return item.parts;
  // An untyped null parameter means something different to each driver.
  return item == null ? ['NULL'] : [{ value: item }];
};

export function sql(strings: TemplateStringsArray, ...items: (Sql | Value)[]): Sql {
  return new Sql(strings.flatMap((text, i) => (i < items.length ? [text, ...toParts(items[i])] : [text])));
}

/** Text that is already SQL: a quoted name, or a query from the config. */
export function raw(text: string): Sql {
  return new Sql([text]);
}

export function join(items: (Sql | Value)[], separator = ', '): Sql {
  return new Sql(items.flatMap((item, i) => (i > 0 ? [separator, ...toParts(item)] : toParts(item))));
}
