// What every script needs from the machine: paths, programs on PATH, and running them.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** The checkout. */
export const root = dirname(dirname(dirname(fileURLToPath(import.meta.url))))

/** Where tools and build output are kept between checkouts. */
export const cacheDir = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'minium')

export const isRoot = process.getuid?.() === 0

/** A failure whose message tells the user all there is to know, so no stack trace is shown. */
export class ScriptError extends Error {
  /** @param {string} message */
  constructor(message) {
    super(message)
    this.stack = message
  }
}

/**
 * @param {string} program
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {string | undefined} the program's full path
 */
export function which(program, env = process.env) {
  return (env.PATH ?? '')
    .split(delimiter)
    .map((dir) => join(dir, program))
    .find((path) => existsSync(path))
}

/**
 * @param {string} dir
 * @param {NodeJS.ProcessEnv} env
 * @returns {NodeJS.ProcessEnv} `env` with `dir` first on its PATH
 */
export function withPath(dir, env) {
  return { ...env, PATH: `${dir}${delimiter}${env.PATH}` }
}

/**
 * Runs a program in the checkout, showing its output, and throws if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export function run(program, args, env = process.env) {
  const { status, error } = spawnSync(program, args, { cwd: root, env, stdio: 'inherit' })
  if (status !== 0) {
    throw new ScriptError(`Failed: ${[program, ...args].join(' ')}${error ? ` (${error.message})` : ''}`)
  }
}

/**
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {string | undefined} what the program printed, unless it is missing or failed
 */
export function outputOf(program, args, env = process.env) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, env, encoding: 'utf8' })
  return status === 0 ? stdout.trim() : undefined
}

/**
 * Runs one named stage of a script.
 * @param {string} title
 * @param {() => unknown} work
 */
export async function stage(title, work) {
  console.log(`\n== ${title}`)
  const start = performance.now()
  await work()
  console.log(`== ${title}: done in ${((performance.now() - start) / 1000).toFixed(1)} s`)
}

/** @param {NodeJS.ProcessEnv} [env] */
export function buildPackage(env) {
  run(process.execPath, ['scripts/build.mjs'], env)
}
