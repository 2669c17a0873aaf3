#!/usr/bin/env node
import { VERSION } from './generated/version.js'
import { parseAddress } from './net/address.js'
import { bridge } from './node/bridge.js'
import { announce } from './node/listeners.js'
import { nodePlatform } from './node/platform.js'
import { relay } from './node/relay.js'
import { type ServerOptions, startServer } from './node/server.js'

const USAGE = `Usage: minium serve [redis.conf] [options]
       minium sentinel sentinel.conf [options]
       minium bridge --upstream URL [options]
       minium relay --token TOKEN [options]

serve: serves a store to redis-cli, any Redis client and connect(). Options override the file.
  --dir PATH                Where the data is kept (default: ./minium-data)
  --memory                  Keep nothing on disk
  --upstream URL            Let devices sync with this Redis, and keep nothing on disk. Its
                            password goes in the URL or in MINIUM_UPSTREAM_PASSWORD
  --NAME VALUE...           A setting under its Redis name, such as --appendfsync everysec
  --cluster-enabled yes     Be a node of a cluster

sentinel: watches primaries, and replaces one that fails. Its state is kept in sentinel.conf.state.

bridge: lets a browser reach a Redis, or redis-cli reach a store behind a WebSocket.
  --upstream URL            redis://, rediss://, ws:// or wss://
  --requirepass TEXT        The bridge's own password (or MINIUM_PASSWORD)
  --upstream-password TEXT  Log in upstream for each client (or MINIUM_UPSTREAM_PASSWORD)
  --upstream-user NAME      The user to log in as

relay: lets clients reach a store that has called db.expose(), such as one in a browser tab.
  --token TOKEN             Needed by the store, and by clients as their password (or MINIUM_TOKEN)

For all:
  --port N                  RESP over TCP, usually 6379; 0 picks a free port
  --http-port N             RESP over WebSocket, usually 6380; serve has none unless asked
  --bind ADDRESS            Default: 127.0.0.1; any but loopback needs a password
  --allow-origin ORIGIN     Let pages of this origin connect; may be repeated
  --allow-host NAME         Answer under this DNS name; may be repeated
  --tls-cert-file PATH      With --tls-key-file PATH: serve wss://
  --maxclients N            Default: 10000
  -h, --help                Show this text
  -v, --version             Show the version`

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

/** Other users of the machine can read a command line. */
function withPassword(address: string): string {
  const url = parseAddress(address)
  url.password ||= encodeURIComponent(process.env.MINIUM_UPSTREAM_PASSWORD ?? '')
  return url.href
}

function readServeOptions(args: string[], isSentinel: boolean): ServerOptions {
  const file = args[0]?.startsWith('-') ? undefined : args[0]
  const flags = groupFlags(args.slice(file === undefined ? 0 : 1))
  const given = (wanted: string) => flags.findLast(([name]) => name === wanted)?.[1]
  const memory = given('memory')
  if (memory?.length) throw new Error('--memory takes no value')
  if (memory && given('dir')) throw new Error('give --dir or --memory, not both')
  const urls = given('upstream')
  if (urls && urls.length !== 1) throw new Error('--upstream takes one URL')
  const upstream = urls && withPassword(urls[0] as string)
  if (upstream && given('dir')) throw new Error('give --upstream or --dir, not both')
  const settings = flags
    .filter(([name]) => name !== 'memory' && name !== 'upstream')
    .map((flag) => flag.flat())
  if (isSentinel && !file) throw new Error('a sentinel needs its file: minium sentinel sentinel.conf')
  return { file, flags: settings, persistent: !memory && !upstream, isSentinel, upstream }
}

/** The server of `minium/server`, without a client of its own, until SHUTDOWN, SIGTERM or SIGINT. */
async function serve(options: ServerOptions): Promise<void> {
  const starting = startServer(nodePlatform, options, console)
  // A failure of the store is reported below.
  const stop = (): unknown => starting.then(({ store }) => store.close()).catch(() => {})
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, stop)
  const { listeners, ended } = await starting
  if (listeners.urls[0] && !options.isSentinel)
    console.log(`The playground is at ${listeners.urls[0].replace('ws', 'http')}/`)
  announce(listeners)
  const failure = await ended
  if (failure) throw failure
}

async function main(args: string[]): Promise<void> {
  const [command, ...rest] = args
  if (args.includes('--help') || args.includes('-h')) console.log(USAGE)
  else if (command === '--version' || command === '-v') console.log(VERSION)
  else if (command === 'serve' || command === 'sentinel')
    await serve(readServeOptions(rest, command === 'sentinel'))
  else if (command === 'bridge') await bridge(rest)
  else if (command === 'relay') await relay(rest)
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
