import { takeAccessOptions } from '../access/options.js'
import { checkOption, kindOf, rejectUnknownOptions } from '../checks.js'
import type { ServeOptions } from './serve-api.js'
import type { ServerOptions } from './server.js'

const isText = (value: unknown): boolean => typeof value === 'string' && value !== ''
const isPort = (value: unknown): boolean =>
  Number.isInteger(value) && Number(value) >= 0 && Number(value) <= 65_535

function settingOf([name, value]: [string, unknown]): string[] {
  const words = [value].flat()
  if (name.toLowerCase() === 'dir') throw new TypeError('Give "dir" as an option of serve(), not in "config"')
  if (words.every((word) => typeof word === 'string' || Number.isFinite(word)))
    return [name, ...words.map(String)]
  throw new TypeError(`The setting "${name}" must be a string, a number or an array of them`)
}

/** Turns the options of `serve` into the flags that the command line would give. The engine checks their values. */
export function readServeOptions(options: ServeOptions): ServerOptions {
  if (kindOf(options) !== 'Object') throw new TypeError('The options of serve() must be an object')
  const [access, others] = takeAccessOptions(options)
  const {
    dir,
    upstream,
    port,
    httpPort,
    bind,
    allowOrigin,
    allowHost,
    config = {},
    configFile,
    ...unknown
  } = others
  rejectUnknownOptions('serve()', unknown)
  for (const [name, path] of Object.entries({ dir, upstream, configFile }))
    checkOption(name, path, isText(path), 'a string that is not empty')
  for (const [name, number] of Object.entries({ port, httpPort }))
    checkOption(name, number, isPort(number), 'a whole number from 0 to 65535')
  for (const [name, list] of Object.entries({ bind, allowOrigin, allowHost }))
    checkOption(name, list, [list].flat().every(isText), 'a string or an array of strings')
  checkOption('config', config, kindOf(config) === 'Object', 'an object')
  if (upstream && dir)
    throw new TypeError('Give "upstream" or "dir", not both: a gateway stores nothing itself')

  const own = { dir, port, 'http-port': httpPort, bind, 'allow-origin': allowOrigin, 'allow-host': allowHost }
  const flags = Object.entries(own)
    .map(([name, value = []]) => [name, ...[value].flat().map(String)])
    .filter((flag) => flag.length > 1)
  return {
    file: configFile,
    flags: [...Object.entries(config).map(settingOf), ...flags],
    persistent: !upstream && (dir !== undefined || configFile !== undefined),
    upstream,
    isSentinel: false,
    access,
  }
}
