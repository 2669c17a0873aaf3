// npm run bench -- [FILTER] [--rounds N] [--ms N] [--only WHO] [--compare FOLDER] [--chart FILE] [--no-build]
// FILTER and WHO are regular expressions over the names of the workloads and of the clients.
// FOLDER has another build of the package, which the `First visit` workloads measure too.
import { readFileSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, machine, totalmem, type } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { buildPackage, outputOf, root, ScriptError } from '../scripts/lib/system.mjs'
import { findRedis } from '../scripts/toolchain.mjs'
import { bloomWorkloads, reportBloom } from './bloom.mjs'
import { browserWorkloads, reportBrowser } from './browser/workloads.mjs'
import { queueWorkloads, reportQueues } from './bullmq.mjs'
import { renderChart } from './chart.mjs'
import { reportClients } from './clients.mjs'
import { objectWorkloads, reportObjects } from './cloudflare/workloads.mjs'
import { contenders } from './contenders.mjs'
import { copyWorkloads, reportCopying } from './copying.mjs'
import { downloadWorkloads, reportDownloads } from './download.mjs'
import { failoverWorkloads, reportFailover } from './failover.mjs'
import { firstVisitWorkloads, reportFirstVisits } from './first-visit.mjs'
import { reportHeadlines } from './headlines.mjs'
import { reportThreads, threadWorkloads } from './io-threads.mjs'
import { largeValueWorkloads, reportLargeValues } from './large-values.mjs'
import { luaWorkloads, measureLua } from './lua.mjs'
import { memoryWorkloads, reportMemory } from './memory.mjs'
import { replicationWorkloads, reportReplication } from './replication.mjs'
import { reportScale, scaleWorkloads } from './scale.mjs'
import { reportSearch, searchWorkloads } from './search/workloads.mjs'
import { measureServers, serverWorkloads } from './servers.mjs'
import { reportStalls, stallWorkloads } from './stalls.mjs'
import { reportStart, startWorkloads } from './start.mjs'
import { reportSuites, suiteWorkloads } from './suites.mjs'
import { reportSync, syncWorkloads } from './sync/workloads.mjs'
import { startTable } from './table.mjs'
import { reportSeries, seriesWorkloads } from './timeseries.mjs'
import { reportVectorSets, vectorSetWorkloads } from './vector-sets.mjs'
import { workloads } from './workloads.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '3' },
    ms: { type: 'string', default: '150' },
    only: { type: 'string', default: '' },
    compare: { type: 'string' },
    chart: { type: 'string' },
    'no-build': { type: 'boolean' },
  },
})
const settings = { rounds: Number(values.rounds), budgetMs: Number(values.ms) }
if (!Object.values(settings).every((value) => Number.isInteger(value) && value > 0)) {
  throw new ScriptError('--rounds and --ms take a positive whole number')
}
const filter = new RegExp(positionals.join('|'), 'i')
const chosenClients = workloads.filter(({ name }) => filter.test(name))
const chosenServers = serverWorkloads.filter(({ name }) => filter.test(name))
const chosenLua = luaWorkloads.filter(({ name }) => filter.test(name))
/**
 * The workloads that print a table of their own.
 * @type {[{name: string}[], (chosen: any[], given: typeof settings) => Promise<void>][]}
 */
const sections = [
  [copyWorkloads, reportCopying],
  [queueWorkloads, reportQueues],
  [suiteWorkloads, reportSuites],
  [threadWorkloads, reportThreads],
  [browserWorkloads, reportBrowser],
  [bloomWorkloads, reportBloom],
  [seriesWorkloads, reportSeries],
  [replicationWorkloads, reportReplication],
  [syncWorkloads, (chosen, given) => reportSync(chosen, { ...given, only: new RegExp(values.only, 'i') })],
  [objectWorkloads, reportObjects],
  [failoverWorkloads, reportFailover],
  [memoryWorkloads, reportMemory],
  [scaleWorkloads, reportScale],
  [stallWorkloads, reportStalls],
  [largeValueWorkloads, reportLargeValues],
  [
    searchWorkloads,
    (chosen, given) => reportSearch(chosen, { ...given, only: new RegExp(values.only, 'i') }),
  ],
  [vectorSetWorkloads, reportVectorSets],
  [startWorkloads, reportStart],
  [downloadWorkloads, reportDownloads],
  [firstVisitWorkloads, (chosen) => reportFirstVisits(chosen, values.compare)],
]
const all = [workloads, serverWorkloads, luaWorkloads, ...sections.map(([list]) => list)].flat()
const names = all.map(({ name }) => name)
if (!names.some((name) => filter.test(name))) {
  throw new ScriptError(`No workload matches ${filter}. They are:\n${names.join('\n')}`)
}

const columns = Object.keys(contenders).filter((name) => new RegExp(values.only, 'i').test(name))
if (columns.length === 0)
  throw new ScriptError(`--only matches none of: ${Object.keys(contenders).join(', ')}`)

if (!values['no-build']) buildPackage({ ...process.env, MINIUM_PROFILE: 'release' })

/** @param {string} name */
const withVersion = (name) =>
  `${name} ${JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8')).version}`
const redisVersion = /v=(\S+)/.exec(outputOf((await findRedis()).server, ['--version']) ?? '')?.[1]
const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`
console.log(`
${cpus()[0].model}, ${availableParallelism()} cores, ${memory}, ${type()} ${machine()}, Node ${process.versions.node}.
Redis ${redisVersion}, ${['ioredis', 'ioredis-mock', 'js-redis-server'].map(withVersion).join(', ')}.
Medians of ${settings.rounds} interleaved rounds of ${settings.budgetMs} ms, after one to warm up.`)

if (chosenClients.length > 0) await reportClients(chosenClients, settings, columns)

if (chosenServers.length > 0) {
  const ratio = { title: 'TCP ÷ Redis', of: 'Minium TCP', against: ['Redis'] }
  const printRow = startTable(['Minium TCP', 'Redis'], [ratio])
  for (const workload of chosenServers) printRow(workload.name, await measureServers(workload, settings))
}

if (chosenLua.length > 0) {
  const printRow = startTable(
    ['Minium', 'Redis'],
    [{ title: "Times Redis's time", of: 'Redis', against: ['Minium'] }],
  )
  for (const workload of chosenLua) printRow(workload.name, await measureLua(workload, settings))
}

for (const [list, report] of sections) {
  const chosen = list.filter(({ name }) => filter.test(name))
  if (chosen.length > 0) await report(chosen, settings)
}

const headlines = reportHeadlines()
if (values.chart) writeFileSync(values.chart, renderChart(headlines))
