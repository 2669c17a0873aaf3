import type { AggregateResult, IndexInfo, Minium, SearchResult, Spelling } from 'minium'

declare const db: Minium

await db.ft.create('books', { on: 'JSON', prefix: ['b:'] }, 'SCHEMA', '$.title', 'AS', 'title', 'TEXT')
await db.ft.create('books', 'ON', 'HASH', 'PREFIX', 1, 'b:', 'SCHEMA', ['title', 'TEXT'])
export const plain: SearchResult = await db.ft.search('books', 'kite', 'LIMIT', 0, 5, 'NOCONTENT')
const found = await db.ft.search<{ title: string }>('books', '*=>[KNN 3 @at $to]', {
  params: { to: new Float32Array(2), least: 1 },
  return: ['title'],
  sortby: 'year',
  limit: [0, 5],
  dialect: 2,
})
export const title: string | undefined = found.documents[0]?.value.title
export const total: number = db.sync.ft.search('books', '*', { sortby: ['year', 'DESC'] }).total
export const rows: AggregateResult = await db.ft.aggregate('books', '*', 'GROUPBY', 1, '@kind')
export const info: IndexInfo = await db.ft.info('books')
export const spellings: Spelling[] = await db.ft.spellcheck('books', 'kyte')
export const synonyms: Record<string, string[]> = await db.ft.syndump('books')

// @ts-expect-error: no such option
await db.ft.search('books', '*', { sort: 'year' })
// @ts-expect-error: a limit has an offset too
await db.ft.search('books', '*', { limit: 5 })
// @ts-expect-error: the document has no such member
found.documents[0]?.value.year

export const added: number = await db.vadd('v', 'REDUCE', 1, 'VALUES', 2, [1, 0], 'a', { noquant: true })
export const similar: string[] = await db.vsim('v', 'FP32', new Float32Array(2).buffer, {
  count: 3,
  filter: '.n > 1',
})
export const described: (string | null)[] = await db.vsim('v', 'ELE', 'a', { withattribs: true })
// @ts-expect-error: a vector needs FP32 or VALUES before it
await db.vadd('v', [1, 0], 'a')
