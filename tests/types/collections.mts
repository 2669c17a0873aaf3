import type { Minium } from 'minium'
import { defineCollection, type Page, type Where } from 'minium/collections'

declare const db: Minium

interface Issue {
  id: string
  status: 'open' | 'closed'
  labels: string[]
  done?: boolean
  created: number
  title: string
  place: string
  author: { name: string; team?: { size: number } } | null
  embedding: number[]
  parent?: Issue
}

const issues = defineCollection<Issue>('issue', {
  indexes: { status: 'tag', created: 'number', title: 'text', embedding: { vector: 384 } },
})

declare const issue: Issue
declare const next: string | null

await issues(db).put(issue)
await issues(db).put([issue])
export const one: Issue | null = await issues(db).get('1')
export const several: (Issue | null)[] = await issues(db).get(['1'])
export const isThere: boolean = await issues(db).update('1', { done: undefined, 'author.team.size': 2 })
export const page: Page<Issue> = await issues(db).find({
  where: {
    status: 'open',
    created: { gte: 3 },
    labels: { all: ['a'] },
    done: { not: true },
    'author.name': null,
  },
  text: 'crash',
  orderBy: '-created',
  limit: 20,
  after: next,
})
await issues(db).find({ near: { embedding: new Float32Array(384) }, where: { status: { in: ['open'] } } })
export const where: Where<Issue> = { place: { within: { lon: 1, lat: 2, radius: 3 } } }
db.live(
  (db) => issues(db).count({ where }),
  (count: number) => count,
)
await db.transaction(async (read, write) => {
  const { items } = await issues(read).find()
  issues(write).put(items)
  // @ts-expect-error: a reader cannot write
  issues(read).put(items)
  // @ts-expect-error: a writer cannot read
  issues(write).get('1')
})
issues(db.multi().incr('n')).delete('1')
issues(db.pipeline()).update('1', { created: 1 })

// @ts-expect-error: no such field
defineCollection<Issue>('issue', { indexes: { state: 'tag' } })
// @ts-expect-error: a string has no number index
defineCollection<Issue>('issue', { indexes: { title: 'number' } })
// @ts-expect-error: a document needs an id
defineCollection<{ title: string }>('issue')
// @ts-expect-error: half a document
await issues(db).put({ id: '1' })
// @ts-expect-error: the id is a string
await issues(db).get(1)
// @ts-expect-error: no such field
await issues(db).update('1', { state: 'open' })
// @ts-expect-error: the wrong type
await issues(db).update('1', { 'author.name': 5 })
// @ts-expect-error: no such field
await issues(db).find({ where: { state: 'open' } })
// @ts-expect-error: no such value
await issues(db).find({ where: { status: 'opened' } })
// @ts-expect-error: a tag has no range
await issues(db).find({ where: { status: { gte: 'open' } } })
// @ts-expect-error: only a list has `all`
await issues(db).find({ where: { status: { all: ['open'] } } })
// @ts-expect-error: no such operator
await issues(db).find({ where: { created: { above: 3 } } })
// @ts-expect-error: the wrong type
await issues(db).find({ where: { created: { gte: '3' } } })
// @ts-expect-error: no such field
await issues(db).find({ orderBy: '-updated' })
// @ts-expect-error: a vector has no order
await issues(db).find({ orderBy: 'embedding' })
// @ts-expect-error: not a vector
await issues(db).find({ near: { created: [1] } })
// @ts-expect-error: not text
await issues(db).find({ text: 'a', fields: ['created'] })

// With the type of the indexes, the compiler also knows what is indexed, and how.
const indexes = { status: 'tag', title: 'text', 'author.name': ['tag', 'text'], place: 'geo' } as const
const exact = defineCollection<Issue, typeof indexes>('issue', { indexes })
await exact(db).find({ where: { 'author.name': 'Ada', title: { missing: true } }, fields: ['author.name'] })
// @ts-expect-error: not indexed
await exact(db).find({ where: { created: 1 } })
// @ts-expect-error: not indexed
await exact(db).find({ orderBy: 'created' })
// @ts-expect-error: text is searched, and not compared
await exact(db).find({ where: { title: 'Crash' } })
// @ts-expect-error: a place is not a tag
await exact(db).find({ where: { place: '1,2' } })
// @ts-expect-error: a tag is not text
await exact(db).find({ text: 'a', fields: ['status'] })
const misspelt = { status: 'tag', state: 'tag' } as const
// @ts-expect-error: no such field
defineCollection<Issue, typeof misspelt>('issue', { indexes: misspelt })

// With no types, the indexes alone tell.
const notes = defineCollection('note', { indexes: { size: 'number', done: 'tag', at: { vector: 2 } } })
await notes(db).put({ id: 1, anything: true })
await notes(db).update(1, { anything: false })
await notes(db).find({ where: { size: { lt: 3 }, done: true }, near: { at: [1, 2] } })
// @ts-expect-error: not indexed
await notes(db).find({ where: { anything: true } })
