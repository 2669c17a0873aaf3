// The ways to install something that is missing. Each says what to do where it cannot.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { cacheDir, isRoot, root, run, ScriptError, which } from './system.mjs'

/**
 * @param {string} name a tool's folder in the cache
 * @returns {string | undefined} its `bin` folder, if it is installed
 */
export function cachedBin(name) {
  const bin = join(cacheDir, name, 'bin')
  return existsSync(bin) ? bin : undefined
}

/**
 * Installs a tool under a temporary name and then renames it, so that an interrupted install never
 * looks complete and two installs at once do not mix.
 * @param {string} name the tool's folder in the cache
 * @param {(prefix: string) => void} install
 * @returns {string} the tool's `bin` folder
 */
export function installInCache(name, install) {
  console.log(`Installing ${name} in ${cacheDir}`)
  mkdirSync(cacheDir, { recursive: true })
  const staging = mkdtempSync(join(cacheDir, 'partial-'))
  try {
    install(join(staging, name))
    if (!cachedBin(name)) renameSync(join(staging, name), join(cacheDir, name))
  } finally {
    rmSync(staging, { recursive: true, force: true })
  }
  return join(cacheDir, name, 'bin')
}

/**
 * @param {string} name the tool's folder in the cache
 * @param {string[]} packages
 * @param {string} byHand what to install instead on a machine without a conda client
 * @returns {string} the tool's `bin` folder
 */
export function installFromCondaForge(name, packages, byHand) {
  const client = ['micromamba', 'mamba', 'conda'].find((program) => which(program))
  if (!client) {
    throw new ScriptError(
      `${byHand}\nOr put micromamba on PATH, and this script installs it from conda-forge.`,
    )
  }
  const options = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge']
  return installInCache(name, (prefix) =>
    run(client, ['create', ...options, '--prefix', prefix, ...packages]),
  )
}

/**
 * @param {string[]} packages
 * @param {string} byHand what to install instead on a machine without apt, or without root
 */
export function installFromApt(packages, byHand) {
  if (!isRoot || !which('apt-get')) {
    throw new ScriptError(`${byHand}\nOn Debian: sudo apt-get install ${packages.join(' ')}`)
  }
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' }
  run('apt-get', ['update', '-qq'], env)
  run('apt-get', ['install', '-qq', '--yes', '--no-install-recommends', ...packages], env)
}

/**
 * @param {string} lockfile
 * @returns {[string, {version: string, optional?: boolean}][]}
 */
function lockedPackages(lockfile) {
  return existsSync(lockfile) ? Object.entries(JSON.parse(readFileSync(lockfile, 'utf8')).packages) : []
}

/** Installs the npm packages, unless `node_modules` already has the lockfile's versions. */
export function installNpmPackages() {
  const installed = new Map(lockedPackages(join(root, 'node_modules', '.package-lock.json')))
  const isCurrent = lockedPackages(join(root, 'package-lock.json')).every(
    ([path, { version, optional }]) => !path || optional || installed.get(path)?.version === version,
  )
  // Without scripts, because `prepare` would build the package, which the caller does or does not need.
  if (!isCurrent) run('npm', ['ci', '--ignore-scripts', '--include=dev', '--loglevel=error'])
}
