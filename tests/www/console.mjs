import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { test } from 'node:test'
import { HOST, startRedis } from '../../scripts/lib/servers.mjs'
import { findRedis } from '../../scripts/toolchain.mjs'
import { checkAccess, enter, inputOf, logOf, press, run, see } from './support.mjs'

export function testConsole(site) {
  test('quoting and output are those of redis-cli', async (t) => {
    const lines = String.raw`
    SET "a key" "\x00\xfF\n\t\a\"\\ \q é 😀"
    GET 'a key'
    SET quoted 'it\'s \n'
    GET quo"ted"
    SET ok OK
    SET ok OK GET
    GET ok
    SET ok "" NX
    TYPE ok
    PING
    PING PONG
    ECHO ""
    INCRBY big 9007199254740993
    RPUSH list a b c d e f g h i j k
    LRANGE list 0 -1
    LMPOP 1 list LEFT COUNT 2
    LRANGE nothing 0 -1
    MGET ok nothing
    INCR ok
    MULTI
    SET k v
    INCR k
    GET k
    EXEC
    NOPE nope`
      .trim()
      .split(/\n\s*/)
    const redis = await startRedis()
    t.after(() => redis.kill())
    const { cli } = await findRedis()
    const page = await site.page()
    const want = execFileSync(cli, ['-h', HOST, '-p', String(redis.port), '--no-raw'], {
      input: lines.join('\n'),
      encoding: 'utf8',
    })
    await run(page, lines.join('\n'), lines.length)
    assert.equal((await logOf(page).locator('.reply').allTextContents()).join('\n'), want.replace(/\n$/, ''))
    assert.match(await run(page, 'SET key "unclosed'), /^Invalid argument/)
    assert.match(await run(page, 'SET key "closed"early'), /^Invalid argument/)
  })

  test('completion, hints, pasted lines, and history over a reload', async () => {
    const page = await site.page()
    const input = inputOf(page)
    for (const [typed, completed] of [
      ['zinc', 'ZINCRBY '],
      ['object enc', 'object ENCODING '],
      ['set k "a b" kee', 'set k "a b" KEEPTTL '],
    ]) {
      await input.fill(typed)
      await input.press('Tab')
      assert.equal(await input.inputValue(), completed)
    }
    await input.fill('zincrby "my board" ')
    assert.equal(await page.locator('#hint b').textContent(), 'increment member')
    await input.press('Tab')
    assert.equal(await page.locator(':focus').textContent(), 'Run')

    const pasted = `# it's a comment\nSET poem "one\ntwo"\n\nGET poem`
    assert.equal(await run(page, pasted, 2), '"one\\ntwo"')
    for (const line of [
      'AUTH secret',
      '"AUTH" secret',
      'MIGRATE host 1 none 0 1 AUTH secret',
      'MIGRATE host 1 none 0 1 AUTH2 user secret',
      'SENTINEL SET app auth-pass secret',
      'SENTINEL CONFIG SET sentinel-pass secret',
    ])
      await run(page, line)
    await page.reload()
    await input.press('ArrowUp')
    assert.equal(await input.inputValue(), pasted)
    assert.equal(await run(page, 'STRLEN poem'), '(integer) 7')
  })

  test('SUBSCRIBE, MONITOR and blocking commands work between tabs, and can be stopped', async () => {
    const [page, other] = [await site.page(), await site.page()]
    assert.equal(await run(page, 'SUBSCRIBE news'), '1) "subscribe"\n2) "news"\n3) (integer) 1')
    assert.equal(await run(other, 'PUBLISH news hello'), '(integer) 1')
    assert.equal(await page.locator('.message').textContent(), '1) "message"\n2) "news"\n3) "hello"')
    assert.match(await run(page, 'UNSUBSCRIBE'), /\(integer\) 0$/)
    assert.equal(await run(other, 'PUBLISH news again'), '(integer) 0')

    assert.equal(await run(page, 'MONITOR'), 'OK')
    await enter(page, 'BLPOP jobs 0')
    await see(page, 'waiting for BLPOP')
    await run(other, 'RPUSH jobs first')
    await see(logOf(page), '"RPUSH" "jobs" "first"')
    await see(logOf(page), '2) "first"')

    await run(page, 'SELECT 3')
    await enter(page, 'BLPOP jobs 0')
    await see(page, 'waiting for BLPOP')
    await inputOf(page).press('Control+c')
    assert.equal(await run(other, 'SELECT 3\nRPUSH jobs kept', 2), '(integer) 1')
    assert.equal(await run(page, 'LPOP jobs'), '"kept"')
    assert.match(await run(page, 'SHUTDOWN'), /closed/)
    assert.equal(await run(page, 'PING'), 'PONG')
  })

  test('every example runs, twice, and shows its key', async () => {
    const page = await site.page()
    await checkAccess(page)
    const titles = await page
      .getByRole('navigation', { name: 'Examples' })
      .getByRole('button')
      .allTextContents()
    assert.equal(titles.length, 7)
    for (const title of [...titles, ...titles]) await press(page, title)
    // The console replies in order, so the examples have ended once this shows.
    await enter(page, 'ECHO ended')
    await see(logOf(page), '"ended"')
    await page.getByRole('heading', { name: 'demo:lock' }).waitFor()
    assert.equal(await run(page, 'GET demo:lock'), '"worker-1"')
    assert.equal(await logOf(page).locator('.error').count(), 0)
    await run(page, 'NOPE')
    await checkAccess(page)
  })
}
