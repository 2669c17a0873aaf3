// The commands and the `redis`, `cmsgpack` and `struct` libraries. The language has a generator of its own.
import { createHash } from 'node:crypto'
import { help, viewedAs } from '../checks.mjs'
import { flatten } from '../scene.mjs'

export const worksOnData = false
export const reset = [
  ['SCRIPT', 'FLUSH'],
  ['FUNCTION', 'FLUSH'],
]

const FLAGS = ['no-writes', 'allow-oom', 'allow-stale', 'no-cluster', 'allow-cross-slot-keys']
const NUMBERS =
  '0 1 -1 2 3 1.5 -2.9 0.1 127 128 -33 255 256 -129 65536 2^31 -2^31-1 2^32 2^53 2^63 5e18 1e-7 1/0'.split(
    ' ',
  )
const TEXTS = [
  "''",
  "'a'",
  "'3'",
  "'ERR x'",
  "'-MY own'",
  "'a\\r\\nb'",
  "'a\\0b'",
  "'\\255'",
  `'${'x'.repeat(40)}'`,
]

const flags = (g) => FLAGS.filter(() => g.chance(0.3))
const number = (g) => g.oneOf(...NUMBERS)
const text = (g) => g.oneOf(...TEXTS)
const scalar = (g) => g.weighted([4, () => number(g)], [4, () => text(g)], [1, 'true'], [1, 'false'])
const list = (g, item, max = 3) => g.times(g.int(0, max), item).join(', ')

/** A map or a set has one entry at the most, because Lua promises no order. */
function value(g, depth = 0) {
  const inner = () => value(g, depth + 1)
  if (depth > 2 || g.chance(0.4)) return scalar(g)
  return g.oneOf(
    () => `{${list(g, inner)}}`,
    () => `{${g.oneOf('ok', 'err', 'double', 'big_number', 'other')} = ${scalar(g)}}`,
    () => `{${g.oneOf('map', 'set')} = {${list(g, () => `[${scalar(g)}] = ${inner()}`, 1)}}}`,
    () => `{verbatim_string = {format = ${g.oneOf("'txt'", "'md'", "'html'", 1)}, string = ${scalar(g)}}}`,
  )
}

/** The two fields of a verbatim string would be packed in the order of their table. */
const packable = (g) => value(g).replaceAll(/format = [^,]+, /g, '')

const STRUCT_LETTERS = 'b B h H l L T i I i2 I3 i8 I10 f d x s c c2 c0 < > ! !2 !3 z ='.split(' ')
const structFormat = (g) => `'${g.times(g.int(0, 4), () => g.oneOf(...STRUCT_LETTERS)).join('')}'`
const bytes = (g, byte) => `'${g.times(g.int(0, 20), () => `\\${byte()}`).join('')}'`
const markers = (g) => bytes(g, () => g.oneOf(g.int(0, 3), g.int(0x90, 0xa3), g.int(0xc0, 0xe0), 0x81))
const call = (name, ...args) => `${name}(${args.flat().filter((arg) => arg !== '')})`

function libraryCall(g) {
  const anything = () => list(g, () => scalar(g), 2)
  const offset = () => g.maybe(() => g.int(-1, 4))
  return g.oneOf(
    () => call(`redis.${g.oneOf('error_reply', 'status_reply', 'sha1hex')}`, g.oneOf(text(g), anything)),
    () => call(`redis.${g.oneOf('setresp', 'set_repl', 'log', 'debug', 'replicate_commands')}`, anything()),
    () =>
      call(
        `redis.${g.oneOf('call', 'pcall', 'acl_check_cmd')}`,
        g.oneOf("'echo'", "'multi'", "'no'", ''),
        anything(),
      ),
    () =>
      call(
        'cmsgpack.pack',
        list(g, () => packable(g)),
      ),
    () => call('cmsgpack.unpack', call('cmsgpack.pack', value(g))),
    () => call(`cmsgpack.${g.oneOf('unpack', 'unpack_one', 'unpack_limit')}`, markers(g), offset(), offset()),
    () => call('struct.size', structFormat(g)),
    () =>
      call(
        'struct.pack',
        structFormat(g),
        g.times(g.int(2, 4), () => g.oneOf(number(g), number(g), text(g))),
      ),
    () =>
      call(
        'struct.unpack',
        structFormat(g),
        bytes(g, () => g.oneOf(0, 1, 50, 200, 255)),
        offset(),
      ),
  )
}

const RUN_ARGUMENTS = 'return redis.call(unpack(ARGV))'
/** Few enough that EVALSHA finds some of them. */
const KNOWN = [
  'return {KEYS, ARGV}',
  "return redis.call('incr', 'script:counter')",
  "#!lua flags=no-writes\nreturn redis.pcall('get', 'script:counter')",
  "redis.call('select', 9) return redis.call('append', 'script:text', #ARGV)",
  "error('failed')",
]

const shebang = (g) =>
  g.weighted(
    [12, ''],
    [2, () => `#!lua flags=${flags(g)}\n`],
    [1, () => g.oneOf('#!lua\n', '#!js\n', '#!lua x\n', '#!lua flags=x\n')],
  )

const body = (g) =>
  g.maybe('redis.setresp(3) ', 0.3) +
  g.weighted(
    [3, () => `return ${value(g)}`],
    [8, () => `return {${libraryCall(g)}}`],
    [1, () => `error({err = ${g.oneOf(number(g), "'MY own'")}})`],
  )

const script = (g) => g.weighted([5, () => shebang(g) + body(g)], [1, () => g.oneOf(...KNOWN)])
const digest = (g) =>
  g.inAnyCase(
    createHash('sha1')
      .update(g.oneOf(...KNOWN))
      .digest('hex'),
  )
const words = (g) => [g.oneOf(0, 0, 0, 0, 0, 1, 2), g.times(g.int(0, 3), () => g.oneOf('a', 'b', 7))]

const libraryName = (g) => g.oneOf('one', 'two', 'One')
const functionName = (g) => g.oneOf('f', 'g', 'h', 'i')

function registration(g) {
  const [name, code] = [
    functionName(g),
    g.oneOf(body(g), 'return {keys, args}', 'calls = calls + 1 return calls', KNOWN[1]),
  ]
  const callback = `function(keys, args) ${code} end`
  const extras = g.options(`description = ${text(g)}`, `flags = {${flags(g).map((flag) => `'${flag}'`)}}`)
  return g.weighted(
    [4, `redis.register_function('${name}', ${callback})`],
    [12, `redis.register_function{function_name = '${name}', callback = ${callback}, ${extras.flat()}}`],
    [
      1,
      () =>
        g.oneOf(
          "redis.call('ping')",
          "redis.register_function('a-b', 1)",
          'redis.register_function{}',
          'x = 1',
        ),
    ],
  )
}

/** With one function, since Redis reports whichever clash its hash table finds first. */
const library = (g) => `#!lua name=${libraryName(g)}\nlocal calls = 0\n${registration(g)}`

const inAnyOrder = (reply) =>
  reply.type === '*'
    ? reply.items
        .map(({ raw }) => raw)
        .sort()
        .join('')
    : reply.raw

/** A mistake could put any text in a script's place, and the wording of syntax errors is Minium's own. */
const withoutSyntaxError = ({ raw }) => raw.replace(/^(-ERR Error compiling [^:]*).*/s, '$1')
const compiling = (weight, args) => ({ weight, args, check: viewedAs(withoutSyntaxError) })

const flush = { weight: 0.1, args: (g) => g.options('SYNC', 'ASYNC') }
const rarely = { weight: 0.1, args: () => [] }

export const commands = {
  eval: compiling(8, (g) => [script(g), words(g)]),
  eval_ro: compiling(1, (g) => [script(g), words(g)]),
  evalsha: (g) => [digest(g), words(g)],
  evalsha_ro: (g) => [digest(g), words(g)],
  fcall: { weight: 2, args: (g) => [g.inAnyCase(functionName(g)), words(g)] },
  fcall_ro: (g) => [functionName(g), words(g)],
  function: { weight: 0.1, args: (g) => g.maybe('BOGUS') },
  'function|delete': { weight: 0.2, args: libraryName },
  'function|dump': {
    ...rarely,
    alone: true,
    // The bytes differ, so each server restores the other's.
    async check(link, args) {
      const [fromRedis, fromMinium] = await link.same(args, ({ type, raw }) => (type === '$' ? type : raw))
      if (fromRedis.type !== '$') return
      for (const { text } of [fromRedis, fromMinium]) {
        await link.same(['FUNCTION', 'RESTORE', text, 'REPLACE'])
        await link.same(['FUNCTION', 'LIST', 'WITHCODE'], inAnyOrder)
      }
    },
  },
  'function|flush': flush,
  'function|help': help,
  'function|kill': rarely,
  'function|list': {
    weight: 0.5,
    args: (g) => g.options('WITHCODE', ['LIBRARYNAME', g.oneOf('o*', 'T?O', 'none')]),
    check: viewedAs(inAnyOrder),
  },
  'function|load': (g) => [g.maybe('REPLACE', 0.7), library(g)],
  'function|restore': {
    weight: 0.3,
    args: (g) => [payload(library(g)), g.maybe(() => g.oneOf('FLUSH', 'APPEND', 'REPLACE'))],
  },
  'function|stats': { weight: 0.3, args: () => [] },
  script: { weight: 0.1, args: (g) => g.maybe('BOGUS') },
  'script|debug': {
    ...rarely,
    alone: true,
    args: () => 'NO',
    allowed: (args) => !args.some((arg) => /^(yes|sync)$/i.test(arg)),
  },
  'script|exists': { weight: 0.5, args: (g) => g.some(() => digest(g)) },
  'script|flush': flush,
  'script|help': help,
  'script|kill': rarely,
  'script|load': compiling(0.5, script),
}

/** As FUNCTION DUMP gives a library, in version 10 and with the checksum turned off. */
function payload(source) {
  const length = String.fromCharCode(0x40 | (source.length >> 8), source.length & 255)
  return `\xf5${length}${source}\x0a${'\0'.repeat(9)}`
}

/** Spells out the Lua value of a reply, with the entries of each table sorted. */
const DESCRIBE_REPLY = `
  local function describe(value)
    if type(value) ~= 'table' then return type(value) .. ' ' .. tostring(value) end
    local parts = {}
    for key, item in pairs(value) do parts[#parts + 1] = describe(key) .. '=' .. describe(item) end
    table.sort(parts)
    return '{' .. table.concat(parts, ',') .. '}'
  end
  redis.setresp(#KEYS + 2)
  return describe(redis.pcall(unpack(ARGV)))`

const withoutClients = (frames) =>
  frames
    .filter(({ raw }) => !raw.includes('"PING"'))
    .map(({ raw }) => raw.replace(/^\+[\d.]+ \[(\d+) (?:(lua)|\S+)\]/, '+$1 $2'))
    .join('')

export const scenarios = {
  async commandsInScripts(scene) {
    const { g } = scene
    const actor = await scene.actor()
    const blocking = () => scene.command(({ blocks }) => blocks)
    const wrapped = (command) =>
      g
        .oneOf(
          ['EVAL', RUN_ARGUMENTS, 0],
          ['EVAL_RO', RUN_ARGUMENTS, 0],
          ['EVAL', DESCRIBE_REPLY, g.oneOf(0, [1, 'resp3'])],
        )
        .concat(command)
    const calls = [...scene.dataCommands(20), blocking()].map(wrapped)
    await actor.say(g.chance(0.3) ? [['MULTI'], ...calls, ['EXEC']] : calls)
  },

  async scriptOfManySlices(scene) {
    const actor = await scene.actor()
    const slow =
      "redis.call('select', 3) local n = 0 for i = 1, 1e6 do n = n + i end return redis.call('incrby', 'script:sum', n)"
    const calls = [...scene.dataCommands(2), ['EVAL', slow, 0], ...scene.dataCommands(2)]
    await actor.say(scene.g.chance(0.5) ? [['MULTI'], ...calls, ['EXEC']] : calls)
  },

  async scriptsUnderAcl(scene) {
    const { g } = scene
    const [admin, user] = [await scene.actor(), await scene.actor()]
    const rules = g.options('-@write', '-get', '-@hash', ['resetkeys', '~*1'], ['resetkeys', '%R~*'])
    await admin.say([['ACL', 'SETUSER', 'scripter', 'reset', 'on', 'nopass', '+@all', '~*', rules]])
    const checked = 'return {redis.acl_check_cmd(unpack(ARGV)), redis.pcall(unpack(ARGV))}'
    const calls = scene
      .dataCommands(8, ['string', 'hash', 'list'])
      .map((command) => ['EVAL', checked, 0, command])
    await user.say([['AUTH', 'scripter', 'x'], ...calls, ['RESET']])
    await admin.say([['ACL', 'DELUSER', 'scripter']])
  },

  async monitoredScripts(scene) {
    const [writer, watcher] = [await scene.actor(), await scene.actor()]
    await watcher.say([['MONITOR']], withoutClients)
    await writer.say(KNOWN.map((source) => flatten(['EVAL', source, words(scene.g)])))
    await watcher.say([['RESET']], withoutClients)
  },
}
