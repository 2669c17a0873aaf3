// What a time series takes in memory, and how fast it is written and read.
import assert from 'node:assert/strict'
import { medianRates } from './rounds.mjs'
import { printRow } from './table.mjs'

const SAMPLES = 200_000
const BATCH = 1000
const START = 1_700_000_000_000

/** @typedef {(step: number, noise: number, previous: number) => [number, number]} Shape `noise` lies between -1 and 1 */

/** @type {Record<string, Shape>} */
const SHAPES = {
  'a constant': (step) => [step * 1000, 1],
  'a counter, up to 100 more each time': (step, noise, last) => [
    step * 1000,
    last + Math.round(50 + 50 * noise),
  ],
  'a temperature in tenths': (step, noise, last) => [step * 1000, Math.round(last * 10 + 3 * noise) / 10],
  'a price in cents, up to 20 ms late': (step, noise, last) => [
    step * 1000 + (Math.round(Math.abs(noise) * 1e6) % 21),
    Math.round(last * 100 + 20 * noise) / 100,
  ],
  'random doubles': (step, noise) => [step * 1000, noise / 3],
}

export const seriesWorkloads = Object.entries(SHAPES).map(([name, shape]) => ({
  name: `Series of ${name}`,
  shape,
}))

/** @type {(shape: Shape) => (string | number)[][]} */
function batchesOf(shape) {
  let [state, value] = [1, 100]
  return Array.from({ length: SAMPLES / BATCH }, (_, batch) =>
    Array.from({ length: BATCH }, (_, at) => {
      state = (state * 48271) % 0x7fffffff
      const [time, next] = shape(batch * BATCH + at, state / 2 ** 30 - 1, value)
      value = next
      return ['series', START + time, value]
    }).flat(),
  )
}

const seconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6

/**
 * @param {typeof seriesWorkloads} chosen
 * @param {{rounds: number, budgetMs: number}} settings
 */
export async function reportSeries(chosen, { rounds, budgetMs }) {
  const db = await (await import('minium')).open()
  /** @type {(action: () => Promise<unknown>) => () => Promise<number>} */
  const rateOf = (action) => async () => {
    const [before, deadline] = [seconds(), performance.now() + budgetMs]
    let done = 0
    for (; performance.now() < deadline; done += SAMPLES) await action()
    return done / (seconds() - before)
  }
  console.log()
  printRow([
    'Millions of samples per second of processor time',
    'TS.MADD',
    'Averaged by hour',
    'Bytes a sample',
  ])
  printRow(['---', '--:', '--:', '--:'])
  for (const { name, shape } of chosen) {
    const batches = batchesOf(shape)
    const write = async () => {
      await db.del('series')
      await db.ts.create('series')
      for (const batch of batches) await db.ts.madd(batch)
    }
    const read = () => db.ts.range('series', '-', '+', { aggregation: ['avg', 3_600_000] })
    await write()
    assert.equal((await db.ts.info('series')).totalSamples, SAMPLES)
    const bytes = Number(await db.call('MEMORY', 'USAGE', 'series', 'SAMPLES', 0))
    const rates = await medianRates({ write: rateOf(write), read: rateOf(read) }, rounds)
    printRow([name, ...[rates.write / 1e6, rates.read / 1e6, bytes / SAMPLES].map((it) => it.toPrecision(3))])
  }
  await db.close()
}
