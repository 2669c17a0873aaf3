'use client'
import { useEffect } from 'react'
import { result } from '../../src/result.mjs'

export default function Page() {
  useEffect(() => void result().then(console.log), [])
  return null
}
