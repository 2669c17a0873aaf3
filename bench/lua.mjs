// The Lua language beside Redis's. Each script takes milliseconds, so the cost of a call does not count.
import assert from 'node:assert/strict'
import { HOST, startRedis } from '../scripts/lib/servers.mjs'
import { secondsIn } from './info.mjs'
import { medianRates } from './rounds.mjs'

const JOB = `{id = 'job:1042', name = 'send-email', attempts = 3, delay = 1.5, done = false, at = 1700000000000,
  tags = {'mail', 'urgent', 'eu'}, data = {to = 'ada@example.com', subject = 'Your "weekly" report', size = 48213}}`

const SCRIPTS = {
  'arithmetic loop': 'local sum = 0 for i = 1, 200000 do sum = (sum + i * 3) % 1000003 end return sum',
  'loop with branches': `local steps = 0
    for start = 1, 1000 do
      local n = start
      while n > 1 do if n % 2 == 0 then n = n / 2 else n = 3 * n + 1 end steps = steps + 1 end
    end return steps`,
  calls: 'local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end return fib(22)',
  'list, fill and sum': `local sum = 0
    for round = 1, 30 do
      local list = {}
      for i = 1, 1000 do list[#list + 1] = i end
      for _, item in ipairs(list) do sum = sum + item end
    end return sum`,
  'table.insert and remove': `local list, sum = {}, 0
    for i = 1, 20000 do table.insert(list, i) end
    while #list > 0 do sum = sum + table.remove(list) end return sum`,
  'map, count and walk': `local counts, sum = {}, 0
    for i = 1, 10000 do local key = 'key:' .. i % 500 counts[key] = (counts[key] or 0) + 1 end
    for round = 1, 20 do for _, count in pairs(counts) do sum = sum + count end end return sum`,
  'small tables': `local sum = 0
    for i = 1, 20000 do local point = {x = i, y = 2} sum = sum + point.x * point.y end return sum`,
  'table.sort': `local list, other = {}, {}
    for i = 1, 3000 do list[i] = i * 7919 % 3001 other[i] = list[i] end
    table.sort(list) table.sort(other, function(a, b) return a > b end) return list[9] + other[9]`,
  'strings, join and format': `local parts = {}
    for i = 1, 5000 do parts[i] = string.format('%s:%d', 'user', i) .. '/' .. i end
    return #table.concat(parts, ',')`,
  'strings, sub and byte': `local text, sum = ('abcdefghij'):rep(2000), 0
    for i = 1, #text do if text:sub(i, i) == 'e' then sum = sum + text:byte(i) end end return sum`,
  'strings, patterns': `local text, count = ('name=Ada; role=admin; visits=1042; '):rep(500), 0
    for key, value in text:gmatch('(%w+)=(%w+)') do if value:find('^%d+$') then count = count + #key end end
    return count + #text:gsub('%s+', '_')`,
  'cjson.encode': `local job, size = ${JOB}, 0 for i = 1, 2000 do size = size + #cjson.encode(job) end return size`,
  'cjson.decode': `local text, sum = cjson.encode(${JOB}), 0
    for i = 1, 2000 do sum = sum + cjson.decode(text).data.size end return sum`,
  'objects with metatables': `local Counter = {} Counter.__index = Counter
    function Counter:add(n) self.total = self.total + n end
    local counter = setmetatable({total = 0}, Counter)
    for i = 1, 20000 do counter:add(i) end return counter.total`,
}

export const luaWorkloads = Object.entries(SCRIPTS).map(([name, script]) => ({
  name: `Lua, ${name}`,
  script,
}))

/**
 * Runs for each second of processor time, which other work on the machine disturbs less than it does the clock.
 * @param {{script: string}} workload
 * @param {{rounds: number, budgetMs: number}} settings
 */
export async function measureLua({ script }, { rounds, budgetMs }) {
  const [{ open }, { Redis }, server] = await Promise.all([import('minium'), import('ioredis'), startRedis()])
  const [db, redis] = [await open(), new Redis({ host: HOST, port: server.port })]
  const expected = await redis.eval(script, 0)

  /** @type {(run: () => Promise<unknown>, spent: () => Promise<number>) => () => Promise<number>} */
  const measurer = (run, spent) => async () => {
    const [before, deadline] = [await spent(), performance.now() + budgetMs]
    let runs = 0
    for (; performance.now() < deadline; runs++) assert.equal(await run(), expected)
    return runs / ((await spent()) - before)
  }
  const ownSeconds = async () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6
  const redisSeconds = async () => secondsIn(await redis.info('cpu'))
  try {
    const measurers = {
      Minium: measurer(() => db.call('EVAL', script, 0), ownSeconds),
      Redis: measurer(() => redis.eval(script, 0), redisSeconds),
    }
    return await medianRates(measurers, rounds)
  } finally {
    redis.disconnect()
    await Promise.all([db.close(), server.kill()])
  }
}
