/** Markup that `html` made. Anything else that is put into a template is escaped. */
export class Html {
  constructor(readonly text: string) {}
}

type Content = Html | string | number | false | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.text;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === undefined) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(strings: TemplateStringsArray, ...items: Content[]): Html {
  return new Html(strings.map((text, i) => text.replace(/\s+/g, ' ') + render(items[i])).join(''));
}
