import { startWorker } from '../../scripts/lib/workerd.mjs'
import { statistic } from '../network/support.mjs'

export const PASSWORD = 'a-password'

/** The first that the docs allow, the example's, and one with a request's signal. */
export const DATES = ['2024-04-03', '2026-01-01', '2026-12-01']

/** Runs a Worker until the test ends, under a clock like Cloudflare's. */
export async function deploy(t, entry, options) {
  const worker = await startWorker(entry, { ...options, inject: ['tests/cloudflare/frozen-clock.mjs'] })
  t.after(worker.kill)
  return worker
}

/** Runs worker.mjs. `config` is added to each object's. */
export async function workerFor(t, { password = PASSWORD, config = {}, dir, date } = {}) {
  const vars = { CONFIG: JSON.stringify(config), ...(password && { MINIUM_PASSWORD: password }) }
  const objects = { STORE: 'Store', CALLER: 'Caller' }
  const worker = await deploy(t, 'tests/cloudflare/worker.mjs', { objects, vars, dir, date })
  const run = async (routine, ...args) => {
    const response = await fetch(`${worker.http}/do/${routine}`, {
      method: 'POST',
      body: JSON.stringify(args),
    })
    if (!response.ok) throw new Error(`${await response.text()}\n${worker.output()}`)
    return response.json()
  }
  return {
    ...worker,
    run,
    /** A field of an object's INFO. */
    statistic: (name, field) => statistic({ info: () => run('call', name, 'INFO', 'everything') }, field),
    socketOf: (name) => `${worker.ws}/object/${name}`,
    restOf: (name) => `${worker.http}/object/${name}`,
  }
}
