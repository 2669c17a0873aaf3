// Which tabs have the playground open, and which leads. Web Locks say so, and end with a tab however it ends.
import type { Minium } from 'minium'
import { Shared } from './ui/shared.ts'
import { sleep } from './ui/sleep.ts'

export interface Tab {
  number: number
  isLeader: boolean
  isThis: boolean
}

export const presence = new Shared({ tabs: [] as Tab[] })

const PRESENT = 'minium-playground-tab-'
const LEADING = 'minium-playground-leader-'

/** Gives the function that releases the lock, or undefined if it is taken. */
const hold = (name: string): Promise<(() => void) | undefined> =>
  new Promise((resolve) =>
    navigator.locks.request(name, { ifAvailable: true }, (lock) =>
      lock ? new Promise<void>((release) => resolve(release)) : resolve(undefined),
    ),
  )

async function firstFreeNumber(): Promise<number> {
  for (let number = 1; ; number++) if (await hold(PRESENT + number)) return number
}

let ownNumber: Promise<number> | undefined
let stopLeading: (() => void) | undefined

/** Also tells the other tabs whether this one leads. */
async function lookAtTabs(db: Minium): Promise<Tab[]> {
  ownNumber ??= firstFreeNumber()
  const own = await ownNumber
  if (db.isLeader) stopLeading = (await hold(LEADING + own)) ?? stopLeading
  else stopLeading?.()
  const { held = [] } = await navigator.locks.query()
  const names = held.map(({ name = '' }) => name)
  return names
    .filter((name) => name.startsWith(PRESENT))
    .map((name) => Number(name.slice(PRESENT.length)))
    .sort((a, b) => a - b)
    .map((number) => ({ number, isLeader: names.includes(LEADING + number), isThis: number === own }))
}

/** Keeps `presence` up to date. `shared` gives the store that the tabs share, while this tab has it. */
export async function watchTabs(shared: () => Minium | undefined): Promise<never> {
  for (;;) {
    const db = shared()
    const tabs = db ? await lookAtTabs(db).catch(() => []) : []
    if (JSON.stringify(tabs) !== JSON.stringify(presence.get().tabs)) presence.update({ tabs })
    await sleep(1000)
  }
}
