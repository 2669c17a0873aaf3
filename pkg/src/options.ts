import type { OpenOptions, StoreLocation } from './api.js'
import { checkClock, checkOption, kindOf, rejectUnknownOptions } from './checks.js'
import { PARTS, type PartName } from './generated/parts.js'
import type { Platform } from './platform.js'

export interface Settings extends Pick<OpenOptions, 'version' | 'upgrade' | 'onVersionChange'> {
  /** The directory or IndexedDB name; undefined for a store in memory. */
  location: string | undefined
  /** The name or directory that was given, if the store is in memory for lack of such storage. */
  standsFor?: string | undefined
  config: [name: string, value: string][]
  now(): number
  hasOwnClock?: boolean
  wasm?: OpenOptions['wasm']
  keepsCopy?: boolean
  hasWorker?: boolean
  preload?: readonly PartName[]
  /** The TCP port that the store is served on, for INFO. */
  port?: number | undefined
}

const APPENDFSYNC = new Map([
  ['strict', 'always'],
  ['relaxed', 'everysec'],
  ['deferred', 'no'],
])

/** Looks `Date` up on each call, so that a test's fake clock is followed. */
export function systemClock(): number {
  return Date.now()
}

/** Checks the options of `open`. None is ever ignored. */
export function readOptions(options: OpenOptions, platform: Platform): Settings {
  if (kindOf(options) !== 'Object') throw new TypeError('The options of open() must be an object')
  const {
    name,
    dir,
    durability,
    reads,
    worker,
    preload = [],
    config = {},
    now = systemClock,
    wasm,
    fallback,
    version,
    upgrade,
    onVersionChange,
    ...unknown
  } = options
  rejectUnknownOptions('open()', unknown)
  checkOption('fallback', fallback, fallback === 'memory', '"memory"')
  checkClock(now)
  const isVersion = typeof version === 'number' && version >>> 0 === version
  checkOption('version', version, isVersion, 'a whole number from 0 to 4,294,967,295')
  checkOption('upgrade', upgrade, typeof upgrade === 'function', 'a function')
  checkOption('onVersionChange', onVersionChange, typeof onVersionChange === 'function', 'a function')
  if (upgrade && version === undefined) throw new TypeError('The option "upgrade" needs "version"')

  const { locationOption } = platform
  const [option, given] = name === undefined ? ['dir', dir] : ['name', name]
  if (name !== undefined && dir !== undefined)
    throw new TypeError('Give the option "name" or "dir", not both')
  checkOption(option, given, typeof given === 'string' && given !== '', 'a string that is not empty')
  const fallsBack =
    fallback !== undefined && (option !== locationOption || platform.lacksStorage?.() === true)
  if (given !== undefined && option !== locationOption && !fallsBack) {
    const advice = `use "${locationOption}", or add fallback: 'memory'`
    throw new TypeError(`The option "${option}" does not work in this runtime: ${advice}`)
  }

  const settings: Settings = {
    location: fallsBack ? undefined : given,
    standsFor: fallsBack ? given : undefined,
    config: readConfig(config),
    now,
    hasOwnClock: now !== systemClock,
    wasm,
    preload: readPreload(preload),
    version: version ?? 0,
    upgrade,
    onVersionChange,
  }
  if (reads !== undefined) {
    if (reads !== 'local' && reads !== 'linearizable')
      throw new TypeError('The option "reads" must be "linearizable" or "local"')
    if (name === undefined) throw new TypeError('The option "reads" needs "name"')
    settings.keepsCopy = reads === 'local'
  }
  checkOption('worker', worker, typeof worker === 'boolean', 'true or false')
  if (worker) {
    // A function cannot go to another thread.
    if (name === undefined || settings.hasOwnClock)
      throw new TypeError('The option "worker" needs "name", and does not work with "now"')
    settings.hasWorker = true
  }
  if (durability !== undefined) {
    const appendfsync = APPENDFSYNC.get(durability)
    if (!appendfsync) throw new TypeError('The option "durability" must be "strict", "relaxed" or "deferred"')
    if (given === undefined) throw new TypeError(`The option "durability" needs "${locationOption}"`)
    if (settings.config.some(([setting]) => setting.toLowerCase() === 'appendfsync')) {
      throw new TypeError('Give the option "durability" or the setting "appendfsync", not both')
    }
    settings.config.push(['appendfsync', appendfsync])
  }
  return settings
}

/** Checks the options of a function that works on stored data. */
export function readLocation(options: StoreLocation, platform: Platform): Settings {
  const settings = readOptions(options, platform)
  if ((settings.location ?? settings.standsFor) === undefined)
    throw new TypeError(`The option "${platform.locationOption}" is missing`)
  return { ...settings, version: undefined }
}

function readPreload(preload: unknown): PartName[] {
  const names = Object.keys(PARTS) as PartName[]
  if (preload === 'all') return names
  if (Array.isArray(preload) && preload.every((name) => names.includes(name))) return preload
  throw new TypeError(`The option "preload" must be "all", or a list of some of these: ${names.join(', ')}`)
}

export function readConfig(config: object): Settings['config'] {
  if (kindOf(config) !== 'Object') throw new TypeError('The option "config" must be an object')
  return Object.entries(config).map(([name, value]) => {
    if (typeof value === 'string' || Number.isFinite(value)) return [name, String(value)]
    throw new TypeError(`The setting "${name}" must be a string or a number`)
  })
}
