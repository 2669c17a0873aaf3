// The sets here are small, so Redis finds nearly all that is nearest. tests/vector-sets.test.mjs compares large ones.
import { checkPicks, isNullOrError, viewedAs } from '../checks.mjs'
import { Difference } from '../link.mjs'

/** What each key of the family is usually made with. From 16 dimensions on, REDUCE rounds in another order. */
const SETTINGS = {
  'vectors:1': { dimensions: 3, options: [] },
  'vectors:2': { dimensions: 9, options: ['NOQUANT', 'M', 8], reduce: ['REDUCE', 5] },
  'vectors:3': { dimensions: 13, options: ['BIN'] },
}
const ATTRIBUTES = [
  '{"n":1,"s":"hello","list":[1,"a",null]}',
  '{"o":{"n":"}"},"n":-2.5,"s":"5","list":[]}',
  '{"s":"a\\nb","n":true,"z":null,"list":[[1],2]}',
  '{"n":7,"s":"", "list":"hello"',
  'no JSON',
]
const OPERANDS = '.n .n .s .list .z .o 0 1 -2.5 7 1e1 "5" "ell" \'a\' "" null [1,"a"] []'.split(' ')
const OPERATORS = 'and or && || == != < <= > >= in + - * / % **'.split(' ')
const NOISE = [...OPERANDS, ...OPERATORS, ...'()[],."\\!=e#', 'not', 'true']
const SCORE_TOLERANCE = 1e-6

const hasWord = (args, word) => args.some((arg) => arg.toUpperCase() === word)
const key = (g) => g.key('vectors')
const element = (g) => (g.chance(0.9) ? `e${g.int(1, 12)}` : g.value())
const keyAndElement = (g) => [key(g), element(g)]
const bound = (g, end) => g.oneOf(end, end, `[${element(g)}`, `(${element(g)}`)

function vector(g, name) {
  const length = g.chance(0.95) ? (SETTINGS[name]?.dimensions ?? 2) : g.int(1, 6)
  const numbers = g.times(length, () => g.oneOf(g.int(-3, 3), g.fraction() * 8 - 4, g.fraction() - 0.5))
  if (g.chance(0.7)) return ['VALUES', length, numbers]
  return ['FP32', Buffer.from(Float32Array.from(numbers).buffer).toString('latin1')]
}

function addition(g, name = key(g)) {
  const { reduce = [], options = [] } = g.chance(0.95) ? (SETTINGS[name] ?? {}) : SETTINGS['vectors:2']
  const attributes = g.maybe(() => ['SETATTR', g.oneOf(...ATTRIBUTES)], 0.7)
  return [name, reduce, vector(g, name), element(g), options, attributes]
}

function expression(g, depth = 2) {
  if (depth === 0 || g.chance(0.2)) return g.oneOf(...OPERANDS)
  const [a, b] = g.times(2, () => expression(g, depth - 1))
  const space = g.oneOf(' ', ' ', '')
  return g.oneOf(`not ${a}`, `( ${a} )`, ...g.times(5, () => [a, g.oneOf(...OPERATORS), b].join(space)))
}

const filter = (g) =>
  g.chance(0.85) ? expression(g) : g.times(g.int(1, 5), () => g.oneOf(...NOISE)).join('')

/** Redis makes NaN of a vector that is not finite, and a new element's empty attributes count there. */
function isComparable([, , ...words]) {
  const isHuge = (word) => /inf/i.test(word) || Math.abs(Number(word)) > 1e17
  const isHugeBlob = (word) => {
    const floats = new Float32Array(Uint8Array.from(Buffer.from(word, 'latin1')).buffer, 0, word.length >> 2)
    return floats.some((it) => !(Math.abs(it) < 1e17))
  }
  const follows = (name, at) => words[at - 1]?.toUpperCase() === name
  return !words.some(
    (word, at) =>
      isHuge(word) || (follows('FP32', at) && isHugeBlob(word)) || (follows('SETATTR', at) && !word),
  )
}

/** The rows of a reply of VSIM, as arrays of a name and its details. */
function rowsOf(reply, args) {
  const width = 1 + ['WITHSCORES', 'WITHATTRIBS'].filter((it) => hasWord(args, it)).length
  const leaves = reply.items.flatMap((item) => item.items ?? item)
  return Array.from({ length: leaves.length / width }, (_, at) => leaves.slice(at * width, (at + 1) * width))
}

/** Redis's exact answer decides. Scores may differ by rounding, and elements that tie may come in any order. */
async function checkSimilar(link, args) {
  const outline = (reply) => (reply.items ? `${reply.type}${reply.items.length}` : reply.raw)
  const exactArgs = [...args, 'TRUTH', 'WITHSCORES', 'WITHATTRIBS', 'COUNT', '1000000']
  const [want, got] = await link.both(args)
  if (isNullOrError(want) || isNullOrError(got) || got.items.length + want.items.length === 0) {
    if (want.raw !== got.raw) throw new Difference(args, want.raw, got.raw)
    return
  }
  const [exact, all] = await link.same(exactArgs, outline)
  const [wanted, gotten] = [exact, all].map((reply) => rowsOf(reply, exactArgs))
  const byName = new Map(wanted.map((row) => [row[0].text, row]))
  const isNear = (a, b) => Math.abs(a?.text - b?.text) <= SCORE_TOLERANCE
  const isInPlace = ([name], at) => isNear(byName.get(name.text)?.[1], wanted[at]?.[1])
  const isRight = ([name, score, attributes], at) =>
    isInPlace([name], at) && isNear(score, wanted[at][1]) && attributes.raw === byName.get(name.text)[2].raw
  if (!gotten.every(isRight)) throw new Difference(exactArgs, exact.raw, all.raw)
  const isAsLong = got.type === want.type && got.items.length >= want.items.length
  if (!isAsLong || !rowsOf(got, args).every(isInPlace)) throw new Difference(args, want.raw, got.raw)
}

/** The figures after `size` describe the server's own graph, apart from the count of attributes. */
const infoView = (reply) => reply.raw.replace(/(max-level|uid)\r\n:\d+/g, '$1')

const READ_ALL = `local all = {}
for _, name in ipairs(redis.call('VRANGE', KEYS[1], '-', '+')) do
  all[#all + 1] = {name, redis.call('VEMB', KEYS[1], name, 'RAW'), redis.call('VGETATTR', KEYS[1], name)}
end
return all`

export const weight = 0.5

export const families = { vectors: (g) => ['VADD', addition(g, `vectors:${g.int(1, 3)}`)] }

export const readers = { vectorset: { args: (name) => ['EVAL_RO', READ_ALL, 1, name] } }

const generators = {
  vadd: {
    weight: 8,
    args: (g) => [addition(g), g.maybe(() => g.oneOf('CAS', ['EF', g.integer(50, 300)], 'Q8'), 0.15)],
    // Under CAS, Redis leaves the attributes out of its count.
    allowed: (args) => isComparable(args) && !(hasWord(args, 'CAS') && hasWord(args, 'SETATTR')),
  },
  vcard: { args: (g) => [key(g)] },
  vdim: { args: (g) => [key(g)] },
  vemb: { weight: 2, args: (g) => [keyAndElement(g), g.maybe('RAW')] },
  vgetattr: { args: keyAndElement },
  vinfo: { args: (g) => [key(g)], check: viewedAs(infoView) },
  vismember: { args: keyAndElement },
  vlinks: {
    args: (g) => [keyAndElement(g), g.maybe('WITHSCORES')],
    check: viewedAs((reply) => reply.items?.at(-1).type ?? reply.raw),
  },
  vrandmember: {
    args: (g) => [key(g), g.maybe(() => g.integer(-6, 15))],
    allowed: ([, , count]) => !(Number(count) < -5000),
    check: (link, args) => checkPicks(link, args, ['VRANGE', args[1] ?? '', '-', '+']),
  },
  vrange: { args: (g) => [key(g), bound(g, '-'), bound(g, '+'), g.maybe(() => g.integer(-1, 5))] },
  vrem: { args: keyAndElement },
  vsetattr: { args: (g) => [keyAndElement(g), g.oneOf('', ...ATTRIBUTES)] },
  vsim: {
    weight: 8,
    alone: true,
    args(g) {
      const name = key(g)
      const options = g.options(
        'WITHSCORES',
        'WITHATTRIBS',
        g.oneOf('TRUTH', 'NOTHREAD'),
        () => ['COUNT', g.integer(0, 12)],
        () => ['EF', g.integer(100, 200)],
        () => ['EPSILON', g.fraction()],
        () => ['FILTER-EF', g.integer(500, 900)],
      )
      const target = g.chance(0.4) ? ['ELE', element(g)] : vector(g, name)
      return [name, target, options, g.maybe(() => ['FILTER', filter(g)])]
    },
    allowed: isComparable,
    check: checkSimilar,
  },
}

/** They stay out of scenes. Redis gives them no ACL category, and a write that changes nothing still breaks a WATCH. */
export const commands = Object.fromEntries(
  Object.entries(generators).map(([name, generator]) => [name, { ...generator, isExact: false }]),
)
