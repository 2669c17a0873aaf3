import { open } from 'minium'
import { report } from './report.js'

report(async () => {
  const db = await open({ name: 'app' })
  await db.set('k', 'v')
  return db.get('k')
})
