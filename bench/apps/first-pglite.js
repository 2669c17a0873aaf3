import { PGlite } from '@electric-sql/pglite'
import { report } from './report.js'

report(async () => {
  const db = await PGlite.create('idb://app')
  await db.exec("CREATE TABLE pairs (key TEXT PRIMARY KEY, value TEXT); INSERT INTO pairs VALUES ('k', 'v')")
  const { rows } = await db.query("SELECT value FROM pairs WHERE key = 'k'")
  return Object(rows[0]).value
})
