import { Dexie } from 'dexie'
import { report } from './report.js'

report(async () => {
  const db = new Dexie('app')
  db.version(1).stores({ pairs: 'key' })
  await db.table('pairs').put({ key: 'k', value: 'v' })
  return (await db.table('pairs').get('k')).value
})
