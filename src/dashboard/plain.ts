// Names and messages come from servers and tables, and must not steer a terminal or reorder the text around them.
import { redact } from '../common/secrets.ts';

/** Control characters are spelt out, so that two names which differ in one stay different. */
export function plainName(name: string): string {
  return name.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function plainMessage(message: string): string {
  return plainName(redact(message).replace(/\s+/g, ' ').trim());
}
