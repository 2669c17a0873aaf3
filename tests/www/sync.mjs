import assert from 'node:assert/strict'
import { test } from 'node:test'
import { checkAccess, press, run, see, shows } from './support.mjs'

async function openDemo(site) {
  const page = await site.page('#sync')
  const machines = ['Phone', 'Laptop', 'Server'].map((name) =>
    page.getByRole('region', { name, exact: true }),
  )
  await see(machines[1], 'In step')
  return [page, ...machines]
}

const flip = (machine) => machine.getByRole('switch').click()
const writesOf = (machine) => machine.getByRole('listitem')
const valuesOf = (machine) => machine.locator('dd b')

export function testSyncScenes(site) {
  test('Sync decides a conflict by the order of arrival, and undoes a rejected write', async () => {
    const [page, phone, laptop, server] = await openDemo(site)
    await press(page, 'Stage a conflict')
    await shows(writesOf(phone), ['SET place lake', 'INCR sandwiches'])
    await shows(writesOf(laptop), ['SET place hill', 'INCR sandwiches'])
    await shows(valuesOf(server), ['park', '0', 'free'])
    await flip(laptop)
    await shows(valuesOf(server), ['hill', '1', 'free'])
    await flip(phone)
    await shows(writesOf(server), [
      'Laptop: SET place hill',
      'Laptop: INCR sandwiches',
      'Phone: SET place lake',
      'Phone: INCR sandwiches',
    ])
    await shows(valuesOf(laptop), ['2', 'free'])
    assert.equal(await laptop.getByLabel('Place').inputValue(), 'lake')

    await press(page, 'Stage a rejection')
    await shows(valuesOf(laptop), ['0', 'Laptop'])
    await see(laptop, 'bicycle pending')
    await flip(phone)
    await shows(valuesOf(server), ['park', '0', 'Phone'])
    await flip(laptop)
    await see(laptop.getByRole('alert'), /undone: SET bicycle Laptop. CONFLICT/)
    await shows(valuesOf(laptop), ['0', 'Phone'])
    await shows(writesOf(laptop), [])
    await shows(writesOf(server), ['Phone: SET bicycle Phone'])
    await checkAccess(page)
  })
}

export function testSync(site) {
  testSyncScenes(site)

  test('Sync queues writes while the server is off, applies each once, and leaves the real store alone', async () => {
    const [page, phone, laptop, server] = await openDemo(site)
    await press(phone, 'Take')
    await shows(valuesOf(laptop), ['0', 'Phone'])
    await flip(server)
    await see(phone, 'No server')
    await see(laptop, 'No server')
    for (let count = 0; count < 5; count++) await press(laptop, 'Add')
    await press(phone, 'Return')
    await phone.getByLabel('Place').selectOption('beach')
    await see(laptop, '5 pending writes')
    await shows(writesOf(phone), ['DEL bicycle, if it is here', 'SET place beach'])
    await shows(valuesOf(server), ['park', '0', 'Phone'])
    await checkAccess(page)

    await flip(server)
    await shows(valuesOf(server), ['beach', '5', 'free'])
    for (const device of [phone, laptop]) {
      await shows(valuesOf(device), ['5', 'free'])
      await see(device, 'No pending writes')
    }
    assert.equal(await run(page, 'DBSIZE'), '(integer) 0')
  })
}
