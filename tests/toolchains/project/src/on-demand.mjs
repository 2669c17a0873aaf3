import { open } from 'minium'
import { openCore } from './core.mjs'

openCore(open)
