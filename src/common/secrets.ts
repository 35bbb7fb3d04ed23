/** Each with the time from which it is worthless. */
const secrets = new Map<string, number>();

/** Remembers a value that must never be shown, in each spelling that a server might echo. A token is forgotten after `until`. */
export function keepSecret(value: string | undefined, until = Infinity): void {
  for (const [secret, end] of secrets) if (end < Date.now()) secrets.delete(secret);
  if (!value) return;
  for (const spelling of [value, encodeURIComponent(value)]) {
    secrets.set(spelling, Math.max(until, secrets.get(spelling) ?? 0));
  }
}

/** Every error passes through here on its way to a history, a log, a table or the terminal. */
export function redact(text: string): string {
  let clean = text;
  for (const secret of [...secrets.keys()].sort((a, b) => b.length - a.length)) {
    // A short password is masked only where it stands alone, or it would shred ordinary words.
    const literal = secret.replace(/[^\w\s]/g, '\\$&');
    clean = clean.replace(new RegExp(secret.length < 6 ? `(?<!\\w)${literal}(?!\\w)` : literal, 'g'), '***');
  }
  // Patterns come last: they would cut a known secret at its first separator, and leave the rest unrecognised.
  return clean
    .replace(/\b(password|pwd|secret)(\s*=\s*)("[^"]*"|'[^']*'|\{[^}]*\}|[^;&\s]+)/gi, '$1$2***')
    .replace(/\b(Bearer|MwcToken) [\w.~+/=-]{20,}/g, '$1 ***')
    .replace(/(:\/\/[^:/@\s]+:)[^\s/]+@/g, '$1***@');
}
