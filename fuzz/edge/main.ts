// Fuzzes a parser of the TypeScript edge: `npm run fuzz` bundles this and passes the parser, seconds and seed.
// The inputs run in a thread, so that this one can still report an input that hangs.
import { isMainThread, Worker, workerData } from 'node:worker_threads'
import { Mutator } from './mutator.js'
import { replies } from './replies.js'
import { rest } from './rest.js'
import { MAX_INPUT, type Target } from './target.js'

const TARGETS: Record<string, Target> = { rest, replies }
const HANG_MS = 20_000

interface Job {
  parser: string
  seconds: number
  seed: number
  /** How many inputs have been started, and the length of the last. */
  progress: Int32Array
  input: Uint8Array
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1e6
}

async function fuzz({ parser, seconds, seed, progress, input: shared }: Job): Promise<void> {
  const target = TARGETS[parser] as Target
  const mutator = new Mutator(target, seed)
  const end = performance.now() + seconds * 1000
  let runs = 0
  for (; runs < target.seeds.length || performance.now() < end; runs++) {
    const input = target.seeds[runs] ?? mutator.next()
    progress.set([runs + 1, Buffer.from(shared.buffer).write(input, 'latin1')])
    mutator.learn(input, await target.run(input))
  }
  console.log(`${runs} inputs, ${mutator.outcomes} outcomes, ${cpuSeconds().toFixed(0)} s of processor time`)
  process.exit()
}

function watch(job: Job): void {
  const report = (finding: unknown): never => {
    const input = Buffer.from(job.input.buffer).toString('latin1', 0, job.progress[1])
    console.error(`Input ${job.progress[0]} of seed ${job.seed}: ${JSON.stringify(input)}\n`, finding)
    process.exit(1)
  }
  let started = -1
  const watchdog = setInterval(() => {
    if (job.progress[0] === started) report('It hangs.')
    started = job.progress[0] as number
  }, HANG_MS)
  new Worker(new URL(import.meta.url), { workerData: job })
    .on('error', report)
    .on('exit', (code) => (code === 0 ? clearInterval(watchdog) : report('It never ends.')))
}

if (isMainThread) {
  const [parser = '', seconds, seed] = process.argv.slice(2)
  const [progress, input] = [new SharedArrayBuffer(8), new SharedArrayBuffer(MAX_INPUT)]
  watch({
    parser,
    seconds: Number(seconds),
    seed: Number(seed),
    progress: new Int32Array(progress),
    input: new Uint8Array(input),
  })
} else await fuzz(workerData)
