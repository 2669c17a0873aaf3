import type { Minium } from 'minium'

declare const db: Minium

await db.bf.reserve('seen', 0.001, 10_000, { nonscaling: true })
export const isNew: number = await db.bf.add('seen', 'a')
export const found: number[] = await db.bf.mexists('seen', ['a', 'b'])
export const added: number[] = await db.bf.insert('seen', { capacity: 9, error: 0.1 }, 'ITEMS', 'a', 'b')
export const capacity: number | null | undefined = (await db.bf.info('seen')).Capacity
await db.cf.reserve('live', 1000, { bucketsize: 4 })
export const counts: number[] = db.sync.cms.incrby('hits', { a: 1, b: 2 })
await db.cms.merge('all', 2, ['a', 'b'], { weights: [1, 2] })
await db.topk.reserve('top', 10, 2000, 7, 0.9)
export const replaced: (string | null)[] = await db.topk.add('top', 'a')
export const top: string[] = await db.topk.list('top')
export const counted: (string | number)[] = await db.topk.list('top', { withcount: true })
export const quantiles: string[] = await db.tdigest.quantile('times', 0.5, 0.99)
// @ts-expect-error: the dimensions come together
await db.topk.reserve('top', 10, 2000)
