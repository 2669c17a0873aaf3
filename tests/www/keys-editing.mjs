// The editors must not harm data, or lose what was typed.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { networkTo } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'
import {
  becomes,
  boxOf,
  buttonOf,
  edit,
  fillAll,
  holds,
  openKey,
  rowOf,
  served,
  viewOf,
} from './keys-support.mjs'
import { checkAccess, fill, press, run, see, showPanel } from './support.mjs'

const gives = (read, wanted) => eventually(async () => `${await read()}` === `${wanted}`)

/** As a paste from another program arrives. */
const paste = (box, text) =>
  box.evaluate((area, text) => {
    const event = new Event('paste', { bubbles: true, cancelable: true })
    area.setSelectionRange(area.value.length, area.value.length)
    area.dispatchEvent(Object.assign(event, { clipboardData: { getData: () => text } }))
  }, text)

export function testEditing(site) {
  test('an edit follows its element when another tab moves the list, or says that it cannot', async () => {
    const other = await site.page()
    const page = await site.page()
    await run(page, 'RPUSH q a b c\nRPUSH twins x x y', 2)
    const view = await openKey(page, 'q')
    await fill(view, 'Value of 1', 'B')
    await run(other, 'LPOP q')
    await holds(view, 'Value of 0', 'B')
    await page.keyboard.press('Enter')
    await becomes(other, 'LRANGE q 0 -1', '1) "B"\n2) "c"')

    await openKey(page, 'twins')
    await fill(view, 'Value of 1', 'second')
    await run(other, 'LPOP twins')
    await holds(view, 'Unsaved Value of 1', 'second')
    await page.keyboard.press('Enter')
    await see(page, 'The list has changed')
    assert.equal(await run(other, 'LRANGE twins 0 -1'), '1) "x"\n2) "y"')
    await checkAccess(page)
    await press(view, 'Discard')
  })

  test('on a server, no write replaces what the page has not shown', async (t) => {
    const { url, db } = await served(t)
    await db.set('text', 'one')
    await db.hset('hash', 'f', 'one')
    await db.zadd('zset', 1, 'm')
    await db.arset('array', 5, 'one')
    await db.rpush('list', 'x', 'x', 'x', 'y')
    const page = await site.page('', url)
    for (const [key, label, change, read] of [
      ['text', 'Value', () => db.set('text', 2), () => db.get('text')],
      ['hash', 'Value of f', () => db.hset('hash', 'f', 2), () => db.hget('hash', 'f')],
      ['zset', 'Score of m', () => db.zadd('zset', 2, 'm'), () => db.zscore('zset', 'm')],
      ['array', 'Value of 5', () => db.arset('array', 5, 2), () => db.arget('array', 5)],
    ]) {
      const view = await openKey(page, key)
      await fill(view, label, '3')
      await change()
      await boxOf(view, label).press('Control+Enter')
      await see(view, 'The store now has 2')
      assert.equal(await read(), '2')
      await press(view, 'Save anyway')
      await gives(read, 3)
    }

    // The same value is at that index again, but it is another element.
    const view = await openKey(page, 'list')
    await fill(view, 'Value of 1', 'z')
    await db.lpop('list')
    await boxOf(view, 'Value of 1').press('Enter')
    await see(page, 'The list has changed')
    await press(view, 'Revert')
    await holds(view, 'Value of 2', 'y')
    await press(view, 'Remove 1')
    await gives(() => db.lrange('list', 0, -1), ['x', 'y'])

    await openKey(page, 'text')
    await fill(view, 'Value', 'kept')
    await db.del('text')
    await holds(view, 'Unsaved Value', 'kept')
    await press(view, 'Save')
    await see(page, 'so nothing was written')
    assert.equal(await db.exists('text'), 0)
    await press(view, 'Discard')
  })

  test('a double click adds one element, removes one, and deletes no key', async () => {
    const page = await site.page()
    await run(page, 'RPUSH q a b c d e f g h i j k l m')
    const view = await openKey(page, 'q')
    await fill(view, 'Value', 'n')
    await buttonOf(view, 'Add').dblclick()
    await see(view, '14 elements')
    await buttonOf(view, 'Remove 0').dblclick()
    await holds(view, 'Value of 0', 'b')
    // The second click of a slow pair, which finds the next row in the place of the first.
    for (const name of ['Remove 0', 'Add'])
      await buttonOf(view, name).evaluate((button) =>
        button.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, detail: 2 })),
      )
    await boxOf(view, 'Value').press('Enter')
    await buttonOf(view, 'Delete').dblclick()
    await buttonOf(view, 'Really delete?').waitFor()
    assert.equal(await run(page, 'LLEN q'), '(integer) 13')
  })

  test('expiries are shown, kept and changed only on request, and Add replaces nothing', async (t) => {
    const { url, db } = await served(t)
    await db.hset('h', 'token', 'a', 'name', 'b')
    await db.hexpire('h', 600_000, 'FIELDS', 1, 'token')
    await db.expire('h', 900_000)
    await db.zadd('z', 1, 'm')
    const deadlines = async () => [
      await db.pexpiretime('h'),
      await db.hpexpiretime('h', 'FIELDS', 1, 'token'),
    ]
    const before = await deadlines()
    const page = await site.page('', url)
    const view = await openKey(page, 'h')
    await edit(view, 'Value of token', 'c')
    await gives(() => db.hget('h', 'token'), 'c')
    await press(view, 'Expiry')
    assert.ok((await boxOf(view, 'Seconds to live').inputValue()) > 800_000)
    await press(view, 'Apply')
    await boxOf(view, 'Seconds to live').waitFor({ state: 'detached' })
    await fillAll(view, { Field: 'token', Value: 'd' })
    await press(view, 'Add')
    await see(page, 'That field exists already')
    assert.equal(await db.hget('h', 'token'), 'c')
    assert.deepEqual(await deadlines(), before)

    await press(view, 'TTL of token: 7 d')
    await checkAccess(page)
    await press(view, 'Never expire')
    await buttonOf(view, 'TTL of token: none').waitFor()
    await press(view, 'TTL of name: none')
    await edit(view, 'Seconds to live', '259200')
    await buttonOf(view, 'TTL of name: 3 d').waitFor()
    await press(view, 'Expiry')
    await press(view, 'Never expire')
    await gives(deadlines, [-1, -1])

    await openKey(page, 'z')
    await fillAll(view, { Member: 'm', Score: '2' })
    await press(view, 'Add')
    await see(page, 'That member exists already')
    assert.equal(await db.zscore('z', 'm'), '1')
  })

  test('text comes back byte for byte', async (t) => {
    const { url, db } = await served(t)
    const latin = (text) => Buffer.from(text, 'latin1')
    const cases = Object.entries({
      quoted: [Buffer.from('"hello"'), '"hello"'],
      slashes: [Buffer.from(String.raw`C:\new\x41 `), String.raw`C:\new\x41 `],
      crlf: [Buffer.from('é\r\nb\r\n'), 'é\nb\n'],
      mixed: [Buffer.from('a\r\nb\n'), 'a\\r\nb\n'],
      marked: [Buffer.from('\ufeffé'), String.raw`\xef\xbb\xbfé`],
      binary: [latin('\x00\xff\\\xc3'), String.raw`\x00\xff\\\xc3`],
    })
    for (const [key, [value]] of cases) await db.set(key, value)
    await db.hset('hash', 'f', 'a\r\nb')
    const stored = async (key) => Buffer.from(await db.getBuffer(key)).toString('hex')
    const page = await site.page('', url)
    const view = viewOf(page)
    for (const [key, [value, shown]] of cases) {
      await openKey(page, key)
      await holds(view, 'Value', shown)
      await fill(view, 'Value', `${shown}"!"`)
      await press(view, 'Save')
      await gives(() => stored(key), Buffer.concat([value, latin('"!"')]).toString('hex'))
    }
    await fill(view, 'Value', String.raw`\q`)
    await press(view, 'Save')
    await see(page, 'a backslash must start')
    await press(view, 'Revert')

    await openKey(page, 'quoted')
    await fill(view, 'Value', '"hello"')
    await press(view, 'Save')
    await gives(() => db.get('quoted'), '"hello"')
    await press(view, String.raw`\x escapes in Value`)
    await fill(view, 'Value', String.raw`\xff`)
    await press(view, 'Save')
    await gives(() => stored('quoted'), 'ff')

    await openKey(page, 'hash')
    await edit(view, 'Value of f', 'a\nb\nc')
    await gives(() => db.hget('hash', 'f'), 'a\r\nb\r\nc')
    await fill(view, 'Field', '"g"')
    await paste(boxOf(view, 'Value'), 'x\r\ny\n')
    await press(view, 'Add')
    await gives(() => db.hget('hash', '"g"'), 'x\r\ny\n')
  })

  test('unsaved text outlasts its editor, and a write that waits or fails is reported wherever the user is', async (t) => {
    const { url, db } = await served(t)
    await db.set('note', 'old')
    await db.hset('hash', 'f', 'old')
    const page = await site.page('', url)
    const view = await openKey(page, 'note')
    const wouldWarn = () =>
      page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true })))
    await fill(view, 'Value', 'new')
    await showPanel(page, 'Stats')
    await run(page, 'SELECT 3')
    await showPanel(page, 'Keys')
    assert.equal(await wouldWarn(), true)
    await press(page, 'note (db 0)')
    await holds(view, 'Value', 'new')

    // Hiding the panel does not give the write up.
    await db.client('PAUSE', 600_000, 'WRITE')
    await press(view, 'Save')
    await see(page, 'Waiting for the store: Saving note')
    await showPanel(page, 'Stats')
    await db.client('UNPAUSE')
    await gives(() => db.get('note'), 'new')
    await showPanel(page, 'Keys')
    await gives(wouldWarn, false)

    // The click that opens another key is what saves the row.
    await openKey(page, 'hash')
    await fill(view, 'Value of f', 'new')
    await db.config('SET', 'maxmemory', 1)
    await openKey(page, 'note')
    await see(page, /Saving hash failed: OOM/)
    await checkAccess(page)
    await db.config('SET', 'maxmemory', 0)
    await page.evaluate(() => {
      const look = () => (window.hasStrayed ||= document.querySelector('.strays')?.checkVisibility())
      const eachFrame = () => requestAnimationFrame(() => look() || eachFrame())
      eachFrame()
    })
    await press(page, 'hash')
    await holds(view, 'Value of f', 'new')
    assert.ok(
      !(await page.evaluate(() => window.hasStrayed)),
      'a draft whose row is loading is not called stray',
    )
    await press(view, 'Save')
    await gives(() => db.hget('hash', 'f'), 'new')
  })

  test('in any database, the panel goes on after an outage and a busy script', async (t) => {
    const { url, db } = await served(t, { 'busy-reply-threshold': '50' })
    const network = await networkTo(t, url)
    await db.select(2)
    await db.set('first', 'old')
    const page = await site.page('', network.url)
    await run(page, 'SELECT 2')
    const view = await openKey(page, 'first')
    await fill(view, 'Value', 'new')
    network.isDown = true
    network.cut()
    await see(page, 'Not up to date')
    await db.set('second', 1)
    network.isDown = false
    await rowOf(page, 'second').waitFor()
    await press(view, 'Save')
    await gives(() => db.get('first'), 'new')

    await showPanel(page, 'Stats')
    const scripted = db.duplicate()
    await scripted.ping()
    const script = scripted.eval('while true do end', 0).catch(() => {})
    await eventually(() =>
      db.get('first').then(
        () => false,
        ({ message }) => message.startsWith('BUSY'),
      ),
    )
    await showPanel(page, 'Keys')
    await see(page, 'Not up to date')
    await db.script('KILL')
    await script
    await db.set('third', 1)
    await rowOf(page, 'third').waitFor()
    await see(page, /^3 keys/)
  })

  test('any member of a large collection can be found, and any value read whole', async (t) => {
    const { url, db } = await served(t)
    const numbers = Array.from({ length: 80_000 }, (_, n) => n)
    const some = numbers.slice(0, 3000)
    const long = `${'é'.repeat(300)}end`
    await db.rpush(
      'list',
      numbers.map((n) => `v${n}`),
    )
    await db.hset(
      'hash',
      some.flatMap((n) => [`f[${n}]`, n === 7 ? long : n]),
    )
    await db.sadd('set', some, long)
    await db.zadd(
      'zset',
      some.flatMap((n) => [n, `m${n}`]),
    )
    await Promise.all(some.map((n) => db.xadd('stream', `${n + 1}-0`, 'n', `v${n}`)))
    await db.set('huge', `a${'é'.repeat(1_000_000)}end`)
    const page = await site.page('', url)
    const view = await openKey(page, 'list')
    const startsWith = (text) => gives(() => view.locator('tbody code').first().textContent(), text)
    await fill(view, 'Go to index', '73512')
    await edit(view, 'Value of 73512', 'edited')
    await gives(() => db.lindex('list', 73_512), 'edited')
    await fill(view, 'Go to index', '-1')
    await startsWith(79_999)
    await fill(view, 'Find a value', 'dite')
    await startsWith(73_512)

    for (const [key, label, text, first] of [
      ['zset', 'Go to rank', '2000', 'm999'],
      ['zset', 'Find a member', 'm2', 'm2'],
      ['stream', 'Find a field or value', 'v0', '1-0'],
      ['set', 'Find a member', '1', '1'],
    ]) {
      await openKey(page, key)
      await fill(view, label, text)
      await startsWith(first)
    }
    await press(view, 'Show more')
    await gives(() => view.locator('tbody tr').count(), 200)
    await fill(view, 'Find a member', 'end')
    await view.getByRole('button', { name: /603 B$/ }).click()
    await holds(view.locator('table'), 'Member', long)

    await openKey(page, 'hash')
    await fill(view, 'Find a field', '[7]')
    await gives(() => view.locator('tbody tr').count(), 1)
    await view.getByRole('button', { name: /603 B$/ }).click()
    await holds(view, 'Value of f[7]', long)
    await fill(view, 'Value of f[7]', `${long}!`)
    await checkAccess(page)
    await press(view, 'Save')
    await gives(() => db.hget('hash', 'f[7]'), `${long}!`)

    await openKey(page, 'huge')
    await press(view, 'Last')
    await see(view, 'Part 31 of 31')
    assert.match(await boxOf(view, 'Value').inputValue(), /^é+end$/)
  })
}
