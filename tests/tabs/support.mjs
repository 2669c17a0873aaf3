import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { after, before, beforeEach } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'

/** One browser for a suite. Each test gets a store of its own, and its tabs are closed after it. */
export function useBrowser(launch, { isPrivate = false, folder } = {}) {
  let stores = 0
  let isOver = false
  const pages = []
  const site = {
    profile: scratchDir(),
    isPrivate,
    async page() {
      const page = await site.browser.newPage()
      pages.push(page)
      // The error of a trap does not say what caused it.
      page.on('console', (message) => message.text().includes('panicked') && console.error(message.text()))
      await page.goto(site.server.url)
      return page
    },
    /** A page that has the test's store open as `db`. */
    async tab(options = {}) {
      const page = await site.page()
      // So that any test can be run both ways.
      await open(page, { name: site.name, ...(process.env.IN_WORKER && { worker: true }), ...options })
      return page
    },
    /** The first leads. */
    async tabs(count, options) {
      const tabs = []
      while (tabs.length < count) tabs.push(await site.tab(options))
      return tabs
    },
    async launch() {
      site.browser = await launch(site.profile)
      site.blank = await site.page()
      pages.length = 0
    },
  }
  before(async () => {
    site.server = await servePackage({ folder, headers: { 'access-control-allow-origin': '*' } })
    await site.launch()
  })
  beforeEach(async () => {
    site.name = `store-${++stores}`
    // After a suite has timed out, a new browser would keep the process from ending.
    if (!isOver && (await site.browser.isLost?.())) {
      await site.browser.close()
      await site.launch()
    }
    for (const page of pages.splice(0)) if (!page.isClosed()) await page.close()
  })
  after(async () => {
    isOver = true
    site.server.close()
    await site.browser.close()
  })
  return site
}

export const open = (page, options) =>
  page.evaluate(async (options) => {
    window.db = await minium.open(options)
  }, options)

/** The reply, or `{ error, message }`. */
export const call = (page, ...words) =>
  page.evaluate((words) => db.call(...words).catch(({ name, message }) => ({ error: name, message })), words)

export async function until(page, condition, argument) {
  while (!(await page.evaluate(condition, argument))) await sleep(20)
}

export async function leaderAmong(pages) {
  for (;;) for (const page of pages) if (await page.evaluate(() => db.isLeader)) return page
}

/** The processes that this one has started, at any remove, with the ticks that their main threads have used. */
export function descendants() {
  const all = readdirSync('/proc').flatMap((pid) => {
    try {
      const fields = readFileSync(`/proc/${pid}/task/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ')
      return [{ pid: Number(pid), parent: Number(fields[1]), ticks: Number(fields[11]) }]
    } catch {
      return []
    }
  })
  const below = (parent) => all.filter((it) => it.parent === parent).flatMap((it) => [it, ...below(it.pid)])
  return below(process.pid)
}

/** The process that gets busy when the page does. Ask while the other pages are idle. */
export async function processOf(page) {
  const ticksBefore = new Map(descendants().map(({ pid, ticks }) => [pid, ticks]))
  for (;;) {
    await page.evaluate(() => {
      for (const end = performance.now() + 150; performance.now() < end; );
    })
    const used = descendants().map(({ pid, ticks }) => ({
      pid,
      ticks: ticks - (ticksBefore.get(pid) ?? ticks),
    }))
    const [most, next] = used.sort((a, b) => b.ticks - a.ticks)
    if (most.ticks >= 2 * next.ticks + 8) return most.pid
  }
}

/** Runs in the page: counts the transactions that wait for the page to commit them. */
export function countUncommitted() {
  const { transaction } = IDBDatabase.prototype
  window.uncommitted = new Set()
  let open = 0
  IDBDatabase.prototype.transaction = function (...args) {
    const begun = transaction.apply(this, args)
    uncommitted.add(begun)
    open++
    for (const ending of ['abort', 'complete']) {
      begun.addEventListener(ending, () => {
        uncommitted.delete(begun)
        if (--open === 0) window.onNoTransaction?.()
      })
    }
    begun.commit = () => {
      uncommitted.delete(begun)
      IDBTransaction.prototype.commit.call(begun)
    }
    return begun
  }
}

/**
 * Hangs the page between two of its tasks, as a browser freezes one, until its process gets SIGCONT. In Firefox a
 * transaction that waits for the page would hold up all others, so it picks a moment with none.
 */
export async function freeze(page, pid) {
  if (await page.evaluate(() => navigator.vendor.startsWith('Apple'))) return freezeInWebKit(page, pid)
  const hangs = new Promise((resolve) => page.once('console', resolve))
  await page.evaluate(() => {
    function hang() {
      if (navigator.userAgent.includes('Firefox') && uncommitted.size > 0) return setTimeout(hang)
      console.log('hanging')
      for (const end = Date.now() + 1500; Date.now() < end; );
    }
    setTimeout(hang)
  })
  await Promise.race([hangs, sleep(700)])
  await sleep(100)
  process.kill(pid, 'SIGSTOP')
}

/**
 * There any open transaction holds up the others, even after `commit()`. A synchronous request keeps the page at a moment
 * with none until its process has been stopped, however busy the machine is.
 */
async function freezeInWebKit(page, pid) {
  const server = createServer().listen(0, HOST)
  await once(server, 'listening')
  const waits = once(server, 'request')
  await page.evaluate((url) => {
    const wait = () => {
      window.onNoTransaction = undefined
      const request = new XMLHttpRequest()
      request.open('GET', url, false)
      request.send()
    }
    // Later, so that this call is answered first.
    setTimeout(() => Object.assign(window, { onNoTransaction: wait }), 50)
  }, `http://${HOST}:${server.address().port}/`)
  const [, response] = await waits
  process.kill(pid, 'SIGSTOP')
  response.writeHead(200, { 'access-control-allow-origin': '*', connection: 'close' }).end()
  server.close()
}
