// `useSync` in React, Vue and Svelte.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { Window } from 'happy-dom'
import { useSync } from 'minium/react'
import * as svelte from 'minium/svelte'
import * as vue from 'minium/vue'
import { createElement, StrictMode } from 'react'
import { renderToString } from 'react-dom/server'
import { effectScope, reactive, ref } from 'vue'
import { eventually, openFor } from '../support/stores.mjs'
import { FORBIDDEN, serverFor } from './support.mjs'

const window = new Window()
after(() => window.happyDOM.close())
for (const name of ['window', 'document', 'navigator'])
  Object.defineProperty(globalThis, name, { value: window[name], configurable: true })
const { createRoot } = await import('react-dom/client')

const untilDisconnected = (server) =>
  eventually(async () => (await server.db.client('LIST')).trim().split('\n').length === 1)

function Status({ db, url, ...options }) {
  const { online, pending, error } = useSync(db, url, options)
  return `${online} ${pending} ${error?.code ?? error?.name}`
}

test('in React it starts one link under StrictMode, uses the latest options, and stops when unmounted', async (t) => {
  const [server, db] = [await serverFor(t), await openFor(t)]
  const { mock } = t.mock.method(db, 'syncWith')
  const element = (props) =>
    createElement(StrictMode, {}, createElement(Status, { db, url: server.url, ...props }))
  assert.equal(renderToString(element({ token: 'writer' })), 'false 0 undefined')

  const container = window.document.createElement('div')
  const root = createRoot(container)
  const shows = (text) => eventually(() => container.textContent === text)
  const heard = []
  const propsOf = (token) => ({
    token,
    local: ['ui:*'],
    onRejected: ({ commands }) => heard.push([token, commands[0][1]]),
  })
  root.render(element(propsOf('unknown')))
  await shows('false 0 LOGIN')
  await db.set('p:k', FORBIDDEN)
  await shows('false 1 LOGIN')
  root.render(element(propsOf('writer')))
  await shows('true 0 undefined')
  await eventually(() => heard.length > 0)
  assert.deepEqual([heard, mock.callCount()], [[['writer', 'p:k']], 1])

  root.render(element({ url: 'nowhere' }))
  await shows('false 0 TypeError')
  await untilDisconnected(server)
  root.render(element({ token: 'writer' }))
  await shows('true 0 undefined')
  root.unmount()
  await untilDisconnected(server)
})

test('in Vue it waits for an address, and stops with its scope', async (t) => {
  const [server, db] = [await serverFor(t), await openFor(t)]
  const [scope, url] = [effectScope(), ref()]
  const state = reactive(scope.run(() => vue.useSync(ref(db), url, { token: 'writer' })))
  assert.deepEqual({ ...state }, { link: undefined, online: false, pending: 0, error: undefined })
  url.value = server.url
  await eventually(() => state.online)
  server.goDown()
  await db.set('p:k', 'v')
  await eventually(() => state.pending === 1)
  await server.comeUp({ db })
  await eventually(() => state.pending === 0)
  scope.stop()
  await untilDisconnected(server)
})

test('in Svelte it syncs while it has subscribers', async (t) => {
  const server = await serverFor(t)
  let state
  const unsubscribe = svelte.useSync(openFor(t), server.url, { token: 'writer' }).subscribe((next) => {
    state = next
  })
  await eventually(() => state.online)
  await state.link.confirmed()
  unsubscribe()
  await untilDisconnected(server)
})
