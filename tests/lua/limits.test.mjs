// Scripts that ask too much of the language get an error, and the store goes on.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openFor } from '../support/stores.mjs'

const MEMORY = /more memory than its limit/
const WORK = /too much work|more work than its limit/
const TEXT = "local s = ('a'):rep(2^20) "
const nest = (open, inner, close, depth) => open.repeat(depth) + inner + close.repeat(depth)

const REFUSED = {
  'string.rep': ["return ('abcd'):rep(2^31 - 1)", MEMORY],
  doubling: ["local s = 'x' while true do s = s .. s end", MEMORY],
  'doubling within pcall': ["local s = 'x' while true do pcall(function() s = s .. s end) end", MEMORY],
  'table.concat': [`${TEXT}local t = {} for i = 1, 5000 do t[i] = s end return table.concat(t)`, MEMORY],
  'string.format': [
    `${TEXT}local t = {} for i = 1, 5000 do t[i] = s end return (('%s'):rep(5000)):format(unpack(t))`,
    MEMORY,
  ],
  'gsub with a function': [`${TEXT}return s:gsub('.', function() return s end)`, MEMORY],
  'gsub within gsub': [
    `${TEXT}local function f() return ('12'):gsub('.', function(d) return d == '1' and s:rep(20) or f() end) end f()`,
    MEMORY,
  ],
  'load with an endless reader': [`${TEXT}load(function() return s end)`, MEMORY],
  'a growing list': ['local t = {} for i = 1, 1e9 do t[i] = {} end', MEMORY],
  'cjson.encode of shared tables': [
    `${TEXT}local t = s for i = 1, 60 do t = {t, t} end return cjson.encode(t)`,
    /memory|work/,
  ],
  'cjson.decode of many tables': ["return #cjson.decode('[' .. ('{},'):rep(1e7) .. '1]')", MEMORY],
  'a back-reference after much backtracking': [
    "return (('a'):rep(40)):find('(a)' .. ('a*'):rep(20) .. '%1b')",
    WORK,
  ],
  'a plain search that nearly matches': [`${TEXT}return s:find(('a'):rep(2^19) .. 'b', 1, true)`, WORK],
  'table.insert far below a list': ['table.insert({}, -2^31, 1)', WORK],
  recursion: ['local function f() return 1 + f() end return f()', /stack overflow/],
  'recursion through a metamethod': [
    'return setmetatable({}, {__index = function(t, k) return t[k] end}).x',
    /stack overflow/,
  ],
  'recursion through coroutines': ['local function f() coroutine.wrap(f)() end f()', /stack overflow/],
  'recursion through table.sort': ['local function f() table.sort({1, 2}, f) end f()', /stack overflow/],
  'a cycle in cjson.encode': [
    'local t, c = {}, cjson.new() t.t = t c.encode_max_depth(1e9) c.encode(t)',
    /excessive nesting/,
  ],
  'deep JSON': [
    'local c = cjson.new() c.decode_max_depth(1e9) c.decode((\'{"a":\'):rep(1e5))',
    /too many nested/,
  ],
  'nested parentheses': [`return ${nest('(', '1', ')', 100_000)}`, /too many syntax levels/],
  'nested tables': [`return ${nest('{', '', '}', 100_000)}`, /too many syntax levels/],
  'nested functions': [nest('return function() ', '', ' end', 10_000), /too many syntax levels/],
  'a chain of unary operators': [`return ${'not '.repeat(100_000)}1`, /too many syntax levels/],
  'a chain of ..': [`return ${"'a' .. ".repeat(100_000)}'a'`, /too many syntax levels/],
  'too many arguments': [`return type(${'1, '.repeat(1000)}1)`, /too complex/],
}

const chain = Array.from({ length: 40 }, (_, i) => `v${i}`)

const ACCEPTED = {
  'a chain of +': [`local a = 1 return ${'a + '.repeat(50_000)}a`, 50_001],
  'a chain of fields': [`local t = {n = 1} t.t = t return t${'.t'.repeat(50_000)}.n`, 1],
  'a chain of or': [`local a return ${'a or '.repeat(5000)}1`, 1],
  'a long constructor': [`return #{${Array.from({ length: 30_000 }, (_, i) => i).join()}}`, 30_000],
  'the deepest nesting': [`local a = 1 return ${nest('-(', 'a', ')', 96)}`, 1],
  'a long pattern': ["return #(('a'):rep(1e5)):match(('a?'):rep(1e5))", 100_000],
  'many repetitions that fail': ["return (('a'):rep(40)):find(('a*'):rep(20) .. 'b') or 0", 0],
  'many repetitions that match late': [
    "return #select(3, (('a'):rep(40) .. 'cb'):find(('a-'):rep(10) .. '(' .. ('a?'):rep(30) .. ('a'):rep(30) .. ')c'))",
    40,
  ],
  'many repetitions, match after match': [
    "return select(2, (('a'):rep(30) .. 'c' .. ('a'):rep(30) .. 'b'):rep(3):gsub(('a*'):rep(20) .. 'b', ''))",
    3,
  ],
  'deep recursion': ['local function f(n) return n == 0 and 0 or 1 + f(n - 1) end return f(15000)', 15_000],
  'endless tail calls': [
    'local function f(n) if n == 0 then return 1 end return f(n - 1) end return f(1e5)',
    1,
  ],
  'endless tail calls of a method that strings have too': [
    'local t = {} function t:find(n) if n == 0 then return 1 end return self:find(n - 1) end return t:find(1e5)',
    1,
  ],
  'a type that passes back through many variables': [
    `local ${chain.join()} = ${chain.map(() => 1)} for _ in ('.'):rep(50):gmatch('.') do
      ${chain.map((name, i) => `${name} = ${chain[i + 1] ?? "' 2 '"}`).join(' ')} end return v0 + 1`,
    3,
  ],
  'a walk over a large table with the largest keys': [
    `local t, count = {[2^62] = 1, [2^62 + 1024] = 1, [2^63] = 1}, 0
      for i = 1, 5e4 do t[-i] = 1 end for key in pairs(t) do count, t[key] = count + 1, nil end
      return next(t) or #cjson.encode(t) + count`,
    50_005,
  ],
  'a queue that moves on': [
    'local q = {} for i = 1, 2e5 do q[i] = i q[i - 9] = nil end return q[2e5]',
    200_000,
  ],
}

const config = { 'script-max-work': '1000000000' }

for (const [name, [script, message]] of Object.entries(REFUSED)) {
  test(`${name} is refused`, async (t) => {
    const db = await openFor(t, { config })
    await assert.rejects(db.eval(script, 0), message)
    assert.equal(await db.eval("return ('ok'):upper()", 0), 'OK')
  })
}

for (const [name, [script, result]] of Object.entries(ACCEPTED)) {
  test(`${name} works`, async (t) => assert.equal(await (await openFor(t)).eval(script, 0), result))
}

const INTERRUPTIONS = {
  'its replies pass 8 MB': "redis.call('get', 'large')",
  'a pcall catches an error': 'if written == 8 then pcall(function() return {} + 1 end) end',
  'it adds a padded numeral': "if written == 8 then written = written + ' 0 ' end",
  'it indexes a string': "if written == 8 then local _ = redis.call('type', 'large').ok.err end",
}

for (const [name, interruption] of Object.entries(INTERRUPTIONS)) {
  test(`a script that writes in the order of addresses runs once, though ${name}`, async (t) => {
    const db = await openFor(t)
    await db.set('large', 'x'.repeat(2 ** 20))
    const script = `local numbers, written = {}, 0
      for i = 1, 20 do numbers[{}] = i end
      for _, number in pairs(numbers) do
        redis.call('rpush', 'written', number)
        written = written + 1
        ${interruption}
      end
      return written`
    assert.equal(await db.eval(script, 0), 20)
    assert.deepEqual(
      (await db.lrange('written', 0, -1)).map(Number).sort((a, b) => a - b),
      Array.from({ length: 20 }, (_, i) => i + 1),
    )
  })
}

test('a method call on nil fails before its arguments write', async (t) => {
  const db = await openFor(t)
  await assert.rejects(
    db.eval("local s return s:sub(redis.call('incr', 'n'))", 0),
    /attempt to index local 's'/,
  )
  assert.equal(await db.exists('n'), 0)
})

test('a key of -0 keeps its sign', async (t) => {
  const db = await openFor(t)
  const script = 'local t = {} t[math.ceil(-0.5)] = 1 t[0] = 2 t[1] = 3 t[1] = nil return tostring((next(t)))'
  assert.equal(await db.eval(script, 0), '-0')
})
