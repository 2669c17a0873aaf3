// Build steps that run only when their inputs or outputs have changed.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { root } from '../lib/system.mjs'

export const distDir = join(root, 'pkg/dist')
export const workDir = join(root, 'node_modules/.cache/minium')

/**
 * Leaves a file that already has this content alone, so that a program that is reading it is not disturbed.
 * @type {(path: string, content: string | Uint8Array) => void}
 */
export function write(path, content) {
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(content))) return
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, content)
}

/**
 * A digest of files and folders, names included.
 * @param {string[]} paths
 * @returns {string}
 */
function digest(paths) {
  const hash = createHash('sha256')
  for (const path of paths.filter((path) => existsSync(path))) {
    const children = statSync(path).isDirectory() && readdirSync(path).sort()
    hash.update(path).update(children ? digest(children.map((name) => join(path, name))) : readFileSync(path))
  }
  return hash.digest('hex')
}

/**
 * @param {{ name: string, inputs: string[], outputs: string[], setting?: string }} step
 * @param {() => unknown} work
 */
export async function step({ name, inputs, outputs, setting = '' }, work) {
  const stamp = join(workDir, `${name}.stamp`)
  // Taken before the work, so that an edit made meanwhile causes another build.
  const cause = `${setting} ${digest(inputs)}`
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === `${cause} ${digest(outputs)}`) return
  // Not on stdout, which `npm pack` keeps for its own answer.
  console.error(`Building the ${name}`)
  rmSync(stamp, { force: true })
  await work()
  write(stamp, `${cause} ${digest(outputs)}`)
}
