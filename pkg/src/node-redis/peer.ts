// The user's `redis`, put together from the packages that it is made of, because its name may be mocked with this entry.
import { createRequire } from 'node:module'
import { type Factory, localFactories } from './factories.js'

const load = createRequire(createRequire(import.meta.url).resolve('redis/package.json'))

const { dependencies } = load('./package.json')
const client = load('@redis/client')

/** Each package with the property that its commands go under. Those of Bloom filters bring their own. */
const packages = Object.entries({
  bloom: '',
  graph: 'graph',
  json: 'json',
  search: 'ft',
  'time-series': 'ts',
})
  .filter(([name]) => `@redis/${name}` in dependencies)
  .map(([name, property]) => ({ property, exports: load(`@redis/${name}`) }))

const modules = Object.assign(
  {},
  ...packages.map(({ property, exports }) => (property ? { [property]: exports.default } : exports.default)),
)

const withModules =
  (create: Factory): Factory =>
  (options, ...rest) =>
    create(Object.assign({}, options, { modules: { ...modules, ...Object(options).modules } }), ...rest)

const factories = Object.entries(
  localFactories(client, load('@redis/client/dist/lib/client').default.parseURL),
)

/** These make their members out of reach, and those would dial. */
const refused = Object.keys(client)
  .filter((name) => name.startsWith('createMultiDb'))
  .map((name) => [
    name,
    (): never => {
      throw new TypeError(
        `Minium has no stand-in for ${name}: use createClient, or servers from minium/server`,
      )
    },
  ])

const { default: _, ...exports } = Object.assign({}, client, ...packages.map((it) => it.exports))

/** All that `redis` exports, with clients that reach stores in this process. */
export const peer: Record<string, unknown> = {
  ...exports,
  ...Object.fromEntries(refused),
  ...Object.fromEntries(factories.map(([name, create]) => [name, withModules(create)])),
}
