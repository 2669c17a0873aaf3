// Collections beside other ways to query documents in JavaScript. Every query gives whole documents.
import { fork } from 'node:child_process'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { withNewBrowser } from '../apps.mjs'
import { median, medianRates } from '../rounds.mjs'
import { printRow, startTable } from '../table.mjs'
import { PAGE_CONTENDERS, TEXT_CONTENDERS } from './contenders.mjs'
import { VECTOR_CONTENDERS } from './vectors.mjs'

/**
 * @typedef {{rounds: number, budgetMs: number, only: RegExp}} Settings
 * @typedef {(size: number, settings: Settings) => Promise<void>} Report
 * @typedef {{ask(...message: unknown[]): Promise<any>, stop(): void}} Worker
 */

const SIZES = [50_000, 500_000]
const VECTOR_SIZES = [20_000, 200_000]
const ORDERS = { created: "sorted by the range's field", updated: 'sorted by another field' }

/** @type {(contender: string, size: number) => Worker} */
function startWorker(contender, size) {
  const execArgv = ['--expose-gc', '--max-old-space-size=4096']
  const child = fork(new URL('worker.mjs', import.meta.url), [contender, `${size}`], { execArgv })
  const ended = new Promise((_, reject) => child.on('exit', () => reject(new Error(`${contender} failed`))))
  ended.catch(() => {})
  return {
    ask(...message) {
      child.send(message)
      return Promise.race([ended, new Promise((resolve) => child.once('message', resolve))]).then(
        (answer) => /** @type {unknown[]} */ (answer)[0],
      )
    },
    stop: () => child.disconnect(),
  }
}

/** @type {<T>(names: string[], make: (name: string) => T) => Record<string, T>} */
const byName = (names, make) => Object.fromEntries(names.map((name) => [name, make(name)]))

/** @type {(names: string[], size: number, unit: string) => ReturnType<typeof startTable>} */
function tableOf(names, size, unit) {
  const peers = names.filter((name) => name !== 'Minium')
  const ratios = peers.map((peer) => ({ title: `÷ ${peer}`, of: 'Minium', against: [peer] }))
  return startTable(names, ratios, `${size.toLocaleString('en')} documents, ${unit}`)
}

/** @type {(job: string, contenders: object, rows: Record<string, string>, size: number, settings: Settings) => Promise<Record<string, any>>} */
async function reportQueries(job, contenders, rows, size, { rounds, budgetMs, only }) {
  const names = Object.keys(contenders).filter((name) => only.test(name))
  const workers = byName(names, (name) => startWorker(name, size))
  /** @type {Record<string, unknown>} */
  const results = {}
  for (const name of names) results[name] = await workers[name].ask(job)
  const print = tableOf(names, size, 'per second of processor time')
  for (const [kind, title] of Object.entries(rows)) {
    const measurers = byName(names, (name) => () => workers[name].ask('measure', kind, budgetMs))
    print(title, await medianRates(measurers, rounds))
  }
  for (const name of names) workers[name].stop()
  return results
}

/**
 * Runs a job in a fresh process each time. The larger size has a fifth of the rounds.
 * @type {(job: string, names: string[], size: number, rounds: number) => Promise<(figure: string, scale?: number) => Record<string, number>>}
 */
async function mediansOf(job, names, size, rounds) {
  const samples = byName(names, () => /** @type {Record<string, number>[]} */ ([]))
  for (let round = 0; round < (size <= SIZES[0] ? rounds : rounds / 5); round++) {
    for (const name of names) {
      const worker = startWorker(name, size)
      samples[name].push(await worker.ask(job))
      worker.stop()
    }
  }
  return (figure, scale = 1) => byName(names, (name) => median(samples[name].map((it) => it[figure])) / scale)
}

/** @type {Record<string, Report>} */
const REPORTS = {
  async 'pages in Node'(size, settings) {
    await reportQueries('pages', PAGE_CONTENDERS, ORDERS, size, settings)
  },

  async 'pages in Chromium'(size, { rounds, budgetMs, only }) {
    const names = ['Minium', 'Dexie'].filter((name) => only.test(name))
    const server = await servePackage()
    await withNewBrowser(async (browser) => {
      const module = "(await import('/bench/search/page.mjs'))"
      /** @type {Record<string, (code: string) => Promise<any>>} */
      const run = {}
      for (const name of names) {
        const page = await browser.newPage()
        await page.goto(server.url)
        run[name] = (code) => page.evaluate(`(async () => ${module}.${code})()`)
        await run[name](`start('${name}', ${size})`)
      }
      const print = tableOf(names, size, 'per second in Chromium')
      for (const [order, title] of Object.entries(ORDERS)) {
        const measurers = byName(names, (name) => () => run[name](`measurers.${order}(${budgetMs})`))
        print(title, await medianRates(measurers, rounds))
      }
    }).finally(server.close)
  },

  async words(size, settings) {
    const rows = { 1: 'top 10 for one word', 2: 'top 10 for two words' }
    /** @type {Record<string, number[][]>} */
    const results = await reportQueries('words', TEXT_CONTENDERS, rows, size, settings)
    if (!results.FTS5) return
    const shares = Object.values(results).map((lists) => {
      const shared = results.FTS5.flatMap((ids, query) => ids.filter((id) => lists[query].includes(id)))
      return `${Math.round((100 * shared.length) / results.FTS5.flat().length)}%`
    })
    printRow(["share of FTS5's results", ...shares, ...shares.slice(1).map(() => '')])
  },

  async indexing(size, { rounds, only }) {
    const names = Object.keys(TEXT_CONTENDERS).filter((name) => only.test(name))
    const medians = await mediansOf('indexing', names, size, rounds)
    const print = tableOf(names, size, 'less is better')
    print('seconds to the first result', medians('ms', 1000))
    print('seconds of processor time', medians('processorMs', 1000))
    print('MB, with the documents', medians('bytes', 1e6))
  },

  async stalls(size, { rounds }) {
    const medians = await mediansOf('stalls', ['Minium'], size, rounds)
    const print = tableOf(['Minium'], size, 'longest stall in ms')
    print('put, with an index', medians('put'))
    print('building an index', medians('build'))
    print('reopening, to the first result', medians('reopen'))
  },
}

/** @type {Record<string, Report>} */
const VECTOR_REPORTS = {
  /** Each contender builds once. */
  async vectors(size, { rounds, budgetMs, only }) {
    const names = Object.keys(VECTOR_CONTENDERS).filter((name) => only.test(name))
    const workers = byName(names, (name) => startWorker(name, size))
    const truth = await workers[names[0]].ask('trueNearest')
    /** @type {Record<string, Record<string, number>>} */
    const built = {}
    for (const name of names) built[name] = await workers[name].ask('vectors', truth)
    /** @type {(kind: string, chosen: string[]) => Promise<Record<string, number>>} */
    const rates = (kind, chosen) =>
      medianRates(
        byName(chosen, (name) => () => workers[name].ask('measure', kind, budgetMs)),
        rounds,
      )
    /** @type {(title: string, figure: string) => void} */
    const printFigure = (title, figure) =>
      printRow([
        title,
        ...names.map((name) => `${built[name][figure] || ''}`),
        ...names.slice(1).map(() => ''),
      ])

    const print = tableOf(names, size, 'per second of processor time')
    print('nearest 10, at the least EF with a recall of 0.95', await rates('tuned', names))
    printFigure('that EF', 'ef')
    printFigure('its recall', 'recall')
    print('the same, only the ids', await rates('ids', names))
    if (built.Minium) print('nearest 10, without an EF', await rates('untuned', ['Minium']))
    printFigure('its recall', 'untunedRecall')
    /** @type {(figure: string) => Record<string, number>} */
    const linked = (figure) => byName(names, (name) => (1000 * size) / built[name][figure])
    print('vectors stored and linked', linked('processorMs'))
    print('the same, per second of the clock', linked('ms'))
    for (const name of names) workers[name].stop()
  },

  async 'stalls with vectors'(size, { rounds }) {
    const medians = await mediansOf('vectorStalls', ['Minium'], size, rounds)
    const print = tableOf(['Minium'], size, 'with vectors')
    print('longest stall in put and linking, ms', medians('put'))
    print('longest stall in reopening, ms', medians('reopen'))
    print('seconds from reopening to the first result', medians('reopenMs', 1000))
    print('vectors that are linked again after reopening', medians('relinked'))
  },
}

/** @type {(sizes: number[], reports: Record<string, Report>) => {name: string, size: number, report: Report}[]} */
const workloadsOf = (sizes, reports) =>
  sizes.flatMap((size) =>
    Object.entries(reports).map(([kind, report]) => ({
      name: `Search ${size / 1000}K: ${kind}`,
      size,
      report,
    })),
  )

export const searchWorkloads = [...workloadsOf(SIZES, REPORTS), ...workloadsOf(VECTOR_SIZES, VECTOR_REPORTS)]

/** @type {(chosen: typeof searchWorkloads, settings: Settings) => Promise<void>} */
export async function reportSearch(chosen, settings) {
  for (const { size, report } of chosen) await report(size, settings)
}
