#!/usr/bin/env node
import { VERSION } from './generated/version.js'
import { type ServeOptions, serve } from './node/serve.js'

const USAGE = `Usage: minium serve [redis.conf] [options]

Serves a store over TCP, to redis-cli or any Redis client. Options override the file.

  --port N            The port; 0 picks a free one (default: 6379)
  --bind ADDRESS...   The addresses (default: 127.0.0.1); any but loopback needs --requirepass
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
  const file = args[0]?.startsWith('-') ? undefined : args[0]
  const flags = groupFlags(args.slice(file === undefined ? 0 : 1))
  const given = (wanted: string) => flags.findLast(([name]) => name === wanted)?.[1]
  const memory = given('memory')
  if (memory?.length) throw new Error('--memory takes no value')
  if (memory && given('dir')) throw new Error('give --dir or --memory, not both')
  const settings = flags.filter(([name]) => name !== 'memory').map((flag) => flag.flat())
  return { file, flags: settings, persistent: !memory }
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
