// The leading tab goes, and the others do not notice.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, countUncommitted, descendants, freeze, leaderAmong, processOf, until } from './support.mjs'

/** Runs in the page: keeps many INCRs in flight, and reports their outcomes as it goes. */
function startCounting() {
  window.outcomes = []
  const count = async () => {
    while (!window.stopped) outcomes.push(await db.incr('n').catch(String))
  }
  window.counting = Promise.all(Array.from({ length: 25 }, count))
}

const stopCounting = (page) =>
  page.evaluate(async () => {
    window.stopped = true
    await counting
    return outcomes
  })

async function makeProgress(pages) {
  for (const page of pages) {
    const count = await page.evaluate(() => outcomes.length)
    await until(page, (count) => outcomes.length > count + 100, count)
  }
}

export function testHandover(site) {
  test('five tabs count exactly while the leader is closed, crashed and frozen', async () => {
    // Elsewhere, `freeze` has to see the leader's transactions.
    const isChromium = await site.blank.evaluate(() => navigator.vendor.startsWith('Google'))
    // Two more that only lead and end, since the calls of a tab that has gone have nobody to count them.
    const [closed, crashed, ...pages] = await site.tabs(7, isChromium ? {} : { worker: false })
    const processes = new Map()
    for (const page of [crashed, ...pages]) processes.set(page, await processOf(page))
    for (const page of pages) await page.evaluate(countUncommitted)
    for (const page of pages) await page.evaluate(startCounting)
    await makeProgress(pages)

    assert.equal(await leaderAmong([closed, crashed, ...pages]), closed)
    await closed.close()
    await makeProgress(pages)
    assert.equal(await leaderAmong([crashed, ...pages]), crashed)
    process.kill(processes.get(crashed), 'SIGKILL')
    await makeProgress(pages)

    const frozen = await leaderAmong(pages)
    await freeze(frozen, processes.get(frozen))
    try {
      await makeProgress(pages.filter((page) => page !== frozen))
    } finally {
      process.kill(processes.get(frozen), 'SIGCONT')
    }
    await makeProgress(pages)
    assert.notEqual(await leaderAmong(pages), frozen)

    const outcomes = (await Promise.all(pages.map(stopCounting))).flat()
    assert.deepEqual(
      outcomes.filter((outcome) => typeof outcome !== 'number'),
      [],
    )
    assert.equal(new Set(outcomes).size, outcomes.length)
    assert.equal(await call(frozen, 'GET', 'n'), String(outcomes.length))
  })

  test('connections, blocked calls, scripts, users and settings carry over; a WATCH does not hold', async () => {
    const [leader, next, tab] = await site.tabs(3)
    const before = await tab.evaluate(async () => {
      window.heard = []
      await db.select(5)
      await db.subscribe('news', (message) => heard.push(message))
      await db.call('CONFIG', 'SET', 'maxmemory-samples', 9)
      await db.call('ACL', 'SETUSER', 'reader', 'on', '>secret', '~*', '+get')
      await db.call('CLIENT', 'SETNAME', 'mine')
      window.popped = db.blpop('jobs', 0)
      ;[window.watcher, window.queuer, window.reader] = [db.duplicate(), db.duplicate(), db.duplicate()]
      await watcher.watch('untouched')
      await Promise.all([queuer.call('MULTI'), queuer.incr('queued'), reader.auth('reader', 'secret')])
      for (let i = 0; i < 300; i++) db.set(`key:${i}`, i)
      window.scanned = await db.scan(0, 'COUNT', 100)
      return { id: await db.call('CLIENT', 'ID'), sha: await db.call('SCRIPT', 'LOAD', 'return 42') }
    })
    await leader.close()
    assert.equal(await call(next, 'PUBLISH', 'news', 'after'), 1)
    await next.evaluate(() => db.pipeline().select(5).rpush('jobs', 'job').exec())
    const after = await tab.evaluate(async (sha) => {
      for (let cursor = scanned[0]; cursor !== '0'; ) {
        const [next, keys] = await db.scan(cursor)
        scanned[1].push(...keys)
        cursor = next
      }
      return {
        popped: await popped,
        heard,
        scanned: new Set(scanned[1]).size,
        id: await db.call('CLIENT', 'ID'),
        name: await db.call('CLIENT', 'GETNAME'),
        script: await db.call('EVALSHA', sha, 0),
        samples: (await db.call('CONFIG', 'GET', 'maxmemory-samples'))[1],
        watched: await watcher.multi().set('k', 'v').exec(),
        queued: await queuer.call('EXEC'),
        allowed: await reader.get('key:7'),
        denied: await reader.set('k', 'v').catch(({ message }) => message.split(' ')[0]),
      }
    }, before.sha)
    assert.deepEqual(after, {
      ...{ popped: ['jobs', 'job'], heard: ['after'], scanned: 300, id: before.id, name: 'mine', script: 42 },
      ...{ samples: '9', watched: null, queued: [1], allowed: '7', denied: 'NOPERM' },
    })

    for (const page of [next, tab]) await page.evaluate(() => db.close())
    const reopened = await site.tab()
    assert.equal((await call(reopened, 'CONFIG', 'GET', 'maxmemory-samples'))[1], '5')
    assert.deepEqual(await call(reopened, 'SCRIPT', 'EXISTS', before.sha), [0])
  })

  test('a page that is put aside lets go, and rejoins when it is shown again', async () => {
    const [leader, other] = await site.tabs(2)
    await leader.evaluate(async () => {
      await db.select(2)
      window.pending = db.incr('n')
      await null
      dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))
    })
    await until(other, () => db.isLeader)
    await other.evaluate(() => db.pipeline().select(2).set('meanwhile', 'yes').exec())
    const outcomes = await leader.evaluate(async () => {
      dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))
      return [await pending, await db.get('n'), await db.get('meanwhile'), db.isLeader]
    })
    assert.deepEqual(outcomes, [1, '1', 'yes', false])
  })

  const skip = site.isPrivate && 'a private browser keeps nothing'
  test('killing the whole browser loses nothing that was acknowledged', { skip }, async () => {
    const pages = await site.tabs(2)
    for (const page of pages) await page.evaluate(startCounting)
    await makeProgress(pages)
    const acknowledged = await pages[1].evaluate(() => outcomes.at(-1))
    for (const { pid } of descendants()) {
      try {
        process.kill(pid, 'SIGKILL')
      } catch {
        // It went with its parent.
      }
    }
    await site.browser.close().catch(() => {})
    await site.launch()
    assert.ok(Number(await call(await site.tab(), 'GET', 'n')) >= acknowledged)
  })
}
