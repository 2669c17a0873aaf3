// Rendered in Node and hydrated in Chromium by react.test.mjs.
import { useLive } from 'minium/react'
import { createElement, StrictMode } from 'react'

export const runs = []

function Value({ db, name }) {
  const query = (db) => {
    runs.push(name)
    return db.get(name)
  }
  const { data, error, isLoading } = useLive(db, query, [name])
  return createElement('p', null, isLoading ? 'loading' : `${data} ${error?.name ?? 'ok'}`)
}

export const app = (props) => createElement(StrictMode, null, createElement(Value, props))
