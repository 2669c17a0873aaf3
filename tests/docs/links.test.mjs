// The docs as a user finds them in node_modules. A link that works there works in the checkout too.
import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import { dirname, join, normalize } from 'node:path'
import { test } from 'node:test'
import { root } from '../../scripts/lib/system.mjs'
import { projectWithTarball } from '../support/project.mjs'
import { anchorsOf, linksOf, pagesIn } from './pages.mjs'

const installed = join(projectWithTarball(), 'node_modules/minium')
const read = (page) => readFileSync(join(installed, page), 'utf8')

function resolves(page, link) {
  const [path, anchor] = link.split('#')
  const target = path ? normalize(join(dirname(page), path)) : page
  if (target.startsWith('..') || !existsSync(join(installed, target))) return false
  return anchor === undefined || anchorsOf(read(target)).includes(anchor)
}

test('the package has every page', () => {
  assert.ok(pagesIn(installed).includes('docs/guides/edge.md'))
  assert.deepEqual(pagesIn(installed), pagesIn(root))
})

test('every link leads to a file of the package, and to a heading that it has', () => {
  const links = ['README.md', 'CHANGELOG.md', ...pagesIn(installed)].flatMap((page) =>
    linksOf(read(page)).map((link) => [page, link]),
  )
  assert.ok(links.length > 100, `only ${links.length} links were found`)
  assert.deepEqual(
    links.filter(([page, link]) => !resolves(page, link)),
    [],
  )
})

test('a link to a missing heading, to a missing page or to the source does not resolve', () => {
  assert.ok(resolves('docs/guides/edge.md', '../network.md#connecturl-options'))
  for (const link of ['../network.md#connect', 'network.md', '#set-up', '../../src/lib.rs'])
    assert.equal(resolves('docs/guides/edge.md', link), false, link)
})

test("the README's tables list every page", () => {
  const [, documentation] = read('README.md').split('\n## Documentation\n')
  assert.deepEqual(
    linksOf(documentation)
      .filter((link) => link.startsWith('docs/'))
      .sort(),
    pagesIn(installed),
  )
})
