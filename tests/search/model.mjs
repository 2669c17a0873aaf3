// Random documents and queries, each query with a plain test of whether a document matches it.

const WORDS = [
  'amber',
  'ambit',
  'birch',
  'brick',
  'cedar',
  'coral',
  'delta',
  'fern',
  'kelp',
  'moss',
  'reef',
  'zinc',
]
const TAGS = ['red', 'reed', 'blue', 'green']

/** The first words are the common ones, so that lists of every length meet. */
export const wordOf = (random) => WORDS[Math.floor(random.fraction() ** 3 * WORDS.length)]
const tagOf = (random) => (random.chance(0.9) ? random.oneOf(...TAGS) : `rare${random.int(0, 200)}`)

/** Each field's value. `rising` grows with time, `level` has many ties, and no word is another's stem. */
export const FIELDS = {
  title: (random) => random.times(random.int(1, 3), () => wordOf(random)),
  body: (random) => random.times(random.int(1, 8), () => wordOf(random)),
  tags: (random) => random.times(random.int(1, 2), () => tagOf(random)),
  shelf: (random) => `shelf0000${random.int(0, 40)}`,
  level: (random) => random.int(0, 4),
  rising: (random, step) => step + random.int(0, 50),
  price: (random) => random.int(-4000, 4000) / 8,
  place: (random) => [random.int(0, 1000) / 100, random.int(0, 1000) / 100],
  vector: (random) => random.times(3, () => random.int(-100, 100)),
}
export const NUMBERS = ['level', 'rising', 'price']

export const bytesOf = (vector) => Buffer.from(new Float32Array(vector).buffer)
export const distance = (a, b) => a.reduce((sum, value, place) => sum + (value - b[place]) ** 2, 0)

function metresBetween(...points) {
  const [[x1, y1], [x2, y2]] = points.map((point) => point.map((degrees) => (degrees * Math.PI) / 180))
  const half = Math.sin((y2 - y1) / 2) ** 2 + Math.cos(y1) * Math.cos(y2) * Math.sin((x2 - x1) / 2) ** 2
  return 2 * 6372797.560856 * Math.asin(Math.sqrt(half))
}

function edits([first, ...a], [second, ...b]) {
  if (!first || !second) return a.length + b.length + Number(Boolean(first || second))
  if (first === second) return edits(a, b)
  return 1 + Math.min(edits(a, b), edits([first, ...a], b), edits(a, [second, ...b]))
}

const texts = (doc) => [doc.title ?? [], doc.body ?? []]
const anyWord = (test) => {
  const matching = new Set(WORDS.filter(test))
  return (doc) => texts(doc).some((words) => words.some((word) => matching.has(word)))
}

/** Each has its text for FT.SEARCH, its test, and its words for MINIUM.FIND if that has the like. */
export function leafOf(random, step) {
  const [word, other, tag] = [wordOf(random), wordOf(random), tagOf(random)]
  const number = random.oneOf(...NUMBERS)
  const [min, max] = random.times(2, () => FIELDS[number](random, random.int(0, step))).sort((a, b) => a - b)
  const centre = FIELDS.place(random)
  const [slop, typo] = [random.int(0, 2), `${word.slice(0, 2)}x${word.slice(3)}`]
  const follows = (gap) => (doc) =>
    texts(doc).some((words) =>
      words.some((it, at) => it === word && words.slice(at + 1, at + 2 + gap).includes(other)),
    )
  const hasWord = anyWord((it) => it === word)
  const start = word.slice(0, 2)
  return random.oneOf(
    [word, hasWord, ['TEXT', word, 0]],
    [`@title:${word}`, (doc) => doc.title?.includes(word), ['TEXT', word, 1, 'title']],
    [`${start}*`, anyWord((it) => it.startsWith(start)), ['PREFIX', start, 0]],
    [`*${word.slice(-2)}`, anyWord((it) => it.endsWith(word.slice(-2)))],
    [`*${word.slice(1, 3)}*`, anyWord((it) => it.includes(word.slice(1, 3)))],
    [`w'?${word[1]}*'`, anyWord((it) => it[1] === word[1])],
    () => [`%%${typo}%%`, anyWord((it) => edits(it, typo) <= 2)],
    [`"${word} ${other}"`, follows(0)],
    [`(${word} ${other})=>{$slop:${slop};$inorder:true}`, follows(slop)],
    [
      `@tags:{${tag}|blue}`,
      (doc) => doc.tags?.some((it) => it === tag || it === 'blue'),
      ['TAG', 'tags', 2, tag, 'blue'],
    ],
    [`@tags:{${tag}}`, (doc) => doc.tags?.includes(tag), ['TAG', 'tags', 1, tag]],
    ['@tags:{re*}', (doc) => doc.tags?.some((it) => it.startsWith('re'))],
    [
      `@${number}:[${min} ${max}]`,
      (doc) => doc[number] >= min && doc[number] <= max,
      ['RANGE', number, min, max],
    ],
    [`@${number}:[(${min} +inf]`, (doc) => doc[number] > min, ['RANGE', number, `(${min}`, '+inf']],
    [`@${number}<${max}`, (doc) => doc[number] < max, ['RANGE', number, '-inf', `(${max}`]],
    [`@${number}!=${min}`, (doc) => doc[number] !== min, ['NOT', 'NUMBER', number, 1, min]],
    [
      `@${number}==${min} | @${number}==${max}`,
      (doc) => [min, max].includes(doc[number]),
      ['NUMBER', number, 2, min, max],
    ],
    ['ismissing(@price)', (doc) => doc.price === undefined, ['MISSING', 'price']],
    [
      `@place:[${centre.join(' ')} 300 km]`,
      (doc) => doc.place && metresBetween(doc.place, centre) <= 300_000,
      ['WITHIN', 'place', ...centre, 300_000],
    ],
    ['@vector:[VECTOR_RANGE 5000 $fixed]', (doc) => doc.vector && distance(doc.vector, FIXED) <= 5000],
    [`~${word}`, () => true],
  )
}

export const FIXED = [10, -20, 30]

export function queryOf(random, step, depth = 2) {
  if (depth === 0 || random.chance(0.25)) return leafOf(random, step)
  const [[a, inA], [b, inB]] = random.times(2, () => queryOf(random, step, depth - 1))
  return random.oneOf(
    [`(${a}) (${b})`, (doc) => inA(doc) && inB(doc)],
    [`(${a}) | (${b})`, (doc) => inA(doc) || inB(doc)],
    [`(${a}) -(${b})`, (doc) => inA(doc) && !inB(doc)],
  )
}

/** BM25 of one word, for titles that weigh 2. `all` are the documents of the index. */
export function scorerOf(word, all) {
  const weighted = (doc, count) => 2 * count(doc.title ?? []) + count(doc.body ?? [])
  const lengthOf = (doc) => weighted(doc, (words) => words.length)
  const frequencyIn = (doc) => weighted(doc, (words) => words.filter((it) => it === word).length)
  const mean = all.reduce((sum, doc) => sum + lengthOf(doc), 0) / all.length
  const having = all.filter(frequencyIn).length
  const idf = Math.log(1 + (all.length - having + 0.5) / (having + 0.5))
  return (doc) =>
    (idf * frequencyIn(doc) * 2.2) / (frequencyIn(doc) + 1.2 * (0.25 + (0.75 * lengthOf(doc)) / mean))
}
