import type { OpenOptions, StoreLocation } from './api.js'
import { checkClock, kindOf, rejectUnknownOptions } from './checks.js'
import { PARTS, type PartName } from './generated/parts.js'
import type { Platform } from './platform.js'

export interface Settings {
  /** The directory or IndexedDB name; undefined for a store in memory. */
  location: string | undefined
  config: [name: string, value: string][]
  now(): number
  wasm?: OpenOptions['wasm']
  keepsCopy?: boolean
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
export function readOptions(options: OpenOptions, locationOption: Platform['locationOption']): Settings {
  if (kindOf(options) !== 'Object') throw new TypeError('The options of open() must be an object')
  const {
    name,
    dir,
    durability,
    reads,
    preload = [],
    config = {},
    now = systemClock,
    wasm,
    ...unknown
  } = options
  rejectUnknownOptions('open()', unknown)

  const [location, foreign, foreignOption] =
    locationOption === 'dir' ? [dir, name, 'name'] : [name, dir, 'dir']
  if (foreign !== undefined) {
    throw new TypeError(
      `The option "${foreignOption}" does not work in this runtime: use "${locationOption}"`,
    )
  }
  if (location !== undefined && (typeof location !== 'string' || location === '')) {
    throw new TypeError(`The option "${locationOption}" must be a string that is not empty`)
  }
  checkClock(now)

  const settings: Settings = {
    location,
    config: readConfig(config),
    now,
    wasm,
    preload: readPreload(preload),
  }
  if (reads !== undefined) {
    if (reads !== 'local' && reads !== 'linearizable')
      throw new TypeError('The option "reads" must be "linearizable" or "local"')
    if (name === undefined) throw new TypeError('The option "reads" needs "name"')
    settings.keepsCopy = reads === 'local'
  }
  if (durability !== undefined) {
    const appendfsync = APPENDFSYNC.get(durability)
    if (!appendfsync) throw new TypeError('The option "durability" must be "strict", "relaxed" or "deferred"')
    if (location === undefined) throw new TypeError(`The option "durability" needs "${locationOption}"`)
    if (settings.config.some(([setting]) => setting.toLowerCase() === 'appendfsync')) {
      throw new TypeError('Give the option "durability" or the setting "appendfsync", not both')
    }
    settings.config.push(['appendfsync', appendfsync])
  }
  return settings
}

/** Checks the options of a function that works on stored data. */
export function readLocation(
  options: StoreLocation,
  locationOption: Platform['locationOption'],
): Settings & { location: string } {
  const { location, ...settings } = readOptions(options, locationOption)
  if (location === undefined) throw new TypeError(`The option "${locationOption}" is missing`)
  return { location, ...settings }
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
