/** Quotes a name for MDX, DAX or T-SQL. */
export const bracket = (name: string): string => `[${name.replaceAll(']', ']]')}]`;

/** Column names that suggest a date, such as OrderDateKey or ship_date_id. */
export const DATE_KEY = /(date|Date|DATE)[ _]?(key|Key|KEY|id|Id|ID|SK)?$/;
