// A Vite build of app/ in a real browser. Each test has a site of its own, and so empty storage and an empty cache.
import { after, before } from 'node:test'
import { fileURLToPath } from 'node:url'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { buildWithVite } from '../../scripts/lib/vite-build.mjs'
import { siteFor, visit } from '../support/browser.mjs'
import { open } from '../tabs/support.mjs'

export const built = buildWithVite(fileURLToPath(new URL('app/main.js', import.meta.url)))

/** The part that a file of the site is, if it is one. */
export const partAt = (path) => /^\/assets\/(.+)-[\w-]{8}\.wasm$/.exec(path)?.[1]

/** Gives the function that starts a test's site. */
export function useSites(launch) {
  let browser
  before(async () => {
    browser = await launch(scratchDir())
  })
  after(() => browser.close())

  return async (t) => {
    const site = await siteFor(t, built)
    return Object.assign(site, {
      async page() {
        const page = await visit(browser, site.url)
        t.after(() => page.isClosed() || page.close())
        return page
      },
      /** A page that has a store open as `db`. */
      async tab(options) {
        const page = await site.page()
        await open(page, options ?? {})
        return page
      },
      /** The parts that were fetched since the last call. */
      takeParts() {
        const parts = [...site.fetched.keys()].flatMap((path) => partAt(path) ?? [])
        site.fetched.clear()
        return parts.filter((part) => part !== 'core').sort()
      },
      /** Gives this answer in place of a part's file. */
      fail(part, answer = { status: 404 }) {
        site.intercept = (path) => (partAt(path) === part ? answer : undefined)
      },
      mend() {
        site.intercept = undefined
      },
      /** Keeps a part's file back until `release`. `asked` resolves at the request for it. */
      hold(part) {
        const hold = {}
        const released = new Promise((resolve) => {
          hold.release = resolve
        })
        hold.asked = new Promise((resolve) => {
          site.intercept = (path) => {
            if (partAt(path) !== part) return undefined
            resolve()
            return released
          }
        })
        return hold
      },
    })
  }
}
