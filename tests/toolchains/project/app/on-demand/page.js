'use client'
import { open } from 'minium'
import { useEffect } from 'react'
import { openCore } from '../../src/core.mjs'

export default function Page() {
  useEffect(() => void openCore(open), [])
  return null
}
