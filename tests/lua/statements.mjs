// Statements of every kind. Loops are short and functions call only earlier ones, so a program ends.
import { TYPES } from './expressions.mjs'
import { libraryUse } from './libraries.mjs'
import { smallInteger } from './literals.mjs'
import { scene } from './scenes.mjs'

const COMMENTS = ['-- note\n', '--[[ a\nb ]]', '--[==[ ]] ]==]', '--[ x\n', '--\r\n']

export function block(s, depth) {
  const { g } = s
  const all = g.times(g.int(1, 3), () => statement(s, depth))
  if (s.isInLoop && g.chance(0.2)) all.push(`if ${s.of('boolean')} then break end`)
  if (s.results && g.chance(0.1)) all.push(`if ${s.of('boolean')} then ${giveBack(s)} end`)
  return all.join(`;${g.oneOf(' ', '\n')}`)
}

const nested = (s, depth, changes) => block(s.inner(changes), depth - 1)

function giveBack(s) {
  const tail = s.results.length === 1 && s.g.chance(0.4) && s.call(s.results[0], 1)
  return `return ${tail || s.results.map((type) => s.of(type)).join(', ')}`
}

/** Values that may be of any number, of which the last may expand. */
function values(s) {
  const { g } = s
  const last = g.oneOf([], [], s.hasVarargs ? ['...'] : [], () => s.call(undefined, 1) ?? [])
  return [g.times(g.int(1, 3), () => s.any(2)), last].flat().join(', ')
}

function declaration(s) {
  const { g } = s
  const types = g.times(g.oneOf(1, 1, 2, 3), () => g.oneOf(...TYPES))
  const given = [...types, ...g.oneOf([], [], ['number'])].map((type) => s.of(type))
  return `local ${types.map((type) => s.declare(type)).join(', ')} = ${given.join(', ')}`
}

function looseDeclaration(s) {
  const names = ['y1', 'y2', 'y3', 'y4'].slice(s.g.int(0, 3)).join(', ')
  return `local ${names}${s.g.chance(0.9) ? ` = ${values(s)}` : ''}; emit(${names})`
}

function assignment(s) {
  const { g } = s
  const pair = () => {
    const { name, type } = s.find(g.oneOf(...TYPES)) ?? {}
    if (!name) return ['scratch.x', s.any()]
    if (type === 'record' && g.chance(0.8)) return [name + s.field(), g.oneOf('nil', () => s.of('number'))]
    // In a loop, these two could double again and again.
    if (type === 'string') return [name, `(${s.of(type)}):sub(1, 40)`]
    return [name, s.of(type, type === 'list' ? 0 : 2)]
  }
  const pairs = g.times(g.oneOf(1, 1, 1, 2, 3), pair)
  return [0, 1].map((side) => pairs.map((both) => both[side]).join(', ')).join(' = ')
}

function listChange(s) {
  const list = s.find('list')?.name
  if (!list) return declaration(s)
  const item = s.of('number', 0)
  return s.g.oneOf(
    `if #${list} < 12 then ${list}[#${list} + 1] = ${item} end`,
    `if #${list} < 12 then table.insert(${list}, ${s.g.oneOf('', '1, ')}${item}) end`,
    `if ${list}[2] then ${list}[1], ${list}[2] = ${list}[2], ${item} end`,
    `emit(table.remove(${list}${s.g.oneOf('', ', 1', ', 2')}))`,
    `${list}[#${list}] = nil`,
  )
}

function definition(s, depth) {
  const { g } = s
  const types = (least) => g.times(g.int(least, 3), () => g.oneOf(...TYPES))
  const [parameters, results, hasVarargs] = [types(0), types(1), g.chance(0.4)]
  // Until its body is written, nothing may call it.
  const name = s.declare('unfinished')
  const inner = s.inner({ results, hasVarargs, isInLoop: false })
  const names = [
    ...parameters.map((type) => inner.declare(type)),
    ...(hasVarargs ? ['...'] : g.oneOf([], ['extra'])),
  ]
  const first = names.includes('extra') ? 'emit(extra); ' : hasVarargs && g.chance(0.2) ? 'emit(arg); ' : ''
  const rest = `(${names.join(', ')}) ${first}${block(inner, depth - 1)}; ${giveBack(inner)} end`
  Object.assign(s.variables.at(-1), { type: 'function', parameters, results })
  return (
    g.oneOf(`local function ${name}`, `local ${name} = function`, `local ${name}; function ${name}`) + rest
  )
}

function loop(s, depth) {
  const { g } = s
  const inner = s.inner({ isInLoop: true })
  const body = () => block(inner, depth - 1)
  const bound = () =>
    g.oneOf(smallInteger(g), '2.5', () => `${s.operand('number', 0)} % 4`, g.chance(s.mistakes) ? "'3'" : '1')
  const step = () =>
    g.oneOf('', '', ', 2', ', -1', ', -2.5', ', 0.7', () => `, ${s.of('boolean', 1)} and 3 or -3`)
  return g.oneOf(
    () => {
      const range = `${bound()}, ${bound()}${step()}`
      return `for ${inner.declare('number')} = ${range} do ${body()} end`
    },
    () => {
      const source = g
        .oneOf('ipairs(@)', 'ipairs(@)', 'ipairs(@, 1)', 'unpack{ipairs(@)}')
        .replace('@', () => s.of('list', 1))
      const names = g.times(g.int(1, 2), () => inner.declare('number'))
      return `for ${names.join(', ')} in ${source} do if spent() then break end ${body()} end`
    },
    () => `do local left = 3; while left > 0 and ${s.of('boolean')} do left = left - 1; ${body()} end end`,
    () => `do local left = 3; repeat left = left - 1; ${body()} until left < 1 or ${inner.of('boolean')} end`,
  )
}

function choice(s, depth) {
  const branches = s.g.times(
    s.g.int(1, 3),
    () => `if ${s.g.chance(0.8) ? s.of('boolean') : s.any()} then ${nested(s, depth)} `,
  )
  return `${branches.join('else')}${s.g.oneOf('', () => `else ${nested(s, depth)} `)}end`
}

/** What it captures is read when the program ends, long after the variables have left their scope. */
function capture(s) {
  const inner = s.inner({ hasVarargs: false })
  return `later(function() ${assignment(inner)}; emit(${values(inner)}) end)`
}

function protectedBlock(s, depth) {
  const changes = { hasVarargs: false, isInLoop: false, results: undefined }
  const end = s.g.oneOf('', '', `; error('E${s.g.int(1, 9)}')`, '; error({1})', '; return 1, nil')
  return `try(function() ${nested(s, depth, changes)}${end} end)`
}

export function statement(s, depth) {
  const { g } = s
  const deep = depth > 0 ? 1 : 0
  return g.weighted(
    [6, () => declaration(s)],
    [1, () => looseDeclaration(s)],
    [6, () => assignment(s)],
    [2, () => listChange(s)],
    [5, () => `emit(${values(s)})`],
    [2, () => s.call(undefined, 1) ?? declaration(s)],
    [1, () => capture(s)],
    [0.5, () => g.oneOf(...COMMENTS) + statement(s, depth)],
    [5, () => libraryUse(s)],
    [1, () => scene(s)],
    [4 * deep, () => definition(s, depth)],
    [3 * deep, () => loop(s, depth)],
    [3 * deep, () => choice(s, depth)],
    [0.5 * deep, () => `do ${nested(s, depth)} end`],
    [(s.mistakes > 0 ? 8 : 1) * deep, () => protectedBlock(s, depth)],
  )
}
