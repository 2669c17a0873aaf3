// Measures a workload through each contender's JavaScript client.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { contenders } from './contenders.mjs'
import { medianRates } from './rounds.mjs'

/**
 * @param {string} contender
 * @param {string} workload
 */
async function startWorker(contender, workload) {
  const child = fork(new URL('worker.mjs', import.meta.url), [contender, workload])
  const exited = once(child, 'exit')
  const failed = exited.then(() => Promise.reject(new Error(`${contender} failed on "${workload}"`)))
  const answer = async () => (await Promise.race([once(child, 'message'), failed]))[0]
  return {
    contender,
    isAble: await answer(),
    /** @type {(budgetMs: number) => Promise<number>} */
    measure(budgetMs) {
      child.send(budgetMs)
      return answer()
    },
    async stop() {
      if (child.connected) child.disconnect()
      await exited
    },
  }
}

/**
 * @param {import('./workloads.mjs').Workload} workload
 * @param {{rounds: number, budgetMs: number}} settings
 * @param {string[]} chosen the contenders
 * @returns {Promise<Record<string, number>>} operations per second, by contender
 */
export async function measureClients({ name, durability, only = /./ }, { rounds, budgetMs }, chosen) {
  const names = chosen.filter(
    (contender) => only.test(contender) && (!durability || contenders[contender].persists),
  )
  const workers = await Promise.all(names.map((contender) => startWorker(contender, name)))
  try {
    const measurers = workers
      .filter(({ isAble }) => isAble)
      .map((worker) => [worker.contender, () => worker.measure(budgetMs)])
    return await medianRates(Object.fromEntries(measurers), rounds)
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()))
  }
}
