// Calls of every function of every library, with sound arguments and with others.
import { json, numeral, numericText, pattern, quote, smallInteger, text } from './literals.mjs'

const EXTREMES = '2^31 -2^31 2^31-1 2^32+1 2^53 2^63 -2^63 2^64 1/0 -1/0 1.5 -0.5 255 256'.split(' ')

/** A kind of argument for each letter. */
const ARGUMENTS = {
  s: (s) => s.operand('string', 1),
  n: (s) => s.g.weighted([4, () => s.operand('number', 1)], [1, () => s.g.oneOf(...EXTREMES)]),
  i: (s) => s.g.weighted([12, () => smallInteger(s.g)], [1, () => s.g.oneOf('nil', "'2'", ...EXTREMES)]),
  k: (s) => smallInteger(s.g),
  N: (s) => s.g.oneOf(s.of('number'), 'nil', 'false', ...EXTREMES),
  b: (s) => String(s.g.int(-1, 260)),
  a: (s) => s.any(),
  l: (s) => s.of('list', 1),
  r: (s) => s.of('record', 1),
  t: (s) => numericText(s.g),
  p: (s) => quote(s.g, pattern(s.g)),
  B: (s) => s.g.oneOf('2', '8', '10', '16', '36', '1', '37', 'nil'),
  R: (s) =>
    s.g.oneOf(
      () => quote(s.g, s.g.oneOf('', '-', '%0%0', '<%1>', '%2%1', '%%', '%', '%a', '%3')),
      () => s.g.oneOf('7', "{a = 'A', b = false, [1] = 2, ab = {}}", 'string.upper', 'true'),
      () => `function(...) emit(...) return ${s.g.oneOf('', 'false', '1.5', "'x', 'y'", '...', '{}')} end`,
    ),
}

/** Functions with their arguments, of which those after `/` may be left out. */
const SIGNATURES = `
  string.byte:s/ii string.char:/bbb string.find:sp/ia string.find:ss/ia string.match:sp/i string.gsub:spR/i
  string.find:sp string.match:sp string.gsub:spR string.gsub:spR
  string.len:s string.lower:s string.upper:s string.reverse:s string.rep:sk string.sub:si/i
  table.concat:l/sii table.getn:l table.maxn:r table.setn:lk unpack:l/kk select:i/aaa
  assert:a/sa type:a tonumber:t/B tonumber:n/B tonumber:a tostring:N rawequal:aa rawget:ra rawset:r
  math.abs:n math.ceil:n math.floor:n math.sqrt:n math.fmod:nn math.mod:nn math.modf:n math.frexp:n
  math.ldexp:ni math.ldexp:nn math.deg:n math.rad:n math.max:n/nn math.min:n/nn math.random:/ii math.randomseed:n
  bit.tobit:n bit.bnot:n bit.bswap:n bit.band:n/nn bit.bor:n/nn bit.bxor:n/nn bit.lshift:ni bit.rshift:ni
  bit.arshift:ni bit.rol:ni bit.ror:ni bit.tohex:n/i`
  .trim()
  .split(/\s+/)

function plainCall(s) {
  const { g } = s
  const [name, needed, optional = ''] = g.oneOf(...SIGNATURES).split(/[:/]/)
  const kinds = needed + optional.slice(0, g.int(0, optional.length))
  const given = [...kinds].map((kind) => ARGUMENTS[kind](s)).slice(0, g.chance(0.03) ? -1 : undefined)
  return `try(${[name, ...given].join(', ')})`
}

/** The last digits of these depend on the C library. */
function inexactMath(s) {
  const { g } = s
  const name = g.oneOf(...'acos asin atan atan2 cos cosh exp log log10 pow sin sinh tan tanh'.split(' '))
  const given = g.times(2, () => g.oneOf('', '-') + numeral(g))
  return `emit((string.format('%.9g', math.${name}(${given.join(', ')})):gsub('-nan', 'nan')))`
}

function format(s) {
  const { g } = s
  const given = []
  const directive = () => {
    const conversion = g.weighted([40, () => g.oneOf(...'ddiuoxXceEffgGssq')], [1, () => g.oneOf(...'aFl*')])
    given.push(ARGUMENTS['sq'.includes(conversion) ? g.oneOf(...'sssn') : 'n'](s))
    const flags = g.times(g.weighted([20, 0], [10, 1], [10, 2], [1, 6]), () => g.oneOf(...'-+ #0')).join('')
    const size = () => g.weighted([30, () => g.int(0, 18)], [2, 99], [0.3, 100])
    return `%${flags}${g.oneOf('', size)}${g.oneOf('', '', '.', () => `.${size()}`)}${conversion}`
  }
  const template = g
    .times(g.int(1, 3), () => g.weighted([6, directive], [1, '%%'], [1, () => text(g)]))
    .join('')
  return `try(${['string.format', quote(g, template), ...given].join(', ')})`
}

function eachMatch(s) {
  const source = `string.${s.g.oneOf('gmatch', 'gfind')}(${ARGUMENTS.s(s)}, ${ARGUMENTS.p(s)})`
  return `try(function(${s.hasVarargs ? '...' : ''}) for y1, y2 in ${source} do emit(y1, y2) end end${s.hasVarargs ? ', ...' : ''})`
}

function tableUse(s) {
  const { g } = s
  const keys = g.times(g.oneOf(0, 1, 2, 3, 4, 7, 25), () => g.int(0, 5))
  const tagged = `{${keys.map((key, i) => key + i / 100).join(', ')}}`
  const order = g.oneOf('y1 - y1 % 1 < y2 - y2 % 1', 'y1 > y2', 'y1 - y1 % 1 <= y2 - y2 % 1', 'true', 'nil')
  const visitor = `function(y1, y2) emit(y1, y2) if y1 == ${g.int(1, 5)} then return y2, 0 end end`
  const [list, use] = g.oneOf(
    [tagged, `table.sort, copy, function(y1, y2) return ${order} end`],
    [tagged, 'table.sort, copy, function(y1, y2) emit(y1, y2) return y1 < y2 end'],
    () => [
      `{${g.times(g.int(0, 9), () => `${s.operand('string', 0)} or ''`).join(', ')}}`,
      'table.sort, copy',
    ],
    () => [`{unpack(${s.of('list')})}`, 'table.sort, copy'],
    [tagged, `table.insert, copy, ${g.oneOf('', `${smallInteger(g)}, `, '1, 2, ')}'new'`],
    [tagged, `table.remove, copy, ${ARGUMENTS.i(s)}`],
    [tagged, `table.${g.oneOf('foreach', 'foreachi')}, copy, ${visitor}`],
    [tagged, `next, copy, ${g.oneOf('nil', Math.min(keys.length, 2), "'absent'")}`],
    [tagged, `rawset, copy, ${g.oneOf('nil', '0/0', '1', "'k'")}, 5`],
  )
  return `do local copy = ${list}; try(${use}); emit(copy) end`
}

/** Data with at most one key in each table that is not a list, so that its encoding has one order. */
function data(s, depth = 0) {
  const { g } = s
  const inner = () => data(s, depth + 1)
  return g.weighted(
    [6, () => s.of(g.oneOf('number', 'string', 'boolean'), 1)],
    [1, () => g.oneOf('cjson.null', '{}', '{}', 'type', ...EXTREMES)],
    [depth < 3 ? 3 : 0, () => `{${g.times(g.int(1, 3), inner).join(', ')}}`],
    [
      depth < 3 ? 3 : 0,
      () => `{[ ${g.oneOf(quote(g, text(g)), g.int(-1, 12), '1.5', 'true')}] = ${inner()}}`,
    ],
  )
}

const SWITCHES = ['true', 'false', "'on'", "'off'", "'null'", 'nil', '1']
const JSON_SETTINGS = {
  decode_array_with_array_mt: (g) => g.oneOf(...SWITCHES),
  decode_invalid_numbers: (g) => g.oneOf(...SWITCHES),
  decode_max_depth: (g) => g.int(0, 3),
  encode_invalid_numbers: (g) => g.oneOf(...SWITCHES),
  encode_keep_buffer: (g) => g.oneOf(...SWITCHES, '1, 2'),
  encode_max_depth: (g) => g.int(0, 3),
  encode_number_precision: (g) => g.int(0, 15),
  encode_sparse_array: (g) =>
    [g.oneOf(...SWITCHES), g.int(-1, 4), g.int(0, 12)].slice(0, g.int(0, 3)).join(', '),
}

function jsonUse(s) {
  const { g } = s
  const uses = (library) =>
    `try(${library}.encode, ${data(s)}); try(${library}.decode, ${quote(g, json(g))}); ` +
    `try(function() return ${library}.encode(${library}.decode('[[], {}, [{"a": []}]]')) end)`
  if (!s.mistakes) return uses('cjson')
  const settings = g.shuffled(Object.entries(JSON_SETTINGS)).slice(0, 3)
  const calls = settings.map(
    ([name, value]) => `try(${[`own.${name}`, value(g)].filter((it) => it !== '').join(', ')})`,
  )
  return `do local own = cjson.new(); ${calls.join('; ')}; ${uses('own')} end`
}

function messagePackUse(s) {
  const { g } = s
  const packed = `cmsgpack.pack(${g.times(g.int(1, 3), () => data(s)).join(', ')})`
  const reader = g.oneOf(
    'unpack, packed',
    `unpack_one, packed, ${g.int(0, 2)}`,
    `unpack_limit, packed, ${g.int(0, 3)}`,
  )
  const cut = g.weighted([5, ''], [1, ':sub(1, -2)'], [1, ':sub(2)'])
  return `do local packed = ${packed}${cut}; emit(packed); try(cmsgpack.${reader}) end`
}

function structUse(s) {
  const { g } = s
  const given = []
  const taking = (kind, ...codes) => {
    const argument = ARGUMENTS[kind](s)
    // The sign of NaN depends on the machine, and packing would show it.
    given.push(kind === 'n' ? `(function(n) return n == n and n or 0 end)(${argument})` : argument)
    return g.oneOf(...codes)
  }
  const code = () =>
    g.weighted(
      [6, () => taking('n', ...'bBhHlLTiIfd', 'i2', 'I3', 'i8', 'I1')],
      [2, () => taking('s', 's', 'c', 'c3', 'c0')],
      [3, () => g.oneOf('<', '>', '!', '!4', 'x', ' ', '=')],
    )
  const layout = `'${g.times(g.int(1, 4), code).join('')}'`
  const reading = `try(struct.unpack, ${layout}, packed, ${g.oneOf('nil', 'nil', '1', '2')})`
  return `do local ok, packed = pcall(${['struct.pack', layout, ...given].join(', ')}); try(struct.size, ${layout}); emit(ok); if ok then emit(packed); ${reading} end end`
}

function redisUse(s) {
  const { g } = s
  const [caller, word] = [g.oneOf('redis.call', 'redis.pcall'), ARGUMENTS[g.oneOf(...'ssna')](s)]
  return g.oneOf(
    "emit(redis.call('incr', 'count'))",
    `try(${caller}, 'rpush', 'list', ${word}); emit(redis.call('lrange', 'list', -2, -1))`,
    `try(${caller}, ${g.oneOf("'incrby', 'count'", "'get'", "'hget', 'list'", "'echo'")}, ${word})`,
    `try(redis.${g.oneOf('sha1hex', 'status_reply', 'error_reply')}, ${word})`,
    `redis.setresp(${g.int(2, 3)}); emit(redis.call('get', 'absent'), redis.call('hgetall', 'absent'))`,
  )
}

export const libraryUse = (s) =>
  s.g.weighted(
    [14, () => plainCall(s)],
    [1, () => inexactMath(s)],
    [3, () => format(s)],
    [1, () => eachMatch(s)],
    [3, () => tableUse(s)],
    [3, () => jsonUse(s)],
    [1, () => messagePackUse(s)],
    [1, () => structUse(s)],
    [3, () => redisUse(s)],
  )
