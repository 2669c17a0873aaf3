// npm run test:install. npm clones the last commit and builds it, which is too slow for every `npm test`.
import { pathToFileURL } from 'node:url'
import { root } from '../../scripts/lib/system.mjs'
import { projectWith } from '../support/project.mjs'
import { testInstalledPackage } from './installed.mjs'

testInstalledPackage(projectWith(`git+${pathToFileURL(root)}`))
