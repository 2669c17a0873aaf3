import type { Minium } from 'minium'

declare const db: Minium

await db.ts.create('heat', { retention: 86_400_000, duplicate_policy: 'LAST' }, 'LABELS', 'room', 'hall')
export const time: number = await db.ts.add('heat', '*', 21.5)
export const times: number[] = db.sync.ts.madd('heat', 1, 2, 'heat', 2, 3)
await db.ts.incrby('visits', 1, { timestamp: 5 })
await db.ts.createrule('heat', 'hourly', 'AGGREGATION', 'avg', 3_600_000)
export const newest: [number, string] | [] = await db.ts.get('heat', { latest: true })
const rows = await db.ts.range('heat', '-', '+', { aggregation: ['avg', 1000], empty: true })
export const points: [number, number][] = rows.map(([at, value]) => [at, Number(value)])
export const keys: string[] = await db.ts.queryindex('room=hall')
await db.ts.mrange('-', '+', { withlabels: true }, 'FILTER', 'room=hall', 'GROUPBY', 'room', 'REDUCE', 'max')
// @ts-expect-error: an aggregation has a duration
await db.ts.range('heat', '-', '+', { aggregation: ['avg'] })
