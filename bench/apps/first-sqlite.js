import start from '@sqlite.org/sqlite-wasm'
import { report } from './report.js'

// In localStorage. OPFS would need a worker, which Chromium does not slow down.
report(async () => {
  const db = new (await start()).oo1.JsStorageDb('local')
  db.exec("CREATE TABLE pairs (key TEXT PRIMARY KEY, value TEXT); INSERT INTO pairs VALUES ('k', 'v')")
  return db.selectValue("SELECT value FROM pairs WHERE key = 'k'")
})
