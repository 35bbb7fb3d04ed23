const secrets = new Set<string>();

/** Remembers a value that must never be shown, in each spelling that a server might echo. */
export function keepSecret(value: string | undefined): void {
  if (value) secrets.add(value).add(encodeURIComponent(value));
}

/** Every error passes through here on its way to a history, a log, a table or the terminal. */
export function redact(text: string): string {
  let clean = text;
  for (const secret of [...secrets].sort((a, b) => b.length - a.length)) {
    // A short password is masked only where it stands alone, or it would shred ordinary words.
    const literal = secret.replace(/[^\w\s]/g, '\\$&');
    clean = clean.replace(new RegExp(secret.length < 6 ? `(?<!\\w)${literal}(?!\\w)` : literal, 'g'), '***');
  }
  // Patterns come last: they would cut a known secret at its first separator, and leave the rest unrecognised.
  return clean
    .replace(/\b(password|pwd|secret)(\s*=\s*)("[^"]*"|'[^']*'|\{[^}]*\}|[^;&\s]+)/gi, '$1$2***')
    .replace(/(:\/\/[^:/@\s]+:)[^\s/]+@/g, '$1***@');
}
