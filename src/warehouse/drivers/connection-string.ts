import mssql from 'mssql';
import { badInput } from '../../common/failure.ts';
import { keepSecret } from '../../common/secrets.ts';

const EXAMPLE = 'Server=host,1433;Database=name;User Id=name;Password=...';
/** A value may be quoted, and then holds semicolons. */
const PAIR = /([^=;]+)=\s*("(?:[^"]|"")*"|'(?:[^']|'')*'|\{(?:[^}]|\}\})*\}|[^;]*)/g;
/** Spellings that Microsoft's tools write and the driver would silently ignore. */
const SYNONYMS: Record<string, string> = { 'trust server certificate': 'TrustServerCertificate' };

/** Reads a SQL Server connection string. Errors never repeat it, because it holds a password. */
export function parseConnectionString(text: string): mssql.config {
  const pairs = [...text.matchAll(PAIR)].map(([, key, value]) => [key!.trim().toLowerCase(), value!.trim()] as const);
  const config = mssql.ConnectionPool.parseConnectionString(
    pairs.map(([key, value]) => `${SYNONYMS[key] ?? key}=${value}`).join(';'),
  ) as mssql.config;
  keepSecret(config.password);
  if (!config.server) {
    throw badInput(`The warehouse must be a SQL Server connection string (${EXAMPLE}), postgres://... or duckdb:FILE.`);
  }
  const integrated = pairs.some(
    ([key, value]) => /^(integrated security|trusted_connection)$/.test(key) && /^(true|yes|sspi)$/i.test(value),
  );
  if (integrated && !config.password) {
    throw badInput(
      'The warehouse asks for Integrated Security, but the SQL Server driver cannot log in as the current user. ' +
        'Give User Id=DOMAIN\\name and Password for a Windows account, or use a SQL login.',
    );
  }
  return config;
}
