#!/usr/bin/env node
import { VERSION } from './generated/version.js'
import { type ServeOptions, serve } from './node/serve.js'

const USAGE = `Usage: minium serve [options]

Serves a store over TCP, to redis-cli or any Redis client.

  --port N            The port; 0 picks a free one (default: 6379)
  --bind ADDRESS      The address (default: 127.0.0.1); any but loopback needs --requirepass
  --dir PATH          Where the data is kept (default: ./minium-data)
  --memory            Keep nothing on disk
  --NAME VALUE...     A setting under its Redis name, such as --appendfsync everysec
  -h, --help          Show this text
  -v, --version       Show the version`

/** Groups `--name a b` and `--name=a` by name. Redis's settings are open-ended, which rules out parseArgs. */
function groupFlags(args: string[]): [name: string, values: string[]][] {
  const flags: [string, string[]][] = []
  for (const arg of args) {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(arg) ?? []
    const current = flags.at(-1)
    if (name) flags.push([name.toLowerCase(), value === undefined ? [] : [value]])
    else if (current) current[1].push(arg)
    else throw new Error(`unexpected argument "${arg}": see minium --help`)
  }
  return flags
}

function readServeOptions(args: string[]): ServeOptions {
  const options: ServeOptions = { port: 6379, bind: '127.0.0.1', dir: undefined, config: [] }
  let memory = false
  for (const [name, values] of groupFlags(args)) {
    const value = values.join(' ')
    if (name === 'memory') {
      if (values.length > 0) throw new Error('--memory takes no value')
      memory = true
    } else if (name === 'port') {
      if (!/^\d+$/.test(value) || Number(value) > 65535)
        throw new Error('--port takes a number from 0 to 65535')
      options.port = Number(value)
    } else if (name === 'bind' || name === 'dir') {
      if (values.length !== 1 || value === '') throw new Error(`--${name} takes one value`)
      options[name] = value
    } else {
      if (values.length === 0) throw new Error(`--${name} needs a value`)
      options.config.push([name, value])
    }
  }
  if (memory && options.dir !== undefined) throw new Error('give --dir or --memory, not both')
  if (!memory) options.dir ??= './minium-data'
  return options
}

async function main(args: string[]): Promise<void> {
  const [command, ...rest] = args
  if (args.includes('--help') || args.includes('-h')) console.log(USAGE)
  else if (command === '--version' || command === '-v') console.log(VERSION)
  else if (command === 'serve') await serve(readServeOptions(rest))
  else if (command === undefined) throw new Error(`a command is needed\n\n${USAGE}`)
  else throw new Error(`unknown command "${command}": see minium --help`)
}

try {
  await main(process.argv.slice(2))
} catch (error) {
  console.error(`minium: ${(error as Error).message}`)
  process.exitCode = 1
}
// A client that does not read its last replies must not keep the process alive.
process.exit()
