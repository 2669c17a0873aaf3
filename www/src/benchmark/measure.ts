import { breathe } from '../ui/hooks.ts'
import { CONTENDERS, NAME, type Subject } from './contenders.ts'

export const BATCH = 1000
/** Each workload warms up for one round, and is then timed for several, between which the page has its turn. */
const ROUND_MS = 60
const ROUNDS = 4

export const WORKLOADS = [
  { title: 'Writes, one at a time', writes: true, together: 1 },
  { title: 'Writes, 1,000 at once', writes: true, together: BATCH },
  { title: 'Reads, one at a time', writes: false, together: 1 },
  { title: 'Reads, 1,000 at once', writes: false, together: BATCH },
]

/** Operations per second, by workload and contender. */
export type Rates = Record<string, Record<string, number>>

const KEYS = Array.from({ length: BATCH }, (_, number) => `${NAME}:${number}`)

/** Values differ from write to write, since localStorage skips one that changes nothing. */
const numbered = (serial: number): string => `${serial}`.padStart(100, 'x')

async function measure(subject: Subject, { writes, together }: (typeof WORKLOADS)[number]): Promise<number> {
  const expected = numbered(0)
  await subject.write(KEYS, expected)
  let [steps, timedSteps, timedMs] = [0, 0, 0]
  for (let round = 0; round <= ROUNDS; round++) {
    await breathe()
    const [start, stepsBefore] = [performance.now(), steps]
    do {
      // Reading the clock costs as much as some of the operations.
      for (let left = together === 1 ? 20 : 1; left > 0; left--) {
        const from = (steps++ * together) % BATCH
        const keys = KEYS.slice(from, from + together)
        if (writes) await subject.write(keys, numbered(steps))
        else if ((await subject.read(keys)).some((value) => value !== expected))
          throw new Error('A read was wrong.')
      }
    } while (performance.now() - start < ROUND_MS)
    if (round === 0) continue
    timedSteps += steps - stepsBefore
    timedMs += performance.now() - start
  }
  return (timedSteps * together * 1000) / timedMs
}

/** One tab at a time, since they would share the stores. */
export function measureAll(report: (rates: Rates) => void): Promise<unknown> {
  let rates: Rates = {}
  report(rates)
  return navigator.locks.request(NAME, async () => {
    for (const { name, open } of CONTENDERS) {
      const subject = await open()
      try {
        for (const workload of WORKLOADS) {
          const { title } = workload
          rates = { ...rates, [title]: { ...rates[title], [name]: await measure(subject, workload) } }
          report(rates)
        }
      } finally {
        await subject.remove()
      }
    }
  })
}
