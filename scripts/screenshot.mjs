// Takes the README's screenshot of the playground, from the build in pkg/dist.
import { join } from 'node:path'
import { preview } from 'vite'
import { launchChromium } from './lib/browsers.mjs'
import { scratchDir } from './lib/servers.mjs'
import { root } from './lib/system.mjs'

const outDir = join(root, 'pkg/dist/playground')
const server = await preview({ root: join(root, 'www'), build: { outDir }, preview: { port: 0 } })
const browser = await launchChromium(scratchDir())
const page = await browser.newPage()
await page.setViewportSize({ width: 1280, height: 700 })
await page.emulateMedia({ colorScheme: 'dark' })
await page.goto(server.resolvedUrls?.local[0] ?? '')
for (const name of ['Likes', 'Work queue', 'Sessions', 'Leaderboard'])
  await page.getByRole('button', { name }).click()
await page.getByRole('textbox', { name: 'Command' }).fill('ZRANK demo:scores ')
await page.getByRole('textbox', { name: 'Score of green' }).waitFor()
await page.getByRole('option', { name: /demo:scores.*zset/ }).waitFor()
await page.screenshot({ path: join(root, 'docs/playground.png') })
await browser.close()
await server.close()
