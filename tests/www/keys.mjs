import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually } from '../support/stores.mjs'
import { testEditing } from './keys-editing.mjs'
import { becomes, fillAll, listOf, rowOf } from './keys-support.mjs'
import { testViews } from './keys-views.mjs'
import { checkAccess, fill, press, run, see, showPanel } from './support.mjs'

export function testKeys(site) {
  testEditing(site)
  testViews(site)

  test('the key browser follows writes and expiry, filters, and shows markup and bytes as text', async () => {
    const page = await site.page()
    await run(page, String.raw`MSET <b>k</b> <img/src=x> "\xff\x00" "\x01é" café 1`)
    await rowOf(page, '<b>k</b>').click()
    assert.equal(await page.getByLabel('Value', { exact: true }).inputValue(), '<img/src=x>')
    assert.equal(await page.locator('.keys b, main img').count(), 0)
    await listOf(page).press('End')
    await page.getByRole('heading', { name: String.raw`"\xff\x00"` }).waitFor()
    assert.equal(await page.getByLabel('Value', { exact: true }).inputValue(), String.raw`\x01é`)
    await fill(page, 'Value', String.raw`\xfe`)
    await press(page, 'Save')
    await becomes(page, String.raw`GET "\xff\x00"`, String.raw`"\xfe"`)

    await run(page, 'SADD tags a\nEXPIRE tags 7000', 2)
    await rowOf(page, /tags set 117 min \d+ B/).waitFor()
    await page.getByLabel('Filter by type').selectOption('string')
    await see(page, '3 of 4 keys')
    await fill(page, 'Filter keys', 'fé')
    await see(page, '1 of 4 keys')
    await run(page, 'PEXPIRE café 50')
    await see(page, 'No key matches')
    await run(page, 'SELECT 1')
    await see(page, 'No keys yet')
  })

  test('the filter finds text with brackets and question marks, and takes patterns too', async () => {
    const page = await site.page()
    await run(page, 'MSET items[0] 1 items0 1 /users?id=7 1 /users/id=7 1 a*b 1 a-b 1')
    const lists = (...names) =>
      eventually(async () => `${await listOf(page).locator('code').allTextContents()}` === `${names}`)
    for (const name of ['items[0]', '/users?id=7']) {
      await fill(page, 'Filter keys', name)
      await lists(name)
    }
    await press(page, 'Pattern')
    await lists('/users/id=7', '/users?id=7')
    await fill(page, 'Filter keys', '')
    await fill(page, 'Filter keys', 'a*b')
    await lists('a*b', 'a-b')
    await press(page, 'Pattern')
    await lists('a*b')
  })

  test('each type can be created, edited and deleted', async () => {
    const page = await site.page('#keys')
    const view = page.getByRole('region', { name: 'Selected key' })
    for (const [type, first, second, edited, read, want] of [
      ['stream', { Fields: 'a 1' }, { Fields: 'b "2 3"' }, undefined, 'XLEN stream', '(integer) 1'],
      ['set', { Member: 'a' }, { Member: 'b' }, undefined, 'SCARD set', '(integer) 1'],
      ['list', { Value: 'a' }, { Value: 'b' }, 'Value of 1', 'LRANGE list 0 -1', '1) "7"'],
      [
        'zset',
        { Member: 'a', Score: '9' },
        { Member: 'b', Score: '2' },
        'Score of b',
        'ZMSCORE zset a b',
        '1) (nil)\n2) "7"',
      ],
      [
        'hash',
        { Field: 'a', Value: '1' },
        { Field: 'b', Value: '2' },
        'Value of b',
        'HGETALL hash',
        '1) "b"\n2) "7"',
      ],
    ]) {
      await press(page, 'New key')
      const form = page.getByRole('region', { name: 'New key' })
      await form.getByRole('combobox').selectOption(type)
      await fillAll(form, { Name: type, ...first })
      await press(form, 'Create')
      await view.getByRole('button', { name: 'Add', exact: true }).waitFor()
      await fillAll(view, second)
      await press(view, 'Add')
      await see(view, /^2 [efm]/)
      if (edited) await fill(view, edited, '7')
      await view
        .getByRole('button', { name: /^Remove/ })
        .first()
        .click()
      await becomes(page, read, want)
    }

    await press(view, 'Expiry')
    await fill(view, 'Seconds to live', '7200')
    await press(view, 'Apply')
    await see(view, 'expires in')
    await press(view, 'Rename')
    await fill(view, 'New name', 'list')
    await press(view, 'Apply')
    await see(page, 'A key of that name exists')
    await checkAccess(page)
    await fill(view, 'New name', 'renamed')
    await press(view, 'Apply')
    await rowOf(page, 'renamed').waitFor()
    await press(view, 'Delete')
    await press(view, 'Really delete?')
    await see(page, /^4 keys/)
  })

  test('of many keys, only those in sight are on the page, and a filter finds any', async () => {
    const page = await site.page('#data')
    await press(page, 'Add 100,000 keys')
    await see(page, 'Wrote 100,000 keys')
    await showPanel(page, 'Keys')
    const count = page.getByText('of 100,000 keys')
    const before = await count.textContent()
    await eventually(async () => {
      await listOf(page).press('End')
      return (await count.textContent()) !== before
    })
    assert.ok((await rowOf(page).count()) < 50)
    await fill(page, 'Filter keys', 'sample:7654?')
    await press(page, 'Pattern')
    await see(page, '10 of 100,000 keys')
  })

  test('a list that is taller than a browser allows scrolls to its last key', async () => {
    const page = await site.page('#data')
    await press(page, 'Add 1,000,000 keys')
    await page.getByText('Wrote 1,000,000 keys').waitFor({ timeout: 300_000 })
    await showPanel(page, 'Keys')
    await eventually(async () => {
      await listOf(page).evaluate((list) => list.scrollTo(0, list.scrollHeight))
      return page.getByText(/^1,000,000 keys$/).isVisible()
    }, 300_000)
    const isInSight = (row) => {
      const [inner, outer] = [row, row.closest('[role=listbox]')].map((it) => it.getBoundingClientRect())
      return inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1
    }
    for (const [key, place] of [
      ['End', 1_000_000],
      ['ArrowUp', 999_999],
      ['Home', 1],
    ]) {
      await listOf(page).press(key)
      const row = listOf(page).locator(`[aria-posinset="${place}"][aria-selected=true]`)
      await eventually(() => row.evaluate(isInSight))
    }
    assert.ok((await rowOf(page).count()) < 50)
  })
}
