// What INFO and SLOWLOG say of the commands that have run.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { resetCommands } from './catalog.mjs'
import { Link } from './link.mjs'
import { rulesOf, writeScript } from './script.mjs'

const ROUNDS = 25
const GROUPS =
  'bitmap blocking generic geo hash hyperloglog list serialization set sort sorted-set stream string'

async function linksFor(t, protocols) {
  const servers = { redis: await startRedis(), minium: await startMinium() }
  for (const server of Object.values(servers)) t.after(server.kill)
  const links = await Link.openAll(servers, protocols)
  for (const link of links) t.after(() => link.close())
  return links
}

test('each command adds to rdb_changes_since_last_save what it adds in Redis', async (t) => {
  const [link] = await linksFor(t, [2])
  const counts = async () =>
    (await link.both(['INFO', 'persistence'])).map(({ text }) =>
      Number(/since_last_save:(\d+)/.exec(text)[1]),
    )
  const differences = new Map()
  for (let seed = 1; seed <= ROUNDS; seed++) {
    for (const args of resetCommands) await link.both(args)
    let before = await counts()
    for (const { args } of writeScript(seed, [...GROUPS.split(' '), 'scripting'])) {
      await rulesOf(args).check(link, args)
      const after = await counts()
      const [want, got] = after.map((count, i) => count - before[i])
      // The check of SPOP repairs one server's set, to make up for the random choice.
      if (want !== got && !/^spop$/i.test(args[0]))
        differences.set(args[0].toUpperCase(), `${args.join(' ')}: ${want} and ${got}`)
      before = after
    }
  }
  assert.deepEqual([...differences.values()], [])
  await link.both(['FLUSHALL'])
  const before = await counts()
  for (const line of ['SADD s a b c d e f', 'SPOP s', 'SPOP s 2', 'SPOP s 9'])
    await link.both(line.split(' '))
  const [want, got] = (await counts()).map((count, i) => count - before[i])
  assert.equal(got, want)
})

test('a blocked command is counted and logged when it ends, however it ends', async (t) => {
  const [observer, ...waiters] = await linksFor(t, Array(7).fill(2))
  const facts = ({ text }) =>
    String(
      text.match(/^(total_blocking_keys\w*:|blocked_clients:|cmdstat_(b|x|wait)|errorstat).*/gm)?.sort(),
    ).replace(/,(usec|slowlog)\w*=[\d.]+/g, '')
  const logged = ({ items }) =>
    String(items.map((entry) => entry.items[3].raw).filter((raw) => /\n(B|XR|WAIT)/.test(raw)))
  async function compareAt(blocked) {
    const hasSettled = ({ text }) => text.includes(`blocked_clients:${blocked}\r`)
    while (!(await observer.both(['INFO', 'clients'])).every(hasSettled));
    const [wantFacts, gotFacts] = (await observer.both(['INFO', 'everything'])).map(facts)
    assert.equal(gotFacts, wantFacts)
    const [wantLog, gotLog] = (await observer.both(['SLOWLOG', 'GET', -1])).map(logged)
    assert.equal(gotLog, wantLog)
  }
  await observer.same(['CONFIG', 'SET', 'slowlog-log-slower-than', 0, 'slowlog-max-len', 1e6])
  await observer.same(['XGROUP', 'CREATE', 'jobs', 'g', '$', 'MKSTREAM'])
  const ids = await waiters[3].both(['CLIENT', 'ID'])
  const [served, deleted, read, unblocked] = [
    'BLPOP list 0',
    'XREADGROUP GROUP g c BLOCK 0 STREAMS jobs >',
    'XREAD BLOCK 0 STREAMS news 0',
    'BZPOPMIN scores 0',
  ].map((line, i) => waiters[i].same(line.split(' ')))
  const abandoned = waiters[4].both(['BRPOP', 'other', 0])
  await compareAt(5)

  await Promise.all([served, observer.same(['RPUSH', 'list', 'a'])])
  await compareAt(4)
  await Promise.all([deleted, observer.same(['DEL', 'jobs'])])
  await compareAt(3)
  await Promise.all([read, observer.same(['XADD', 'news', '1-1', 'a', 'b'])])
  await compareAt(2)
  await observer.redis.call('CLIENT', 'UNBLOCK', ids[0].text, 'ERROR')
  await Promise.all([unblocked, observer.minium.call('CLIENT', 'UNBLOCK', ids[1].text, 'ERROR')])
  await compareAt(1)
  waiters[4].close()
  await assert.rejects(abandoned, /closed|differs/)
  await compareAt(0)
  await waiters[5].same(['BLMOVE', 'a', 'b', 'LEFT', 'LEFT', 0.01])
  await waiters[5].same(['WAIT', 1, 10])
  await compareAt(0)
})
