// A vector set in `minium serve` and in Redis, by the processor time that each server reports.
import { connect } from 'minium'
import { HOST, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { figureIn, secondsIn } from './info.mjs'
import { medianRates } from './rounds.mjs'
import { leastEfFor, notesOf, trueNearest } from './search/vectors.mjs'
import { printRow, startTable } from './table.mjs'

/** @typedef {import('minium').Minium} Client */

const BATCH = 500
/** Enough that a round spans many ticks of the processor's clock. */
const QUERY_PASSES = 8

export const vectorSetWorkloads = [20_000, 200_000].map((size) => ({
  name: `Vector set of ${size / 1000}K`,
  size,
}))

/** @type {(vector: Float32Array) => Uint8Array} */
const bytesOf = (vector) => new Uint8Array(vector.buffer, vector.byteOffset, vector.byteLength)

/** @type {(client: Client) => Promise<number>} */
const memoryOf = async (client) => figureIn(await client.call('INFO'), 'used_memory')

/** @type {(client: Client, commands: (string | number | Uint8Array)[][]) => Promise<number>} */
async function rateOf(client, commands) {
  const seconds = async () => secondsIn(await client.call('INFO'))
  const start = await seconds()
  for (let at = 0; at < commands.length; at += BATCH) {
    await Promise.all(
      commands.slice(at, at + BATCH).map(([name, ...args]) => client.call(String(name), ...args)),
    )
  }
  return commands.length / ((await seconds()) - start)
}

/** @type {(chosen: typeof vectorSetWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportVectorSets(chosen, { rounds }) {
  for (const { name, size } of chosen) {
    const [{ notes, queries }, truth] = [notesOf(size), trueNearest(size)]
    const servers = { Minium: await startMinium(), Redis: await startRedis() }
    /** @type {Record<string, Record<string, number>>} */
    const figures = { added: {}, megabytes: {}, ef: {}, recall: {} }
    /** @type {Record<string, () => Promise<number>>} */
    const measurers = {}
    const clients = []
    for (const [server, { port }] of Object.entries(servers)) {
      const client = await connect(`redis://${HOST}:${port}`)
      clients.push(client)
      const before = await memoryOf(client)
      const additions = notes.map(({ id, embedding }) => [
        'VADD',
        'v',
        'FP32',
        bytesOf(embedding),
        id,
        'EF',
        100,
      ])
      figures.added[server] = await rateOf(client, additions)
      figures.megabytes[server] = ((await memoryOf(client)) - before) / 1e6

      // Redis spends less time without its threads.
      /** @type {(query: Float32Array, ef: number) => (string | number | Uint8Array)[]} */
      const search = (query, ef) => ['v', 'FP32', bytesOf(query), 'EF', ef, 'NOTHREAD']
      const { ef, recall } = await leastEfFor(async (ef) => {
        const replies = await Promise.all(
          truth.map((_, at) => client.call('VSIM', ...search(queries[at], ef))),
        )
        const found = /** @type {string[][]} */ (replies)
        return (
          truth.flatMap((ids, at) => ids.filter((id) => found[at].includes(`${id}`))).length /
          truth.flat().length
        )
      })
      figures.ef[server] = ef
      figures.recall[server] = recall
      const searches = Array(QUERY_PASSES).fill(queries.map((query) => ['VSIM', ...search(query, ef)]))
      measurers[server] = () => rateOf(client, searches.flat())
    }
    const ratio = { title: 'Minium ÷ Redis', of: 'Minium', against: ['Redis'] }
    const print = startTable(Object.keys(servers), [ratio], `${name}, per second of processor time`)
    print('VSIM, at the least EF with a recall of 0.95', await medianRates(measurers, rounds))
    printRow(['that EF', ...Object.values(figures.ef).map(String), ''])
    printRow(['its recall', ...Object.values(figures.recall).map(String), ''])
    print('VADD', figures.added)
    print('MB of used_memory', figures.megabytes)
    for (const client of clients) await client.close()
    for (const server of Object.values(servers)) await server.kill()
  }
}
