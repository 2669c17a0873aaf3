import { projectWithTarball } from '../support/project.mjs'
import { testInstalledPackage } from './installed.mjs'

testInstalledPackage(projectWithTarball())
