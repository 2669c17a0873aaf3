// From the navigation to the first reply of a store that persists, on a slow phone that has nothing cached.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { root } from '../scripts/lib/system.mjs'
import { outcomeAt, serveApp, withNewBrowser } from './apps.mjs'
import { sizeOf } from './download.mjs'
import { startTable } from './table.mjs'

const BYTES_PER_SECOND = 1_600_000 / 8
const SLOWDOWN = 4

export const firstVisitWorkloads = [
  { name: 'First visit, 1.6 Mbit/s', latency: 0 },
  { name: 'First visit, 1.6 Mbit/s and 150 ms a request', latency: 150 },
]

/** @param {string} name */
const installed = (name) => ({ [name]: join(root, 'node_modules', name) })

/** @type {(url: string, latency: number) => Promise<number>} */
const timeVisit = (url, latency) =>
  withNewBrowser(async (browser) => {
    const page = await browser.newPage()
    const devtools = await browser.newCDPSession(page)
    await devtools.send('Network.enable')
    await devtools.send('Network.emulateNetworkConditions', {
      offline: false,
      latency,
      downloadThroughput: BYTES_PER_SECOND,
      uploadThroughput: BYTES_PER_SECOND,
    })
    await devtools.send('Emulation.setCPUThrottlingRate', { rate: SLOWDOWN })
    const { reply, ms } = await outcomeAt(page, url)
    assert.equal(reply, 'v')
    return ms
  })

/**
 * @param {typeof firstVisitWorkloads} chosen
 * @param {string} [otherBuild] the folder of another build of the package
 */
export async function reportFirstVisits(chosen, otherBuild) {
  const sites = Object.entries({
    Minium: await serveApp('first-minium'),
    ...(otherBuild ? { 'Other build': await serveApp('first-minium', { minium: otherBuild }) } : {}),
    Dexie: await serveApp('first-dexie', installed('dexie')),
    'sqlite-wasm': await serveApp('first-sqlite', installed('@sqlite.org/sqlite-wasm')),
    PGlite: await serveApp('first-pglite', installed('@electric-sql/pglite')),
  })
  const ratios = otherBuild ? [{ title: 'Minium ÷ other build', of: 'Minium', against: ['Other build'] }] : []
  const printRow = startTable(
    sites.map(([name]) => name),
    ratios,
    'Milliseconds',
  )
  try {
    for (const { name, latency } of chosen) {
      /** @type {Record<string, number>} */
      const times = {}
      // Once each, since the throttled network sets the time.
      for (const [site, { url }] of sites) times[site] = await timeVisit(url, latency)
      printRow(name, times)
    }
    const sizes = sites.map(([name, { fetched }]) => [name, sizeOf(fetched.values(), 'gzip')])
    printRow('Bytes fetched, gzipped', Object.fromEntries(sizes))
  } finally {
    for (const [, site] of sites) site.close()
  }
}
