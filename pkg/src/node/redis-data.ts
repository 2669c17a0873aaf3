// Taking over the data that a Redis left in the directory. Its files are only read.
import { createReadStream, existsSync } from 'node:fs'
import { readdir, readFile, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { ImportResult, Minium } from '../api.js'
import type { RedisFiles } from '../engine/instance.js'
import { lockDirectory } from './directory-lock.js'
import { flushDirectory } from './file-storage.js'

const MANIFEST = 'manifest'
const WORK_FOLDER = 'minium-import.tmp'

type Opener = (location: string) => Promise<Minium>

/** `wasCut` says that the log ended within a command or a transaction, which has been left out. */
type Loaded = ImportResult & { wasCut: boolean }

/** Makes a store in `dir` from Redis's files there, unless it has one. Resolves to what was read, if anything. */
export async function adoptRedisData(
  dir: string,
  names: RedisFiles,
  openAt: Opener,
): Promise<(Loaded & { source: string }) | undefined> {
  const hasStore = (): boolean => existsSync(join(dir, MANIFEST))
  const source = hasStore() ? undefined : chooseSource(dir, names)
  if (!source) return undefined
  const lock = await lockDirectory(dir)
  try {
    return hasStore() ? undefined : { source, ...(await convert(source, names.logMayBeCut, dir, openAt)) }
  } catch (cause) {
    const reason = (cause as Error).message.replace(/^ERR /, '')
    throw new Error(`${source} holds data of Redis that was not loaded: ${reason}`, { cause })
  } finally {
    await lock.release()
  }
}

function chooseSource(dir: string, { dump, logFolder, log, prefersLog }: RedisFiles): string | undefined {
  const present = (...paths: string[]): string | undefined =>
    paths.map((path) => join(dir, path)).find(existsSync)
  // A folder without the manifest is an error later: starting empty would look as if the data were lost.
  const [dumpPath, logPath] = [present(dump), present(join(logFolder, `${log}.manifest`), log, logFolder)]
  if (!dumpPath || !logPath) return dumpPath ?? logPath
  if (prefersLog !== undefined) return prefersLog ? logPath : dumpPath
  throw new Error(
    `${dir} has both a dump and an append-only file of Redis: choose with --appendonly yes or --appendonly no`,
  )
}

/** The store is built aside and its manifest arrives last, so a failure or a crash leaves no part of one. */
async function convert(source: string, mayBeCut: boolean, dir: string, openAt: Opener): Promise<Loaded> {
  const work = join(dir, WORK_FOLDER)
  const clear = (): Promise<void> => rm(work, { recursive: true, force: true })
  await clear()
  try {
    const db = await openAt(work)
    let result: Loaded
    try {
      result = await load(db, source, mayBeCut)
      await db.save()
    } finally {
      await db.close()
    }
    const streams = (await readdir(work)).filter((name) => name !== MANIFEST)
    for (const names of [streams, [MANIFEST]]) {
      for (const name of names) await rename(join(work, name), join(dir, name))
      await flushDirectory(dir)
    }
    return result
  } finally {
    await clear()
  }
}

/** As `db.import`, but with `mayBeCut` the last file may end early, as it does after a crash of Redis. */
async function load(db: Minium, source: string, mayBeCut: boolean): Promise<Loaded> {
  const paths = source.endsWith('.manifest')
    ? partsIn(await readFile(source, 'utf8')).map((name) => join(source, '..', name))
    : [source]
  let wasCut = false
  for (const path of paths) {
    for await (const piece of createReadStream(path)) await db.call('MINIUM', 'IMPORT-FEED', piece)
    wasCut = (await db.call('MINIUM', 'IMPORT-TRIM')) === 1
    if (wasCut && !(mayBeCut && path === paths.at(-1))) throw new Error(`${path} is cut short`)
  }
  for (;;) {
    const [keys, commands, left] = (await db.call('MINIUM', 'IMPORT-APPLY')) as [number, number, number]
    if (left === 0) return { keys, commands, wasCut }
  }
}

/** The base file, and then the incremental ones. Those of type `h` are history that awaits deletion. */
function partsIn(manifest: string): string[] {
  const lines = manifest.split(/[\r\n]+/).filter((line) => !/^\s*(#|$)/.test(line))
  if (lines.length === 0) throw new Error('it lists no files')
  const parts = lines.map((line) => {
    const [, quoted, plain, type] = /^file (?:"([^"/\\]+)"|([^\s"/\\]+)) .*\btype ([bhi])\b/.exec(line) ?? []
    if (!type) throw new Error(`this line names no file: ${line}`)
    return { name: (quoted ?? plain) as string, type }
  })
  return ['b', 'i'].flatMap((wanted) => parts.filter(({ type }) => type === wanted).map(({ name }) => name))
}
