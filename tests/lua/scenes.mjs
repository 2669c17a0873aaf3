// Parts of the language that need a setting of their own: metatables, coroutines, loading, and the like.
import { numeral, quote, smallInteger } from './literals.mjs'

const OPERATORS = '+ - * / % .. == ~= < <= > >= and or'.split(' ')
const EVENTS = 'add sub mul div mod pow unm concat eq lt le len call index newindex tostring metatable'.split(
  ' ',
)

/** With no parentheses, so that the priorities decide. */
function operatorChain({ g, mistakes }) {
  const atom = () =>
    g.weighted(
      [8, () => g.int(1, 4)],
      [1, '2 ^ -y1'],
      [1, '-y1 ^ 2'],
      [2, 'y1'],
      [mistakes ? 2 : 0, () => g.oneOf("'2'", 'nil', "#'ab'", 'not y1')],
    )
  const operators = mistakes ? OPERATORS : [...'+-*/%', 'and', 'or']
  const rest = g.times(g.int(1, 6), () => ` ${g.oneOf(...operators)} ${g.oneOf('', '', '- ')}${atom()}`)
  return `try(function(y1) return ${atom()}${rest.join('')} end, ${g.int(0, 3)})`
}

function metatables(s) {
  const { g } = s
  const handler = (event) =>
    g.weighted(
      [
        10,
        () =>
          `function(...) emit('${event}', ...) return ${g.oneOf('', 'false', '0', "'r'", '1, 2', '...')} end`,
      ],
      [['index', 'newindex'].includes(event) ? 6 : 0.3, () => g.oneOf('other', "'text'", '{k = 9}')],
      [1, () => g.oneOf('rawequal', `function() error('E1', ${g.int(0, 2)}) end`)],
    )
  const fields = g
    .shuffled(EVENTS)
    .slice(0, g.int(3, 15))
    .map((event) => `__${event} = ${handler(event)}`)
  const value = () => g.oneOf('one', 'one', 'two', 'other', '2', "'s'", "'3'", 'nil')
  const use = () =>
    g.oneOf(
      () => `return ${value()} ${g.oneOf(...OPERATORS, '^')} ${value()}`,
      () => `return one ${g.oneOf('==', '~=', '<', '<=', '>', '>=')} two`,
      () => `return ${g.times(4, value).join(' .. ')}`,
      () =>
        `return ${g.oneOf('-one', '#one', 'one.k', 'one[1]', 'one(1, nil)', 'one:k(2)', 'pcall(one)', 'one.k.len == nil')}`,
      () => `one[${g.oneOf("'k'", '1', '2', 'nil')}] = ${g.oneOf('5', 'nil')} return one, other`,
      () =>
        `return ${g.oneOf('getmetatable(one) == meta', 'setmetatable(two, nil)', 'rawget(one, "k")', 'unpack(one, 1, 2)')}`,
      () => `return meta.__tostring and tostring(one), ('k1'):gsub('.', one)`,
      () => 'local list = {two, one, two} table.sort(list) return list',
      () => 'for y1 in one do return y1 end',
    )
  const uses = g.times(g.int(2, 6), () =>
    `try(function() ${use()} end)`.replace('return pcall(one)', 'try(one)'),
  )
  return `do local other = {k = 'other'}; local meta = {${fields.join(', ')}}
    local one, two = setmetatable({1}, meta), setmetatable({2}, ${g.oneOf('meta', 'meta', '{__lt = meta.__lt, __eq = meta.__eq}')})
    ${uses.join('; ')} end`
}

/** The metamethods that piccolo's opcodes lead to, some of them added after the metatable is set. */
function inheritance({ g }) {
  const logged = (event, result) => `function(...) emit('${event}', ...) return ${result} end`
  const change = () =>
    g.oneOf(
      () => `meta.__index = ${g.oneOf('base', 'base', 'nil', logged('index', g.oneOf('7', '', 'false')))}`,
      () => `meta.__newindex = ${g.oneOf('base', 'nil', 'rawset', logged('newindex', '1'))}`,
      () => `meta.__eq = ${g.oneOf('nil', logged('eq', g.oneOf('1', 'nil', 'false')))}`,
      () => `meta.__tostring = ${logged('tostring', "'shown'")}; emit(tostring(one))`,
      () => `setmetatable(two, ${g.oneOf('nil', 'meta', '{__index = one}', '{__eq = meta.__eq}')})`,
    )
  const [object, key] = [
    () => g.oneOf('one', 'two'),
    () => g.oneOf('.k', '.own', '[1]', '[2]', '[3]', '[true]'),
  ]
  const use = () =>
    g.oneOf(
      () => `emit(${object()}${key()}, ${object()} ${g.oneOf('==', '~=')} ${g.oneOf(object, 'base', '1')})`,
      () => `${object()}${g.oneOf('.k', '.own', '[true]')} = ${g.oneOf('nil', '5', () => object() + key())}`,
      () => g.oneOf('one[#one + 1] = 8', 'two[#two + 1] = one.k or 9', 'table.insert(one, 4)'),
      () => `for y1, y2 in ipairs(${object()}) do emit(y1, y2) end`,
      () => `if meta.__index == base then emit(one:get(), ('abc'):sub(one[2])) end`,
      'emit(getmetatable(one) == meta, getmetatable(base), #one, unpack(two))',
    )
  return `do local base, meta = {k = 1, 10, 2}, {}; function base:get(y1) return self.own, y1 end
    local one, two = setmetatable({own = 2, 1}, meta), setmetatable({}, meta)
    ${g.times(g.int(4, 12), () => g.oneOf(change, use, use)).join('; ')}; emit(one, two, base) end`
}

function coroutines(s) {
  const { g } = s
  const some = () => g.times(g.int(0, 3), () => g.oneOf(smallInteger(g), 'nil', "'v'")).join(', ')
  const step = () =>
    g.weighted(
      [5, () => `emit(coroutine.yield(${some()}))`],
      [2, 'for y1 = 1, 2 do local y2 = y1; later(function() emit(y2) end); y2 = coroutine.yield(y1) end'],
      [
        2,
        'local function deep(y1) if y1 == 0 then return coroutine.yield() end return y1, deep(y1 - 1) end emit(deep(3))',
      ],
      [2, 'emit(coroutine.status(co), coroutine.running() == co, (coroutine.resume(co)))'],
      [2, 'emit(coroutine.wrap(function() coroutine.yield(coroutine.status(co)) end)())'],
      [
        1,
        () =>
          g.oneOf(
            'try(coroutine.yield)',
            'for y1 in coroutine.yield do break end',
            "('a'):gsub('a', coroutine.yield)",
          ),
      ],
      [1, () => g.oneOf("error('E2')", 'error({})', 'for y1 in function() coroutine.yield() end do end')],
    )
  const body = `function(...) emit(...); ${g
    .times(g.int(0, 4), step)
    .map((it) => `do ${it.startsWith('(') ? 'local _ = ' : ''}${it} end`)
    .join(' ')} return ${some()} end`
  const resumptions = (call) => g.times(g.int(1, 5), () => call(some())).join('; ')
  const comma = (list) => list && `, ${list}`
  return g.oneOf(
    () =>
      `do local co; co = coroutine.create(${body}); ${resumptions((list) => `report(coroutine.resume(co${comma(list)})); emit(coroutine.status(co))`)} end`,
    () =>
      `do local co; local wrapped = coroutine.wrap(function(...) co = coroutine.running(); return (${body})(...) end); ${resumptions((list) => `try(wrapped${comma(list)})`)} end`,
    'for y1, y2 in coroutine.wrap(function() for y1 = 1, 3 do coroutine.yield(y1, y1 > 1) end end) do emit(y1, y2) end',
  )
}

/** Keys come and go while the table is walked, and between walks. */
function walks(s) {
  const { g } = s
  const key = g.oneOf('y1', "'k' .. y1", 'y1 * 2', 'y1 + 0.5', "y1 % 2 == 0 and y1 or 'k' .. y1")
  const fill = () =>
    `for y1 = ${g.oneOf(`1, ${g.int(0, 40)}`, `${g.int(0, 40)}, 1, -1`)} do bag[${key}] = ${g.oneOf('y1', 'y1', 'y1 % 3 > 0 and y1 or nil')} end`
  const walk = () =>
    `for y1, y2 in ${g.oneOf('pairs(bag)', 'next, bag')} do sum = sum + y2; if y2 % ${g.int(1, 3)} == 0 then bag[y1] = ${g.oneOf('nil', 'y2 + 1')} end end`
  return `do local bag, sum = {}, 0; ${g.times(g.int(2, 6), () => g.oneOf(fill, walk)).join('; ')}; emit(bag, sum, next(bag) == nil) end`
}

function objects(s) {
  const { g } = s
  const name = g.oneOf('add', 'find', 'len')
  return `do local box = {inner = {total = 0}}
    function box.inner:${name}(y1, y2) self.total = self.total + 1; emit(y1, y2); return self end
    function box.inner.twice(y1) return y1, y1 end
    emit(box.inner:${name}${g.oneOf('(1)', "'s'", '{2}', '[[l]]')}:${name}().total, box.inner.twice${g.oneOf('(3)', '"t"', '()')}) end`
}

/** Functions that call only the library keep no count of depth. KEYS and ARGV look like libraries. */
function leaves({ g }) {
  const source = g.oneOf('ipairs(y1)', 'ipairs(y1, 1)', 'pairs(y1)', 'ipairs(y1), 1', 'next, y1')
  const term = g.oneOf('y3', 'math.abs(y3)', '#tostring(y3)', "select('#', y2, y3)", '(y4 or 1)')
  const name = g.oneOf('scratch.total', 'KEYS.total', 'ARGV.total')
  return `function ${name}(y1, y4) local sum = 0; for y2, y3 in ${source} do sum = sum + ${term} % 7 end return sum, y4 end
    emit(1, 2, 3); emit(${name}({${g.times(g.int(0, 4), () => smallInteger(g))}}))`
}

function errors({ g }) {
  const raised = g.oneOf("'E3'", "'E3'", "'E3'", '{code = 1}', "{err = 'E4'}", 'nil', 'true')
  const level = g.oneOf('', '', ', 0', ', 1', ', 2', ', 3')
  const failing = `function() local function y1()\nerror(${raised}${level}) end\nlocal function y2()\ny1() end\ny2() end`
  return g.oneOf(
    `try(${failing})`,
    `report(xpcall(${failing}, function(y1) emit(y1) return ${g.oneOf('y1', '1, 2', '')} end))`,
    'report(xpcall(function(...) return 1, ... end, type, 2))',
    `try(function() for y1 = ${g.times(3, () => g.oneOf(smallInteger(g), '0/0', '1/0', '-1/0', '0', numeral(g))).join(', ')} do emit(y1) if spent() or y1 ~= 1 then break end end end)`,
    'do local function down(y1) if y1 > 0 then return down(y1 - 1) end return y1 end emit(down(300)) end',
  )
}

const TOKENS =
  `a b = = , , ; ( ) { } [ ] . : .. ... + - not # 1 1..2 0x 1e 'a' "\\300" [[x]] [=[ --[[ ' ~ != local function end end
  if then else elseif for in do while repeat until return break nil goto \\n`.split(/\s+/)
const SOUND = [
  'local a , b = ... return a + 1 , { b ; [ 1 ] = 2 , c = 3 }',
  'for a = 1 , 2 do if a then break elseif b then a ( ) else a . b : c { } end end',
  "function a . b : c ( a , ... ) repeat local b until b return ( ... ) 'a' end",
  'while not a do a , b [ 1 ] = # a .. - b end for a , b in a do end',
]

/** Only whether it compiles counts. */
function syntax({ g }) {
  const tokens = g.oneOf(...SOUND).split(' ')
  for (let i = g.int(0, 2); i > 0; i--)
    tokens.splice(g.int(0, tokens.length), g.int(0, 1), ...g.times(g.int(0, 1), () => g.oneOf(...TOKENS)))
  return `emit(loadstring(${quote(g, tokens.join(' ').replaceAll('\\n', '\n'))}) ~= nil)`
}

const globals = ({ g }) =>
  `try(function() ${g.oneOf(
    'unknown = 1',
    'return unknown',
    'string.x = 1',
    'rawset(_G, 1, 1)',
    'table.insert(math, 1)',
    'setmetatable(bit, {})',
    "getmetatable('').__index = nil",
    "return _G._G.type(_VERSION), _VERSION, rawget(_G, 'print'), math.pi, math.huge, string.absent",
    "return getmetatable('').__index == string, ('x').len == string.len, ('x')[1]",
    "return type(collectgarbage('count')), type(gcinfo()), os.clock() <= os.clock(),  collectgarbage()",
    "return loadstring('return ..., 1')(2, 3)",
    "return loadstring('error(\"E5\")', '=name')()",
    "local y1 = {'return ', '4', '2'} return load(function() return table.remove(y1, 1) end)()",
  )} end)`

/**
 * Tables and functions that nothing else refers to, so that the compiler can know their types. Now and then a value
 * of another type gets in, directly or under a second name, and must meet a check.
 */
function knownTypes({ g }) {
  const usual = g.oneOf('3', '3', "'ab'", '{k = 1}', 'type')
  const odd = () => g.oneOf('nil', 'nil', 'false', 'true', '2', "'4'", "' 5 '", "'x'", '{}', 'math', 'type')
  const value = () => g.weighted([5, usual], [1, odd])
  // Items are only ever appended, so that the list gets no holes.
  const field = () => g.oneOf('.k', '.other', "['k' .. '']")
  const key = () => g.oneOf(field, field, '[1]', '[2]')
  const change = () =>
    g.weighted(
      [3, () => `box${field()} = ${value()}`],
      [2, () => `table.insert(box, ${g.oneOf(value, () => `same(${value()})`)})`],
      [1, () => `box[#box + 1] = ${value()}`],
      [2, () => `held = ${value()}`],
      [2, () => `same(${g.oneOf('', value, value, 'unpack{}')})`],
      [
        0.5,
        () =>
          `do local second = ${g.oneOf('box', '(box)', 'box or 1', '({box})[1]', 'same(box)', 'select(2, pairs(box))')}; second${field()} = ${odd()} end`,
      ],
      [0.3, () => `rawset(box, 'k', ${odd()})`],
      [0.3, () => `try(same, ${odd()})`],
      [0.2, () => `same = function() return ${odd()} end`],
    )
  const operand = () =>
    g.oneOf(
      () => `box${key()}`,
      'held',
      'item',
      () => `same(${value()})`,
      "tonumber('7')",
      "tonumber('')",
      `(${usual})`,
    )
  const use = () =>
    g.oneOf(
      () => `return ${operand()} ${g.oneOf(...OPERATORS)} ${operand()}`,
      () => `return ${g.oneOf('-', '#', 'not ')}${operand()}`,
      () => `return ${operand()}${g.oneOf('.k', '[1]', '(1)', ':len()', ':sub(2)', ':k()')}`,
      () => `local y1 = ${operand()}; y1${field()} = 1; y1[#y1 + 1] = 2`,
    )
  const loop = g.oneOf('for _, item in ipairs(box) do', `do local item = ${value()}`)
  return `try(function() local box, held = {${value()}, k = ${value()}}, ${value()}
    local function same(y1) ${g.oneOf('return y1', 'return y1', 'if y1 then return y1 end')} end
    ${g.times(g.int(0, 4), change).join('; ')}
    ${loop} ${g.times(g.int(2, 5), () => `try(function() ${use()} end)`).join('; ')} end end)`
}

/** A program without mistakes stays clear of what would leave the compiler knowing little. */
export function scene(s) {
  const opaque = s.mistakes ? [metatables, metatables, metatables, syntax, globals] : []
  const typed = [knownTypes, knownTypes, knownTypes]
  const all = [inheritance, operatorChain, coroutines, walks, objects, leaves, errors, ...typed, ...opaque]
  return all[s.g.int(0, all.length - 1)](s)
}
