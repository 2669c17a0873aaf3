// minium/vue and minium/svelte from the packed tarball, in the components of docs/adapters.md.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { build } from 'esbuild'
import { Window } from 'happy-dom'
import * as svelte from 'svelte/compiler'
import * as vue from 'vue/compiler-sfc'
import { root } from '../../scripts/lib/system.mjs'
import { installedWith } from '../support/project.mjs'
import { eventually } from '../support/stores.mjs'

const { folder, load } = await installedWith('vue', 'svelte')
const { open } = await load('minium')
const page = readFileSync(join(root, 'docs/adapters.md'), 'utf8')

const window = new Window()
after(() => window.happyDOM.close())
for (const name of ['window', 'document', 'navigator', 'Node', 'Element', 'SVGElement', 'Text', 'Comment'])
  Object.defineProperty(globalThis, name, { value: window[name], configurable: true })

/**
 * `client` exports `show(target, props)`, which gives the reactive props and the function that unmounts, and
 * `follow(props, query, options)`, which gives a function that reads the state. `server` exports `html(props)`.
 */
const FRAMEWORKS = {
  vue: {
    compile: (source, ssr) =>
      vue.compileScript(vue.parse(source).descriptor, {
        id: 'a',
        inlineTemplate: true,
        templateOptions: { ssr },
      }).content,
    client: `import { createApp, h, reactive } from 'vue'
      import { useLive } from 'minium/vue'
      export { reactive }
      export function show(target, props) {
        const app = createApp(() => h(Todos, { ...props }))
        app.mount(target)
        return () => app.unmount()
      }
      export function follow(props, query, options) {
        const state = reactive(useLive(() => props.db, query, [() => props.list], options))
        return () => ({ ...state })
      }`,
    server: `import { createSSRApp } from 'vue'
      import { renderToString } from 'vue/server-renderer'
      export const html = (props) => renderToString(createSSRApp(Todos, props))`,
  },
  svelte: {
    compile: (source, ssr) => svelte.compile(source, { generate: ssr ? 'server' : 'client' }).js.code,
    client: svelte.compileModule(
      `import { mount, unmount } from 'svelte'
      import { useLive } from 'minium/svelte'
      export function reactive(values) {
        const state = $state(values)
        return state
      }
      export function show(target, props) {
        const app = mount(Todos, { target, props })
        return () => unmount(app)
      }
      export function follow(props, query, options) {
        let state
        useLive(() => props.db, query, () => [props.list], options).subscribe((next) => { state = next })
        return () => state
      }`,
      {},
    ).js.code,
    server: `import { render } from 'svelte/server'
      export const html = (props) => render(Todos, { props }).body`,
  },
}

async function bundle(name, side) {
  const [, component] = new RegExp(`^\`\`\`${name}\\n(.*?)^\`\`\``, 'ms').exec(page)
  writeFileSync(join(folder, `${name}-${side}.js`), FRAMEWORKS[name].compile(component, side === 'server'))
  const contents = `import Todos from './${name}-${side}.js'\n${FRAMEWORKS[name][side]}`
  const outfile = join(folder, `${name}-${side}.cjs`)
  const platform = side === 'server' ? 'node' : 'browser'
  const options = { bundle: true, format: 'cjs', platform, outfile, logLevel: 'error' }
  // Vue's build for bundlers expects these.
  const define = {
    __VUE_OPTIONS_API__: 'false',
    __VUE_PROD_DEVTOOLS__: 'false',
    __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: 'false',
  }
  await build({ define, stdin: { contents, resolveDir: folder }, ...options })
  return createRequire(outfile)(outfile)
}

async function storeWith(t, lists) {
  const db = await open()
  t.after(() => db.close())
  for (const [key, items] of Object.entries(lists)) await db.rpush(key, items)
  return db
}

const connectionsOf = async (db) => (await db.client('LIST')).trim().split('\n').length

const built = await Promise.all(
  Object.keys(FRAMEWORKS).map(async (name) => [
    name,
    await bundle(name, 'client'),
    await bundle(name, 'server'),
  ]),
)

for (const [name, { reactive, show, follow }, { html }] of built) {
  function mounted(values) {
    const [target, props] = [document.createElement('div'), reactive(values)]
    const shows = (text) => eventually(() => target.textContent.trim() === text)
    return { props, shows, unmount: show(target, props) }
  }

  describe(`minium/${name}`, () => {
    test('follows the data and its dependencies, and stops with its component', async (t) => {
      const db = await storeWith(t, { home: ['a'], work: ['w'] })
      const { props, shows, unmount } = mounted({ db: null, list: 'home' })
      await shows('Loading')
      props.db = Promise.resolve(db)
      await shows('a')
      await db.rpush('home', '<b>')
      await shows('a<b>')
      props.list = 'work'
      await shows('w')
      await db.set('work', 'no list')
      await shows('ReplyError')
      await db.del('work')
      await shows('')
      assert.ok((await connectionsOf(db)) > 1)
      unmount()
      await eventually(async () => (await connectionsOf(db)) === 1)
    })

    test('shows why a store did not open', async () => {
      const { shows, unmount } = mounted({ db: open({ nonsense: 1 }), list: 'home' })
      await shows('TypeError')
      unmount()
    })

    test("keeps the previous result on request, but never another store's or a closed one's", async (t) => {
      const [first, second] = [await storeWith(t, { home: ['a'] }), await storeWith(t, { slow: ['b'] })]
      const props = reactive({ db: first, list: 'home' })
      let release
      const held = new Promise((resolve) => {
        release = resolve
      })
      const query = async (db) => {
        if (props.list === 'slow') await held
        return db.lindex(props.list, 0)
      }
      const state = follow(props, query, { keepPrevious: true })
      await eventually(() => state().data === 'a')
      props.list = 'slow'
      await eventually(() => state().isLoading)
      assert.equal(state().data, 'a')
      props.db = second
      await eventually(() => state().data === undefined)
      release()
      await eventually(() => state().data === 'b')
      await second.close()
      await eventually(() => state().error)
      assert.deepEqual([state().data, state().error.name], [undefined, 'StoreClosedError'])
    })

    test('runs no query in a server render', async (t) => {
      const db = await storeWith(t, { home: ['a'] })
      const live = t.mock.method(db, 'live')
      assert.match(await html({ db, list: 'home' }), /<p>Loading<\/p>/)
      // A query of the render would have started before this one.
      const { shows, unmount } = mounted({ db, list: 'home' })
      await shows('a')
      unmount()
      assert.equal(live.mock.callCount(), 1)
    })
  })
}
