// Each form in which an operation can be compiled gives Redis's result, and its error word for word.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { clientFor, redisFor } from '../network/support.mjs'
import { openFor } from '../support/stores.mjs'

const VALUES = ['nil', 'false', '2', "'3'", "' 4 '", "'x'", '{k = 1}', 'math', 'type']

/** Ways to give `x` a value, from one whose type the compiler knows to one of which it knows nothing. */
const DECLARATIONS = [
  (value) => `local x = ${value}`,
  (value) => `local x = 1 x = ${value}`,
  (value) => `local x = {} x = ${value}`,
  (value) => `local x = '' x = ${value}`,
  (value) => `local x = type x = ${value}`,
  (value) => `local x = select(1, ${value})`,
]

const USES = [
  'return x + 1',
  'return 7 % x',
  'return -x',
  'return #x',
  'return x < 5',
  "return 'a' >= x",
  "return 'a' .. x .. 'b'",
  'return x.k',
  'return x.k.deeper',
  'return (function() return x end)().k',
  'return (setmetatable({}, {__index = function() return x end}):m())',
  'return (setmetatable({}, {__index = function() return x end}):len())',
  'x.k = 1',
  'x[#x + 1] = 1',
  'return (x(1))',
  'return (x:len())',
  'return (x:other())',
  'local function f(s)\nreturn s:rep({}) end\nf(x)',
  'local function f(s, ...)\nreturn s:rep(...) end\nreturn f(x, 2)',
  'for _ in ipairs(x) do end',
  'for _ in x do end',
]

test('operators give what they give in Redis, for values of every type', async (t) => {
  const stores = [await openFor(t), await clientFor(t, (await redisFor(t)).tcp)]
  // Redis does not count a method's receiver among the arguments, and names an iterator after the loop.
  const shown = (error) => error.message.replace(/bad argument #\d+ to '.*?'/, 'bad argument')
  for (const declare of DECLARATIONS) {
    for (const value of VALUES) {
      const scripts = USES.map((use) => `${declare(value)}\n${use}`).filter(
        (it) => !/type\)?\nfor _ in x/.test(it),
      )
      const [ours, theirs] = await Promise.all(
        stores.map((db) => Promise.all(scripts.map((it) => db.eval(it, 0).catch(shown)))),
      )
      for (const [i, script] of scripts.entries()) assert.deepEqual(ours[i], theirs[i], script)
    }
  }
})

test('a library sees the usual globals only once it has loaded', async (t) => {
  const stores = [await openFor(t), await clientFor(t, (await redisFor(t)).tcp)]
  const uses = ["string.rep('a', 2)", "redis.call('ping')", 'redis.LOG_WARNING', 'KEYS', "('a'):rep(2)"]
  for (const use of [...uses, '(function() for _ in ipairs({}) do end end)()']) {
    for (const early of ['', 'f()']) {
      const library = `#!lua name=l\nlocal function f() return ${use} end ${early} redis.register_function('f', f)`
      const outcome = (db) =>
        db
          .function('LOAD', 'REPLACE', library)
          .then(() => db.fcall('f', 0))
          .catch((error) => error.message)
      assert.deepEqual(await outcome(stores[0]), await outcome(stores[1]), library)
    }
  }
})

test('the functions at the top of a script behave as new ones in every run', async (t) => {
  const stores = [await openFor(t), await clientFor(t, (await redisFor(t)).tcp)]
  const many = Array.from(
    { length: 255 },
    (_, n) => `do local function f() return ${n} end sum = sum + f() end`,
  )
  for (const script of [
    "local call = redis.call local function f() return call('ECHO', ARGV[1]) end local function g() return f() end return g()",
    'local given = ARGV[1] local function f() return given end local function g() return f() end return g()',
    'local n = 0 local function f() n = n + 1 return n end f() return f()',
    'local function f() return 1 end local function g() return f() end f = function() return ARGV[1] end return g()',
    'local pick = math.min local function f() return pick(1, 2) end pick = math.max return f()',
    'local function f(n) return n < 1 and 0 or n + f(n - 1) end local function g() return f(#ARGV[1]) end return g()',
    'local function f() end local g = f local function h() return g end return { h() == f, h ~= f }',
    'local all = {} for i = 1, 2 do all[i] = function() end end return all[1] ~= all[2]',
    'local all = {} while not all[2] do local function f() end all[#all + 1] = function() return f end end return all[1]() ~= all[2]()',
    'local function make() return function() end end return make() ~= make()',
    'local function f() end local function g() return f.x end\nreturn g()',
    'local fail = error local function f() fail(ARGV[1]) end\nreturn f()',
    `local sum = 0 ${many.join(' ')} return math.max(sum, #ARGV, #KEYS)`,
  ]) {
    for (const argument of ['one', 'another']) {
      const outcome = (db) => db.eval(script, 0, argument).catch((error) => error.message)
      assert.deepEqual(await outcome(stores[0]), await outcome(stores[1]), script)
    }
  }
})
