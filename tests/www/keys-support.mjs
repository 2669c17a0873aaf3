import { clientFor, miniumFor } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'
import { fill, run } from './support.mjs'

export const listOf = (page) => page.getByRole('listbox', { name: 'Keys' })
export const rowOf = (page, name) => listOf(page).getByRole('option', { name })
export const viewOf = (page) => page.getByRole('region', { name: 'Selected key' })
export const boxOf = (within, label) => within.getByLabel(label, { exact: true })
export const buttonOf = (within, name) => within.getByRole('button', { name, exact: true })

export const becomes = (page, line, reply) => eventually(async () => (await run(page, line)) === reply)
export const holds = (within, label, text) =>
  eventually(async () => (await boxOf(within, label).inputValue()) === text)

export async function fillAll(within, fields) {
  for (const [label, text] of Object.entries(fields)) await fill(within, label, text)
}

/** Types into a row, and saves it. */
export async function edit(within, label, text) {
  await fill(within, label, text)
  await boxOf(within, label).press('Enter')
}

export async function openKey(page, name) {
  await rowOf(page, new RegExp(`^${name} `)).click()
  await viewOf(page).getByRole('heading', { name, exact: true }).waitFor()
  return viewOf(page)
}

/** A server of the test's own, the address of its playground, and another client of it. */
export async function served(t, config) {
  const server = await miniumFor(t, config)
  const [, url] = /The playground is at (\S+)/.exec(server.output())
  return { url, db: await clientFor(t, server.tcp) }
}
