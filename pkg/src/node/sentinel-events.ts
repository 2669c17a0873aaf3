import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import type { Engine } from '../engine/store.js'
import type { Log } from './server.js'

const HOOK_TIMEOUT_MS = 60_000
const MAX_TRIES = 10
const FIRST_RETRY_MS = 30_000
const MAX_WAITING = 256

/** Prints a sentinel's events, and runs their programs one at a time, in order and with no shell. */
export function reportEvents(log: Log, dir: string): (engine: Engine) => void {
  let queue = Promise.resolve()
  let waiting = 0

  function schedule(hook: string[], tries: number): void {
    if (waiting >= MAX_WAITING) log.error(`minium: too many scripts are waiting, so ${hook[0]} is not run`)
    else {
      waiting++
      queue = queue.then(() => run(hook, tries))
    }
  }

  async function run(hook: string[], tries: number): Promise<void> {
    const [program = '', ...args] = hook
    try {
      await promisify(execFile)(resolve(dir, program), args, {
        timeout: HOOK_TIMEOUT_MS,
        killSignal: 'SIGKILL',
      })
    } catch (error) {
      const { code, signal } = error as { code?: number | string; signal?: string }
      log.error(`minium: ${program} failed: ${code ?? signal}`)
      // As in Redis, status 1 or a signal asks for another try.
      if ((code === 1 || signal) && tries < MAX_TRIES) {
        sleep(FIRST_RETRY_MS * 2 ** (tries - 1), undefined, { ref: false }).then(() =>
          schedule(hook, tries + 1),
        )
      }
    }
    waiting--
  }

  return ({ bindings }) => {
    for (let notice = bindings.next_notice(); notice; notice = bindings.next_notice()) {
      log.log(notice.line)
      for (const hook of notice.hooks) schedule(hook, 1)
    }
  }
}
