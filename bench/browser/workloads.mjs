// Stores in IndexedDB, in Chromium. Each measurement has fresh pages.
import { launchChromium, servePackage } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { medianRates } from '../rounds.mjs'
import { startTable } from '../table.mjs'

/**
 * @typedef {(job: string, options?: object) => Promise<number>} Tab runs a job of page.mjs
 * @typedef {{newTab(): Promise<Tab>, filled(): Promise<Tab>}} Tabs `newTab` is for an empty store, until `filled` is called
 * @typedef {(tabs: Tabs, contender: string) => Promise<number>} Measure gives milliseconds
 *
 * @typedef {object} BrowserWorkload
 * @property {string} name
 * @property {number} count of operations
 * @property {number} [records] in a store that is filled; `count` by default
 * @property {number} [length] of a value, if that is random
 * @property {string[]} contenders
 * @property {Measure} measure
 */

const RECORDS = 100_000
const STORES = ['Minium', 'Minium worker', 'idb-keyval', 'Dexie']
const BARE = 'BroadcastChannel'
const RAW = 'Raw IndexedDB'
const OPENING = 'Minium opening'
const SIZES = {
  '1,000 records': { count: 1000 },
  '100,000 records': { count: RECORDS },
  '100 MB': { count: 2000, length: 50_000 },
}

/** @type {(isCompiled: boolean) => Measure} */
const reopening =
  (isCompiled) =>
  async ({ newTab, filled }, contender) => {
    await (await filled())('leave')
    const tab = await newTab()
    if (contender === RAW) return tab('readRaw')
    if (isCompiled) await tab('compile')
    return (await tab('open', contender === OPENING ? { contender: 'Minium' } : {})) + (await tab('load'))
  }

/** @type {(durability: string) => Measure} */
const loneWrites =
  (durability) =>
  async ({ newTab }) => {
    const tab = await newTab()
    await tab('open', { durability })
    await tab('setEach', { count: 50 })
    return tab('setEach')
  }

/** @type {Measure} */
async function fromAnotherTab({ newTab, filled }, contender) {
  const first = await (contender === BARE ? newTab() : filled())
  const [second, job] = [await newTab(), contender === BARE ? 'ping' : 'getEach']
  await (contender === BARE ? first('echo') : second('open'))
  await second(job)
  return second(job)
}

/** @type {Measure} */
async function storing({ newTab }) {
  const tab = await newTab()
  await tab('open')
  return tab('setAll')
}

/** @type {BrowserWorkload[]} */
export const browserWorkloads = [
  ...Object.entries(SIZES).flatMap(([label, size]) => [
    { name: `Browser: storing ${label}`, ...size, contenders: STORES, measure: storing },
    { name: `Browser: reopening ${label}`, ...size, contenders: [...STORES, RAW], measure: reopening(false) },
  ]),
  { name: 'Browser: lone SET, strict', count: 300, contenders: STORES, measure: loneWrites('strict') },
  { name: 'Browser: lone SET, relaxed', count: 1000, contenders: STORES, measure: loneWrites('relaxed') },
  {
    name: 'Browser: GET in the leading tab',
    count: 2000,
    records: RECORDS,
    contenders: STORES,
    async measure({ filled }, contender) {
      const tab = await filled()
      // Only where a call is quick does it matter whether V8 has optimized it.
      await tab('getEach', contender === 'Minium' ? { count: RECORDS } : {})
      return tab('getEach')
    },
  },
  {
    name: 'Browser: GET from another tab',
    count: 1000,
    records: RECORDS,
    contenders: ['Minium', 'Minium local', 'idb-keyval', 'Dexie', BARE],
    measure: fromAnotherTab,
  },
  {
    name: 'Browser: handover',
    count: RECORDS,
    contenders: ['Minium', OPENING],
    async measure(tabs, contender) {
      if (contender === OPENING) return reopening(true)(tabs, contender)
      const [leader, successor] = [await tabs.filled(), await tabs.newTab()]
      await successor('open')
      const longest = successor('longestCall', { count: 1000 })
      await leader('leave')
      return longest
    },
  },
]

/** @type {(chosen: BrowserWorkload[], settings: {rounds: number}) => Promise<void>} */
export async function reportBrowser(chosen, { rounds }) {
  const [server, browser] = [await servePackage(), await launchChromium(scratchDir())]
  console.log(`\nChromium ${browser.browser()?.version()}.`)
  const printRow = startTable(
    [...STORES, 'Minium local', RAW, BARE, OPENING],
    ['idb-keyval', 'Dexie', RAW, BARE, OPENING].map((peer) => ({
      title: `÷ ${peer}`,
      of: 'Minium',
      against: [peer],
    })),
  )
  let stores = 0
  /** Filling takes the peers many seconds, so a store that is only read is filled once. */
  const filledStores = new Set()
  for (const { name, count, records = count, length, contenders, measure } of chosen) {
    /** @type {(contender: string) => Promise<number>} */
    const rateOf = async (contender) => {
      const defaults = { contender, count, length, name: `store-${++stores}` }
      /** @type {Tabs['newTab']} */
      const newTab = async () => {
        const page = await browser.newPage()
        await page.goto(server.url)
        return (job, options) =>
          page.evaluate(async ({ path, job, options }) => (await import(path)).jobs[job](options), {
            path: '/bench/browser/page.mjs',
            job,
            options: { ...defaults, ...options },
          })
      }
      const filled = async () => {
        const owner = STORES.includes(contender) ? contender : 'Minium'
        defaults.name = `${owner}-${records}`
        const tab = await newTab()
        await tab('open', { contender: owner })
        if (!filledStores.has(defaults.name)) await tab('setAll', { count: records })
        filledStores.add(defaults.name)
        return tab
      }
      const ms = await measure({ newTab, filled }, contender)
      for (const page of browser.pages().slice(1)) await page.close()
      return (1000 * count) / ms
    }
    printRow(
      name,
      await medianRates(Object.fromEntries(contenders.map((it) => [it, () => rateOf(it)])), rounds),
    )
  }
  await browser.close()
  server.close()
}
