'use client'
import { useLive } from 'minium/react'
import { db } from '../../src/shared.mjs'

export default function Page() {
  const { data, isLoading } = useLive(db, (db) => db.get('name'))
  return <p>{isLoading ? 'Loading' : data}</p>
}
