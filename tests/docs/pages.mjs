// Finds the pages of the docs, and the links and anchors of a page.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'

/** The paths of all pages under `docs` in a checkout or an installed package, from its root. */
export const pagesIn = (folder) =>
  readdirSync(join(folder, 'docs'), { recursive: true })
    .filter((file) => file.endsWith('.md'))
    .map((file) => `docs/${file}`)
    .sort()

const withoutSamples = (text) => text.replace(/^ *```.*?^ *```/gms, '')

/** The targets of the links and images that name no other site. */
export function linksOf(text) {
  const prose = withoutSamples(text).replace(/`[^`\n]*`/g, 'code')
  const targets = [...prose.matchAll(/\]\(([^)\s]+)|^\[[^\]]+\]: +(\S+)/gm)].map((it) => it[1] ?? it[2])
  return targets.filter((target) => !/^[a-z]+:/.test(target))
}

/** The anchors that GitHub and npm give to the headings. A repeated one gets a number. */
export function anchorsOf(text) {
  const counts = new Map()
  return [...withoutSamples(text).matchAll(/^#+ (.*)/gm)].map(([, heading]) => {
    const anchor = heading
      .replace(/\]\(.*?\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-')
    const earlier = counts.get(anchor) ?? 0
    counts.set(anchor, earlier + 1)
    return earlier === 0 ? anchor : `${anchor}-${earlier}`
  })
}
