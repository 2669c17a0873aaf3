// Cargo's build output. Two checkouts cannot share a target folder: Cargo gives their artifacts the
// same names and tells them apart by file times alone. So each checkout has its own folder in the
// cache, and a new checkout takes over that of a deleted one, whose dependencies are already built.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cacheDir, root, run } from './system.mjs'

export const WASM_TARGET = 'wasm32-unknown-unknown'

const targets = join(cacheDir, 'target')

/** @param {string} checkout */
const targetOf = (checkout) => join(targets, createHash('sha256').update(checkout).digest('hex').slice(0, 12))

/** @param {string} target */
const ownerFile = (target) => join(target, 'checkout')

/** @param {string} target */
function isAbandoned(target) {
  if (!existsSync(ownerFile(target))) return false
  const owner = readFileSync(ownerFile(target), 'utf8')
  // A folder that is not named after its owner is being taken over right now.
  return targetOf(owner) === target && !existsSync(owner)
}

/**
 * @param {NodeJS.ProcessEnv} env one that has cargo on its PATH
 * @returns {string} this checkout's target folder
 */
export function claimTargetDir(env) {
  const target = targetOf(root)
  if (existsSync(ownerFile(target)) && readFileSync(ownerFile(target), 'utf8') === root) return target

  mkdirSync(targets, { recursive: true })
  const abandoned = readdirSync(targets)
    .map((name) => join(targets, name))
    .find(isAbandoned)
  if (abandoned && !existsSync(target)) renameSync(abandoned, target)
  if (existsSync(target)) {
    const clean = ['clean', '--quiet', '--package', 'minium', '--target-dir', target]
    run('cargo', clean, env)
    for (const profile of ['dev', 'quick', 'release']) {
      run('cargo', [...clean, '--target', WASM_TARGET, '--profile', profile], env)
    }
  }
  mkdirSync(target, { recursive: true })
  // Cargo only cleans a folder that is marked as a cache, and only marks those that it creates.
  writeFileSync(join(target, 'CACHEDIR.TAG'), 'Signature: 8a477f597d28d172789f06886806bc55\n')
  writeFileSync(ownerFile(target), root)
  return target
}
