import { expect, it } from 'vitest';
import type { Db } from '../../src/warehouse/db.ts';
import { parseViewSources } from '../../src/warehouse/dialects/mssql/view-sources.ts';
import { ensureMovable } from '../../src/warehouse/movable.ts';
import { moveRows } from '../../src/warehouse/move.ts';
import { raw, Sql } from '../../src/warehouse/sql.ts';
import { resolveTable } from '../../src/warehouse/tables.ts';
import { onEveryWarehouse, refusal } from './fixture.ts';

type Wrap = (db: Db) => Db;
const plain: Wrap = (db) => db;
const textOf = (statement: Sql) => statement.render(() => '?').text;

/** Makes the catalog answer as it would on a server with features or rights that the test server lacks. */
const rewriting =
  (from: RegExp, to: string, change = (row: object) => row): Wrap =>
  (db) => ({
    ...db,
    async query<Row>(statement: Sql) {
      if (textOf(statement).search(from) < 0) return db.query<Row>(statement);
      const parts = statement.parts.map((part) => (typeof part === 'string' ? part.replace(from, to) : part));
      return (await db.query<object>(new Sql(parts))).map(change) as Row[];
    },
  });

onEveryWarehouse('what else a move could change', (f) => {
  const ids = (table: string) => f.numbers(`SELECT id FROM ${table}`);
  const keyed = () => f.table('id int PRIMARY KEY', '1', '2');
  async function open(staging: string, history?: string) {
    history ??= await f.table('id int');
    const tables = { staging: await resolveTable(f.db, staging), history: await resolveTable(f.db, history) };
    const check = (wrap = plain) => ensureMovable(wrap(f.db), tables.staging, tables.history);
    const move = (wrap = plain) =>
      f.db.transaction((tx) => moveRows(wrap(tx), { ...tables, copyName: `${history}_copy`, cap: 9 }));
    async function expectRefusal(message: string, others: string[] = [], wrap = plain) {
      const read = () =>
        Promise.all([staging, history, ...others].map((each) => f.db.query(raw(`SELECT * FROM ${each} ORDER BY 1`))));
      const before = await read();
      await expect(check(wrap)).rejects.toMatchObject(refusal(new RegExp(message)));
      await expect(move(wrap)).rejects.toMatchObject(refusal(new RegExp(message)));
      expect(await read()).toEqual(before);
    }
    return { history, check, move, expectRefusal };
  }
  async function addTrigger(table: string, event: string, victim: string) {
    const [name, body] = [`${table}_${event}`, `DELETE FROM ${victim}`];
    await f.run(
      ...f.pick(
        [`CREATE TRIGGER ${name} ON ${table} AFTER ${event} AS ${body}`],
        [
          `CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ${body}; RETURN NULL; END'`,
          `CREATE TRIGGER ${name} AFTER ${event} ON ${table} FOR EACH ROW EXECUTE FUNCTION ${name}()`,
        ],
        [`CREATE TRIGGER ${name} AFTER ${event} ON ${table} FOR EACH STATEMENT ${body}`],
      ),
    );
    return name;
  }
  const cascadeFrom = (table: string) => f.table(`id int REFERENCES ${table} (id) ON DELETE CASCADE`, '1');

  it('refuses a delete trigger, and allows others', async () => {
    const [staging, other] = [await keyed(), await keyed()];
    const { check, expectRefusal } = await open(staging);
    await addTrigger(staging, 'update', other);
    await check();
    const trigger = await addTrigger(staging, 'delete', other);
    await expectRefusal(`trigger "${trigger}" of \\w+.${staging}.*disable`, [other]);
  });

  it('allows a foreign key without an action', async () => {
    const staging = await keyed();
    await f.table(`id int REFERENCES ${staging} (id)`, 'NULL');
    expect((await (await open(staging)).move()).rows).toBe(2);
  });

  it('refuses a column that staging gained since it was looked up', async () => {
    const staging = await f.table('id int', '1');
    const { move } = await open(staging);
    await f.run(`ALTER TABLE ${staging} ADD extra int`, `UPDATE ${staging} SET extra = 5`);
    await expect(move()).rejects.toMatchObject(refusal(/"extra".*would be lost/));
    expect(await f.numbers(`SELECT extra FROM ${staging}`, 'extra')).toEqual([5]);
  });

  it('sends one statement when staging is empty', async () => {
    const sent: Sql[] = [];
    const { move } = await open(await f.table('id int'));
    await move((db) => ({
      ...db,
      query: (statement) => (sent.push(statement), db.query(statement)),
      run: (statement) => (sent.push(statement), db.run(statement)),
    }));
    expect(sent).toHaveLength(1);
  });

  if (f.dialect !== 'mssql') {
    it('refuses a view', async () => {
      await f.run(`CREATE VIEW seen AS SELECT id FROM ${await keyed()}`);
      await (await open('seen')).expectRefusal('seen is not a table');
    });
  }

  if (f.dialect === 'duckdb') return;

  it.for(['CASCADE', 'SET NULL', 'SET DEFAULT'])('refuses a key with ON DELETE %s, added later', async (action) => {
    const staging = await keyed();
    const { check, move, expectRefusal } = await open(staging);
    await check();
    const key = `CONSTRAINT to_${staging} FOREIGN KEY (id) REFERENCES ${staging} (id) ON DELETE ${action}`;
    const lines = await f.table(`id int, ${key}`, '1', '2');
    await expectRefusal(`${staging}.*"to_${staging}\\w*" of \\w+.${lines} has ON DELETE ${action}.*NO ACTION`, [lines]);
    await f.run(`DROP TABLE ${lines}`);
    expect((await move()).rows).toBe(2);
  });

  it('refuses a key that is added between the check and the delete', async () => {
    const staging = await keyed();
    const lines = await f.table('id int', '1');
    const addKey = raw(`ALTER TABLE ${lines} ADD FOREIGN KEY (id) REFERENCES ${staging} (id) ON DELETE CASCADE`);
    let added: Promise<number> | undefined;
    const late: Wrap = (db) => ({
      ...db,
      run: async (statement) => (await (added ??= db.run(addKey)), db.run(statement)),
    });
    await expect((await open(staging)).move(late)).rejects.toMatchObject(refusal(/CASCADE/));
    expect([await ids(staging), await ids(lines)]).toEqual([[1, 2], [1]]);
  });

  it('allows a disabled delete trigger', async () => {
    const [staging, other] = [await keyed(), await keyed()];
    await f.run(`ALTER TABLE ${staging} DISABLE TRIGGER ${await addTrigger(staging, 'delete', other)}`);
    expect([(await (await open(staging)).move()).rows, await ids(other)]).toEqual([2, [1, 2]]);
  });

  if (f.dialect === 'postgres') {
    it('refuses a key by which staging cascades into itself', async () => {
      await f.run('CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE)');
      await f.insert('tree', '1, NULL', '2, 1');
      await (await open('tree', await f.table('id int, parent int'))).expectRefusal('of public.tree has ON DELETE');
    });

    it('refuses a delete rule', async () => {
      const [staging, other] = [await keyed(), await keyed()];
      await f.run(`CREATE RULE tidy AS ON DELETE TO ${staging} DO ALSO DELETE FROM ${other}`);
      await (await open(staging)).expectRefusal(`rule "tidy" of public.${staging}`, [other]);
    });

    async function partitioned(name: string) {
      await f.run(
        `CREATE TABLE ${name} (id int PRIMARY KEY) PARTITION BY LIST (id)`,
        `CREATE TABLE ${name}_branch PARTITION OF ${name} DEFAULT PARTITION BY LIST (id)`,
        `CREATE TABLE ${name}_leaf PARTITION OF ${name}_branch DEFAULT`,
        `INSERT INTO ${name} VALUES (1)`,
      );
      return { root: name, leaf: `${name}_leaf` };
    }

    it('refuses keys and triggers of a partition, and keys that refer to its parent', async () => {
      const [a, b, c] = [await partitioned('a'), await partitioned('b'), await partitioned('c')];
      await (await open(a.root)).expectRefusal('CASCADE', [await cascadeFrom(a.leaf)]);
      await (await open(b.leaf)).expectRefusal('CASCADE', [await cascadeFrom(b.root)]);
      const other = await keyed();
      await addTrigger(c.leaf, 'delete', other);
      await (await open(c.root)).expectRefusal('trigger .* of public.c_leaf', [other]);
    });

    it('refuses an inheriting table that is history, or has further columns', async () => {
      const staging = await keyed();
      await f.run(`CREATE TABLE heir () INHERITS (${staging})`, 'INSERT INTO heir VALUES (3)');
      await (await open(staging, 'heir')).expectRefusal('its history table, public.heir');
      await (await open(staging)).check();
      await f.run('ALTER TABLE heir ADD note int DEFAULT 7');
      await (await open(staging)).expectRefusal('public.heir.*further columns', ['heir']);
    });
  }

  if (f.dialect === 'mssql') {
    async function view(table: string) {
      await f.run(`CREATE VIEW over_${table} AS SELECT id FROM ${table}`);
      return `over_${table}`;
    }

    it('looks under views for keys, triggers and history', async () => {
      const [first, second, other] = [await keyed(), await keyed(), await keyed()];
      const nested = await open(await view(await view(first)));
      await nested.check();
      await nested.expectRefusal('CASCADE', [await cascadeFrom(first)]);
      await addTrigger(second, 'delete', other);
      await (await open(await view(second))).expectRefusal(`trigger .* of dbo.${second}`, [other]);
      await (await open(await view(other), other)).expectRefusal('its history table');
    });

    it('moves through a view, unless the login cannot see what is under it', async () => {
      const table = await keyed();
      const { history, move, expectRefusal } = await open(await view(table));
      const blind = rewriting(/OBJECT_DEFINITION/, '$&', (row) => ({ ...row, definition: null }));
      await expectRefusal(`cannot see what dbo.over_${table} reads.*VIEW DEFINITION`, [], blind);
      await move();
      expect([await ids(history), await ids(table)]).toEqual([[1, 2], []]);
    });

    it('refuses a key that the login cannot see', async () => {
      const staging = await keyed();
      const lines = await cascadeFrom(staging);
      const referenced = rewriting(/OBJECTPROPERTY\(.*'TableHasForeignRef'\)/, '1');
      const unseen = rewriting(/referenced_object_id =/g, '$& 0 AND 0 =');
      const blind: Wrap = (db) => referenced(unseen(db));
      await (await open(staging)).expectRefusal(`cannot see refers to dbo.${staging}.*VIEW DEF`, [lines], blind);
    });

    it.for(['staging', 'history', 'base'] as const)('needs UNMASK for a mask in the %s table', async (where) => {
      const base = await keyed();
      const staging = where === 'base' ? await view(base) : base;
      const { history, move, expectRefusal } = await open(staging);
      const table = { staging, history, base }[where];
      const masked = (can_unmask: number) =>
        rewriting(/c\.is_masked = 1/, `c.object_id = OBJECT_ID('${table}')`, (row) => ({ ...row, can_unmask }));
      await expectRefusal(`"id" of dbo.${table} is masked.*UNMASK`, [], masked(0));
      expect((await move(masked(1))).rows).toBe(2);
    });
  }
});

it.for([
  ['SELECT a FROM [Stg].[my.dbo].[Or]]ders] o', [{ database: 'Stg', schema: 'my.dbo', name: 'Or]ders' }]],
  ['SELECT a FROM Stg..Orders WHERE a = 1', [{ database: 'Stg', schema: '', name: 'Orders' }]],
  ["SELECT 'from x' /* FROM y */ FROM t WHERE a IN (SELECT a FROM lookup)", [{ name: 't' }]],
  ['WITH a (x) AS (SELECT x FROM t), b AS (SELECT x FROM a) SELECT x FROM b', [{ name: 't' }]],
  ['SELECT a FROM (SELECT a FROM t) d WHERE a IS DISTINCT FROM b', [{ name: 't' }]],
  ['SELECT a FROM t UNION ALL SELECT a FROM u', [{ name: 't' }, { name: 'u' }]],
] as const)('finds what a delete reaches through the view %s', ([query, sources]) => {
  expect(parseViewSources(`CREATE VIEW v AS ${query}`)).toEqual(sources);
});
