// The views of the types beyond Redis's first six.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually } from '../support/stores.mjs'
import { becomes, boxOf, edit, fillAll, holds, openKey, rowOf, served, viewOf } from './keys-support.mjs'
import { checkAccess, fill, press, run, see } from './support.mjs'

async function create(page, type, fields) {
  await press(page, 'New key')
  const form = page.getByRole('region', { name: 'New key' })
  await form.getByRole('combobox').selectOption(type)
  await fillAll(form, { Name: type, ...fields })
  await press(form, 'Create')
  await rowOf(page, new RegExp(`^${type} ${type}`)).waitFor()
  return viewOf(page)
}

async function add(view, fields) {
  await fillAll(view, fields)
  await press(view, 'Add')
  await holds(view, Object.keys(fields)[0], '')
}

const unfold = (view, name) => view.getByRole('button', { name: new RegExp(`^${name} \\d`) }).click()

export function testViews(site) {
  test('the JSON tree keeps large numbers and odd names exact, and loads only when it is needed', async (t) => {
    const { url, db } = await served(t)
    const odd = ['', 'a.b', String.raw`q"\'`, '*', '__proto__', 'é\n', '\ufeff1', '1']
    const members = (value) => odd.map((name) => `${JSON.stringify(name)}:${value}`).join()
    const long = 'x'.repeat(300)
    await db.call(
      'JSON.SET',
      'doc',
      '$',
      `{"id":9007199254740993,"one":1.0,"long":"${long}","odd":{${members(0)}},"tags":[]}`,
    )
    await db.call('JSON.SET', 'single', '$', '{"a":{"b":1}}')
    const has = (path, text, key = 'doc') =>
      eventually(async () => (await db.call('JSON.GET', key, path)) === `[${text}]`)
    const page = await site.page('', url)
    const hasTree = () =>
      page.evaluate(() => performance.getEntriesByType('resource').some(({ name }) => /\/tree-/.test(name)))
    await rowOf(page, 'doc').waitFor()
    assert.equal(await hasTree(), false)
    const view = await openKey(page, 'doc')
    await holds(view, 'Value of $.id', '9007199254740993')
    assert.equal(await hasTree(), true)
    await edit(view, 'Value of $.id', '18446744073709551615')
    await has('$.id', '18446744073709551615')

    await unfold(view, 'odd')
    const boxes = view.getByRole('textbox', { name: /\$\.odd/ })
    for (const at of odd.keys()) {
      await boxes.nth(at).fill('7')
      await boxes.nth(at).press('Enter')
    }
    await has('$.odd', `{${members(7)}}`)
    await checkAccess(page)

    await press(view, 'Add to $.tags')
    await fill(view, 'JSON', 'ui')
    await press(view, 'Add')
    await see(page, 'That is not JSON')
    await add(view, { JSON: '"ui"' })
    await holds(view, 'Value of $.tags[0]', '"ui"')
    await press(view, 'Add to $.tags')
    await press(view, 'Add to $')
    await fillAll(view, { Name: 'id', JSON: '2' })
    await press(view, 'Add')
    await see(page, 'That member exists already')
    await add(view, { Name: 'new]', JSON: '-9007199254740993' })
    await press(view, 'Edit $.long as text')
    await holds(view, 'Value of $.long', `"${long}"`)

    await press(view, 'Edit $ as text')
    const before = await db.call('JSON.GET', 'doc')
    assert.match(before, /"one":1\.0,.*"new\]":-9007199254740993/)
    await fill(view, 'Value of $', (await boxOf(view, 'Value of $').inputValue()).replace('"ui"', '"ux"'))
    await press(view, 'Save')
    await has('$', before.replace('"ui"', '"ux"'))

    await openKey(page, 'single')
    await press(view, 'Remove $.a')
    await press(view, 'Really remove?')
    await has('$', '{}', 'single')
  })

  test('of a large document the tree reads only what it shows, and an edit never passes to another element', async (t) => {
    const { url, db } = await served(t)
    const items = Array.from({ length: 100_000 }, (_, id) => ({ id, count: 1, note: 'x'.repeat(60) }))
    await db.json.set('doc', '$', { items })
    const page = await site.page('', url)
    const sent = async () => Number(/total_net_output_bytes:(\d+)/.exec(await db.info('stats'))[1])
    const before = await sent()
    const view = await openKey(page, 'doc')
    await unfold(view, 'items')
    await fill(view, 'Go to index in $.items', '73512')
    await unfold(view, '73512')
    await fill(view, 'Value of $.items[73512].count', '2')
    assert.ok((await sent()) - before < 1_000_000, 'the document has 9 MB')
    await db.json.arrpop('doc', '$.items', 0)
    await boxOf(view, 'Value of $.items[73512].count').press('Enter')
    await see(page, 'The array has changed')
    assert.deepEqual(await db.json.get('doc', '$.items[73511,73512].count'), [1, 1])
    await press(view, 'Revert')
    await holds(view, 'Value of $.items[73512].id', '73513')
  })

  test('arrays, vector sets and suggestions can be made, searched and edited', async () => {
    const page = await site.page()
    const far = '18446744073709551614'
    const view = await create(page, 'array', { Index: far, Value: 'far' })
    await edit(view, `Value of ${far}`, 'farthest')
    await becomes(page, `ARGET array ${far}`, '"farthest"')
    await fillAll(view, { Index: far, Value: 'x' })
    await press(view, 'Add')
    await see(page, 'That index exists already')
    await add(view, { Index: '3', Value: 'near' })
    await run(page, 'ARSET array 10 a b c d e f g h')
    await fill(view, 'Find a value', 'near')
    await boxOf(view, 'Value of 10').waitFor({ state: 'detached' })
    await press(view, 'Remove 3')
    await see(view, 'Nothing was found')

    await run(page, 'VADD films REDUCE 2 VALUES 3 1 0 0 east NOQUANT M 8')
    await openKey(page, 'films')
    await add(view, { Element: 'twin', Vector: '[2, 0, 0]' })
    await edit(view, 'Attributes of twin', '{"year":9007199254740993}')
    await becomes(page, 'VGETATTR films twin', String.raw`"{\"year\":9007199254740993}"`)
    await press(view, 'Vector of east: Show')
    await view
      .getByRole('listitem')
      .filter({ hasText: /^twin1$/ })
      .waitFor()
    await checkAccess(page)
    await press(view, 'Remove twin')
    await see(view, /^1 element/)
    await create(page, 'vectors', { Element: 'a', Vector: '1 0' })
    await add(view, { Element: 'b', Vector: '0 1' })
    await see(view, /^2 elements/)

    await create(page, 'suggest', { Suggestion: 'apple', Score: '1' })
    await add(view, { Suggestion: 'Apricot', Score: '9' })
    await run(page, 'FT.SUGADD suggest pear 50 PAYLOAD id:7')
    const shows = (...texts) =>
      eventually(async () => `${await view.locator('tbody code').allTextContents()}` === `${texts}`)
    await shows('pear', 'id:7', 'Apricot', 'apple')
    await fill(view, 'Complete a prefix', 'ap')
    await shows('Apricot', 'apple')
    await fillAll(view, { Suggestion: 'apple', Score: '5' })
    await press(view, 'Add')
    await see(page, 'That suggestion exists already')
    await press(view, 'Remove Apricot')
    await shows('apple')
  })

  test('each sketch can be made, added to and asked', async () => {
    const page = await site.page()
    const view = viewOf(page)
    const item = { Item: 'ui' }
    const counted = { ...item, Count: '12' }
    for (const [type, settings, before, added, after, figure] of [
      [
        'bloom',
        { 'Error rate': '0.01', Capacity: '500' },
        'has not been',
        item,
        'has probably been',
        'Items1Capacity500',
      ],
      ['count-min', { Width: '99', Depth: '3' }, 'at most 0', counted, 'at most 12', 'Total count12Width99'],
      ['top-k', { 'Items to keep': '3' }, 'is not in', counted, 'is in the list', 'ui12'],
      ['cuckoo', { Capacity: '500' }, 'is not there', item, 'there 1 time', 'Items1Deleted0'],
    ]) {
      await create(page, type, settings)
      await fill(view, 'Look up an item', 'ui')
      await see(view, before)
      await add(view, added)
      await see(view, after)
      await eventually(async () => (await view.textContent()).includes(figure))
    }
    await press(view, 'Remove one')
    await press(view, 'Really remove one?')
    await see(view, 'is not there')

    await create(page, 't-digest', { Compression: '100' })
    await fill(view, 'Look up a value', '15')
    await see(view, 'The digest is empty')
    for (const Observation of ['10', '20', '30', '40']) await add(view, { Observation })
    await view
      .getByRole('listitem')
      .filter({ hasText: /^Greatest40$/ })
      .waitFor()
    await see(view, 'About 25.0% lie below')
    await checkAccess(page)
  })

  test('a time series has a chart that follows it and misses no peak, and its samples can be edited', async (t) => {
    const { url, db } = await served(t)
    await db.call('TS.CREATE', 'heat', 'DUPLICATE_POLICY', 'LAST', 'LABELS', 'room', 'hall')
    await db.call(
      'TS.MADD',
      Array.from({ length: 20_000 }, (_, n) => ['heat', n * 1000, n === 777 ? 99 : 0.5]).flat(),
    )
    const page = await site.page('', url)
    const view = await openKey(page, 'heat')
    const draws = (name) => view.getByRole('img', { name }).waitFor()
    await draws('Values from 0.5 to 99')
    await see(view, 'room=hall')
    assert.ok((await view.locator('polyline').getAttribute('points')).split(' ').length <= 300)
    await checkAccess(page)

    await fill(view, 'Go to timestamp', '777000')
    await holds(view, 'Value of 776000', '0.5')
    await edit(view, 'Value of 777000', '-4')
    await draws('Values from -4 to 0.5')
    await press(view, 'Remove 777000')
    await draws('Values from 0.5 to 0.5')
    await fillAll(view, { Timestamp: '1000', Value: '3' })
    await press(view, 'Add')
    await see(page, 'That timestamp exists already')
    await add(view, { Timestamp: '20000000', Value: '3' })
    await boxOf(view, 'Span of the chart').selectOption('60000')
    await draws('Values from 0.5 to 3, between 19,940,000 and 20,000,000')

    await db.call('TS.ALTER', 'heat', 'IGNORE', 10, 5)
    await fillAll(view, { Timestamp: '20000001', Value: '4' })
    await press(view, 'Add')
    await see(page, 'set to ignore a sample')

    await create(page, 'series', { Value: '21.5' })
    await draws('Values from 21.5 to 21.5')
  })
}
