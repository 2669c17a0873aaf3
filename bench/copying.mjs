// Long values beside the least that any store in wasm must do with them. A mock only hands back the caller's string.
import { open } from 'minium'
import { medianRates } from './rounds.mjs'
import { prepare } from './runner.mjs'
import { startTable } from './table.mjs'
import { MAX_DATA, strings } from './workloads.mjs'

/** @import { Commands } from './workloads.mjs' */

const LENGTHS = { '4 KB': 4 << 10, '64 KB': 64 << 10, '1 MB': 1 << 20 }

export const copyWorkloads = Object.entries(LENGTHS).flatMap(([size, valueLength]) =>
  Object.entries(strings({ valueLength })).map(([command, plan]) => ({
    name: `Copying: ${command.toUpperCase()} of ${size}`,
    valueLength,
    plan,
  })),
)

/** @type {(length: number) => Commands} It copies each value once, and encodes or decodes it once. */
function bareStore(length) {
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()]
  const memory = new Uint8Array(length + MAX_DATA)
  const buffer = memory.subarray(0, length)
  /** @type {Map<unknown, number>} */
  const places = new Map()
  return {
    flushall: () => places.clear(),
    get(key) {
      const place = Number(places.get(key))
      memory.copyWithin(0, place, place + length)
      return decoder.decode(buffer)
    },
    set(key, value) {
      if (!places.has(key)) places.set(key, (places.size + 1) * length)
      encoder.encodeInto(String(value), buffer)
      memory.copyWithin(Number(places.get(key)), 0, length)
      return 'OK'
    },
  }
}

/** @type {(chosen: typeof copyWorkloads, settings: {rounds: number, budgetMs: number}) => Promise<void>} */
export async function reportCopying(chosen, { rounds, budgetMs }) {
  const ratio = { title: "Times the bare copy's time", of: 'Bare copy', against: ['Minium'] }
  const printRow = startTable(['Minium', 'Bare copy'], [ratio])
  const db = await open()
  for (const workload of chosen) {
    /** @type {Record<string, () => Promise<number>>} */
    const measurers = {}
    for (const [name, store] of Object.entries({
      Minium: db,
      'Bare copy': bareStore(workload.valueLength),
    })) {
      const measure = await prepare(workload, /** @type {Commands} */ (store), { style: 'awaited' })
      measurers[name] = async () => Number(await measure?.(budgetMs))
    }
    printRow(workload.name, await medianRates(measurers, 3 * rounds))
  }
  await db.close()
}
