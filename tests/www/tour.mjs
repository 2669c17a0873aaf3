import assert from 'node:assert/strict'
import { test } from 'node:test'
import { checkAxe, inputOf, logOf, run, see, showPanel } from './support.mjs'

export function testTour(site) {
  test('typed keys reach a store that outlasts a reload, and every panel opens and passes axe', async () => {
    const page = await site.page()
    await inputOf(page).click()
    await page.keyboard.type('zinc')
    await page.keyboard.press('Tab')
    await page.keyboard.type('scores 2 "é b"\n')
    await see(logOf(page), '"2"')
    await page.reload()
    assert.equal(await run(page, 'ZSCORE scores "é b"'), '"2"')
    await page.getByRole('option', { name: 'scores' }).click()
    await page.getByRole('heading', { name: 'scores' }).waitFor()

    for (const name of await page.getByRole('tab').allTextContents()) {
      await showPanel(page, name)
      const panel = page.getByRole('tabpanel', { name })
      await panel.getByRole('button').first().waitFor()
      assert.equal(await panel.getByRole('alert').count(), 0, name)
      await checkAxe(page, name)
    }
  })
}
