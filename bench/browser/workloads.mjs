// Stores in IndexedDB, in Chromium. Each measurement has fresh pages and a store of its own.
import { launchChromium, servePackage } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { medianRates } from '../rounds.mjs'
import { startTable } from '../table.mjs'

/**
 * @typedef {(job: string, options?: object) => Promise<number>} Tab runs a job of page.mjs
 * @typedef {(newTab: () => Promise<Tab>, contender: string) => Promise<number>} Measure gives milliseconds
 * @typedef {{name: string, count: number, contenders: string[], measure: Measure}} BrowserWorkload
 */

const RECORDS = 100_000
const STORES = ['Minium', 'idb-keyval', 'Dexie']
const BARE = 'BroadcastChannel'
const OPENING = 'Minium opening'

/** @type {(newTab: () => Promise<Tab>, options?: object) => Promise<Tab>} */
async function filled(newTab, options) {
  const tab = await newTab()
  await tab('open', options)
  await tab('setAll', options)
  return tab
}

/** @type {(isCompiled: boolean) => Measure} */
const reopening = (isCompiled) => async (newTab, contender) => {
  const options = { contender: contender === OPENING ? 'Minium' : contender }
  await (await filled(newTab, options))('leave')
  const tab = await newTab()
  if (isCompiled) await tab('compile')
  return (await tab('open', options)) + (await tab('load'))
}

/** @type {(durability: string) => Measure} */
const loneWrites = (durability) => async (newTab) => {
  const tab = await newTab()
  await tab('open', { durability })
  await tab('setEach', { count: 50 })
  return tab('setEach')
}

/** @type {(job: string) => Measure} */
const fromAnotherTab = (job) => async (newTab, contender) => {
  const first =
    contender === BARE ? await newTab() : await filled(newTab, { contender: contender.split(' ')[0] })
  const second = await newTab()
  await (contender === BARE ? first('echo') : second('open'))
  await second(contender === BARE ? 'ping' : job)
  return second(contender === BARE ? 'ping' : job)
}

/** @type {BrowserWorkload[]} */
export const browserWorkloads = [
  {
    name: 'Browser: concurrent SETs',
    count: RECORDS,
    contenders: STORES,
    async measure(newTab) {
      const tab = await newTab()
      await tab('open')
      return tab('setAll')
    },
  },
  { name: 'Browser: reopening', count: RECORDS, contenders: STORES, measure: reopening(false) },
  {
    name: 'Browser: reopening, engine compiled',
    count: RECORDS,
    contenders: STORES,
    measure: reopening(true),
  },
  { name: 'Browser: lone SET, strict', count: 300, contenders: STORES, measure: loneWrites('strict') },
  { name: 'Browser: lone SET, relaxed', count: 1000, contenders: STORES, measure: loneWrites('relaxed') },
  {
    name: 'Browser: GET in the leading tab',
    count: 3000,
    contenders: STORES,
    async measure(newTab) {
      const tab = await filled(newTab)
      await tab('getEach')
      return tab('getEach')
    },
  },
  {
    name: 'Browser: GET from another tab',
    count: 2000,
    contenders: [...STORES, 'Minium local', BARE],
    measure: fromAnotherTab('getEach'),
  },
  {
    name: 'Browser: handover',
    count: RECORDS,
    contenders: ['Minium', OPENING],
    async measure(newTab, contender) {
      if (contender === OPENING) return reopening(true)(newTab, contender)
      const [leader, successor] = [await filled(newTab), await newTab()]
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
    [...STORES, 'Minium local', BARE, OPENING],
    ['idb-keyval', 'Dexie', BARE, OPENING].map((peer) => ({
      title: `÷ ${peer}`,
      of: 'Minium',
      against: [peer],
    })),
  )
  let stores = 0
  for (const { name, count, contenders, measure } of chosen) {
    /** @type {(contender: string) => Promise<number>} */
    const rateOf = async (contender) => {
      const defaults = { contender, count, name: `store-${++stores}` }
      const ms = await measure(async () => {
        const page = await browser.newPage()
        await page.goto(server.url)
        return (job, options) =>
          page.evaluate(async ({ path, job, options }) => (await import(path)).jobs[job](options), {
            path: '/bench/browser/page.mjs',
            job,
            options: { ...defaults, ...options },
          })
      }, contender)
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
