// SQLite: load orders, index them, then join, group, sort and search.
import { importPackage, runLaps } from './laps.mjs';

const SQL = await (await importPackage('sql.js/dist/sql-wasm.js')).default();

await runLaps('sqlite', () => {
  const db = new SQL.Database();
  const rows = db.exec(`
    CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, price REAL, item TEXT);
    WITH RECURSIVE ids(id) AS (VALUES (1) UNION ALL SELECT id + 1 FROM ids LIMIT 8000)
      INSERT INTO orders
      SELECT id, id * 613 % 701, id % 400 / 4.0, printf('item-%x', id * 40503 % 65521) FROM ids;
    CREATE INDEX by_customer ON orders(customer);
    CREATE INDEX by_item ON orders(item);
    SELECT customer, sum(price), min(item) FROM orders GROUP BY customer ORDER BY 2, 1;
    SELECT count(*) FROM orders a JOIN orders b USING (customer) WHERE a.price < b.price;
    UPDATE orders SET item = item || '-sale' WHERE price > 70;
    SELECT count(*) FROM orders WHERE item LIKE '%e%sale';`);
  db.close();
  return JSON.stringify(rows);
});
