// Measures workloads through each contender's JavaScript client.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { contenders } from './contenders.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const MOCKS = ['ioredis-mock', 'js-redis-server']
/** For each store that a contender opens, so that V8 has optimized its code and its server's. */
const WARM_UP_ROUNDS = 8

const RATIOS = [
  { title: 'Minium ÷ faster mock', of: 'Minium', against: MOCKS },
  { title: 'sync ÷ ioredis-mock', of: 'Minium sync', against: ['ioredis-mock'] },
  { title: 'minium/ioredis ÷ mock', of: 'minium/ioredis', against: ['ioredis-mock'] },
  { title: 'TCP ÷ Redis', of: 'Minium TCP', against: ['Redis'] },
  { title: 'connect() ÷ ioredis', of: 'Redis, connect()', against: ['Redis'] },
  { title: 'Chromium ÷ mock', of: 'Chromium', against: ['Chromium, mock'] },
]

/** @param {string} contender */
function startWorker(contender) {
  const child = fork(new URL('worker.mjs', import.meta.url), [contender])
  const exited = once(child, 'exit')
  const failed = exited.then(() => Promise.reject(new Error(`${contender} failed`)))
  const answer = async () => (await Promise.race([once(child, 'message'), failed]))[0]
  const started = answer()
  return {
    /** The durabilities of its stores that are warm. */
    warm: new Set(),
    /** @type {(message: string | number) => Promise<any>} see worker.mjs */
    async ask(message) {
      await started
      child.send(message)
      return answer()
    },
    async stop() {
      if (child.connected) child.disconnect()
      await exited
    },
  }
}

/**
 * @param {import('./workloads.mjs').Workload[]} workloads
 * @param {{rounds: number, budgetMs: number}} settings
 * @param {string[]} chosen the contenders
 */
export async function reportClients(workloads, { rounds, budgetMs }, chosen) {
  const printRow = startTable(chosen, RATIOS)
  /** @type {Record<string, ReturnType<typeof startWorker>>} */
  const workers = {}
  try {
    for (const { name, durability, only = /./, hasMoreRounds } of workloads) {
      /** @type {Record<string, () => Promise<number>>} */
      const measurers = {}
      const names = chosen.filter((it) => only.test(it) && (!durability || contenders[it].persists))
      for (const it of names) workers[it] ??= startWorker(it)
      const isAble = await Promise.all(names.map((it) => workers[it].ask(name)))
      for (const contender of names.filter((_, at) => isAble[at])) {
        const worker = workers[contender]
        if (!worker.warm.has(durability)) await worker.ask(WARM_UP_ROUNDS * budgetMs * (durability ? 3 : 1))
        worker.warm.add(durability)
        measurers[contender] = () => worker.ask(budgetMs)
      }
      printRow(name, await medianRates(measurers, hasMoreRounds ? 3 * rounds : rounds))
    }
  } finally {
    await Promise.all(Object.values(workers).map((worker) => worker.stop()))
  }
}
