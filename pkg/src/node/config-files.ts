import { readdirSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import type { ConfigFiles } from '../engine/instance.js'

const UTF16_BY_MARK = new Map([
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
])

export const configFiles: ConfigFiles = {
  read(dir, path) {
    const bytes = readFileSync(resolve(dir, path))
    const encoding = UTF16_BY_MARK.get(bytes.toString('hex', 0, 2))
    return encoding ? Buffer.from(new TextDecoder(encoding).decode(bytes)) : bytes
  },
  list: (dir, path) => readdirSync(resolve(dir, path)).sort(),
}
