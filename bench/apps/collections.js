// A page with documents, and an index of text and numbers.
import { open } from 'minium'
import { defineCollection } from 'minium/collections'
import { report } from './report.js'

const issues = defineCollection('issue', { indexes: { status: 'tag', created: 'number', title: 'text' } })

report(async () => {
  const db = await open({ name: 'app' })
  await issues(db).put([
    { id: '1', status: 'open', created: 1, title: 'Crash on save' },
    { id: '2', status: 'draft', created: 2, title: 'Saving crashes' },
    { id: '3', status: 'open', created: 3, title: 'Slow start' },
  ])
  await issues(db).update('2', { status: 'open' })
  const where = { status: 'open', created: { gte: 1 } }
  const query = /** @type {const} */ ({ where, text: 'crash', orderBy: '-created' })
  const { items } = await new Promise((resolve) => db.live((db) => issues(db).find(query), resolve))
  return items.map((/** @type {{id: string}} */ { id }) => id)
})
