import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { test } from 'node:test'
import { HOST, startRedis } from '../../scripts/lib/servers.mjs'
import { findRedis } from '../../scripts/toolchain.mjs'
import { checkAccess, enter, inputOf, logOf, press, run, see, showPanel } from './support.mjs'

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
    MSET 山田 1 太郎 2
    DEL 山田${'\u3000'}太郎
    RPUSH spaces a${'\u00a0'}b ${'\u2003'} ${'\ufeff'}c
    EXISTS 山田 太郎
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

    const names = "SET first O'Brien\nSET second 2\nSET third James'"
    assert.match(await run(page, names), /quotes in lines 1, 3. No line has run/)
    assert.equal(await inputOf(page).inputValue(), names)
    assert.equal(await run(page, 'EXISTS first second third'), '(integer) 0')
  })

  test('completion, hints, pasted lines, and the history of two tabs over a reload', async () => {
    const [other, page] = [await site.page(), await site.page()]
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
    // With any text, Tab keeps the focus, or a space would press Run.
    for (const [typed, expected] of [
      ['zincrby "my board" ', 'zincrby "my board"  '],
      ['set', 'SET  '],
    ]) {
      await input.fill(typed)
      await input.press('Tab')
      await page.keyboard.press('Space')
      assert.equal(await input.inputValue(), expected)
    }
    await input.fill('')
    await input.press('Tab')
    assert.equal(await page.locator(':focus').textContent(), 'Run')

    const pasted = `# it's a comment\nSET poem "one\\ntwo"\n\nGET poem`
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
    await run(other, 'ECHO other')
    await run(page, 'ECHO this')
    await page.reload()
    for (const line of ['ECHO this', 'ECHO other']) {
      await input.press('ArrowUp')
      assert.equal(await input.inputValue(), line)
    }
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
    await enter(page, 'ECHO behind')
    await see(page.locator('.waiting'), 'ECHO behind')
    await run(other, 'RPUSH jobs first')
    await see(logOf(page), '"RPUSH" "jobs" "first"')
    await see(logOf(page), '2) "first"')
    await see(logOf(page).locator('.reply'), '"behind"')
    assert.doesNotMatch(await logOf(page).textContent(), /minium-playground/)

    await run(page, 'SELECT 3')
    await enter(page, 'BLPOP jobs 0')
    await see(page, 'waiting for BLPOP')
    await enter(page, 'DEL jobs')
    await inputOf(page).press('Control+c')
    await see(logOf(page), 'Stopped.')
    assert.equal(await inputOf(page).inputValue(), 'DEL jobs')
    assert.equal(await run(other, 'SELECT 3\nRPUSH jobs kept', 2), '(integer) 1')
    assert.equal(await run(page, 'LPOP jobs'), '"kept"')
    assert.match(await run(page, 'SHUTDOWN'), /closed/)
    assert.equal(await run(page, 'PING'), 'PONG')
  })

  test('HELP takes groups and subcommands, and a phone has keys for completion and history', async () => {
    const page = await site.page()
    for (const [topic, has, lacks] of [
      ['', /@sorted_set: .*ZADD/, /key member/],
      ['set', /^SET key value/, /SADD/],
      ['@set', /^SADD key/m, /^SET /m],
      ['sorted set', /^ZADD key/m, /SADD/],
      ['object', /^OBJECT ENCODING key.*^OBJECT FREQ key/ms, /CLIENT/],
      ['object freq', /^OBJECT FREQ key/, /ENCODING/],
      ['ft', /^FT.SEARCH /m, /^GET/m],
      ['nope', /No command or group is called nope/, /GET/],
    ]) {
      const reply = await run(page, `HELP ${topic}`)
      assert.match(reply, has)
      assert.doesNotMatch(reply, lacks)
    }

    await page.setViewportSize({ width: 360, height: 700 })
    await showPanel(page, 'Console')
    const input = inputOf(page)
    await input.fill('zinc')
    await press(page, 'ZINCRBY')
    assert.equal(await input.inputValue(), 'ZINCRBY ')
    await press(page, 'Earlier command')
    assert.equal(await input.inputValue(), 'HELP nope')
    await press(page, 'Later command')
    assert.equal(await input.inputValue(), 'ZINCRBY ')
    await input.fill('help @s')
    await page.getByRole('button', { name: '@stream' }).waitFor()
    await checkAccess(page)
  })

  test('the header’s database is that of the console, the examples, Lua and the sample keys', async () => {
    const page = await site.page('#data')
    const choice = page.locator('header').getByLabel('Database')
    await choice.selectOption('5')
    await see(page.locator('#prompt'), 'minium[5]>')
    await press(page, 'Tags')
    await press(page, 'Add 1,000 keys')
    await see(page, 'Wrote 1,000 keys in database 5')
    await showPanel(page, 'Lua')
    await page.getByRole('button', { name: 'Run script' }).click()
    await see(page.getByLabel('Result'), 'paid')
    assert.match(await run(page, 'INFO keyspace'), /^# Keyspace\s+db5:keys=1003,\S+\s*$/)

    // A line runs where it was entered, and a transaction ends where it began.
    await enter(page, 'BLPOP nothing 1\nSET early 1\nMULTI')
    await choice.selectOption('6')
    await see(page.locator('#prompt'), 'minium[5](TX)>')
    assert.equal(await run(page, 'EXISTS early\nEXEC', 2), '1) (integer) 1')
    assert.equal(await run(page, 'DBSIZE'), '(integer) 0')
    assert.equal(await run(page, 'SELECT 2\nSELECT 5\nEXISTS early', 3), '(integer) 1')
    assert.equal(await choice.inputValue(), '5')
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
