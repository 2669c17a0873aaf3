import { startWorker } from '../../scripts/lib/workerd.mjs'

export const PASSWORD = 'a-password'

/** Runs worker.mjs until the test ends. */
export async function workerFor(t, { password = PASSWORD, dir } = {}) {
  const vars = password ? { MINIUM_PASSWORD: password } : {}
  const worker = await startWorker('tests/cloudflare/worker.mjs', { objects: { STORE: 'Store' }, vars, dir })
  t.after(worker.kill)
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
    socketOf: (name) => `${worker.ws}/object/${name}`,
    restOf: (name) => `${worker.http}/object/${name}`,
  }
}
